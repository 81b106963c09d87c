#include "server/flow/run/runner.h"

#include "base/log.h"
#include "base/pause.h"

#include <stdio.h>
#include <stdlib.h>

#define FIRST_BACKOFF_MS 100
#define MAX_BACKOFF_MS 10000

struct runner *runner_new(struct flow_runtime *runtime, const struct flow_definition *flow)
{
    struct runner *runner = calloc(1, sizeof *runner);
    struct error error;

    if (runner == NULL)
        return NULL;
    runner->runtime = runtime;
    runner->flow = flow;
    runner->retry_at = runner->idle_run_at = runner->facts.watermark = INSTANT_NEVER;
    list_init(&runner->queue.marks);
    list_append(&runtime->all, &runner->link);
    /* A text that cannot be read fails the flow when it is loaded. */
    if (!flow_text_read(&runner->text, flow->text, &error) && error.code == ERROR_UNAVAILABLE) {
        runner_free(runner);
        return NULL;
    }
    return runner;
}

void runner_free(struct runner *runner)
{
    list_remove(&runner->link);
    list_remove(&runner->ready_link);
    runner_withdraw_call(runner);
    mark_queue_restart(&runner->queue, 0);
    engine_free(runner->engine);
    arena_free(&runner->text.arena);
    free(runner->lates);
    free(runner);
}

void runner_reset(struct runner *runner)
{
    runner->outdated = true;
    run_cancel(runner);
    runner_withdraw_call(runner);
    mark_queue_restart(&runner->queue, flows_ordinal(runner->runtime->store));
    if (runner->behind_since_ns == 0)
        runner->behind_since_ns = clock_steady_ns();
    runtime_wake(runner);
}

bool runner_stream_positions(const struct runner *runner, struct stream_position *positions)
{
    struct store *store = runner->runtime->store;

    for (uint32_t i = 0; i < runner->flow->input_count; i++) {
        const struct table *stream = catalog_find(store_catalog(store), text_of(runner->flow->inputs[i]));
        if (stream == NULL || !flows_stream_position(store, stream, &positions[i]))
            return false;
    }
    return true;
}

static void note_error(struct runner *runner, const struct error *error)
{
    snprintf(runner->error, sizeof runner->error, "%s%s%s", error->message, error->hint[0] != '\0' ? "; " : "",
             error->hint);
}

static void retry_later(struct runner *runner, const struct error *error)
{
    if (runner->setbacks == 0)
        log_warning("flow_retrying", runner->flow->name, "the flow will try again: %s", error->message);
    if (!runner->failed)
        note_error(runner, error);
    int64_t pause_ms = pause_after(runner->setbacks++, FIRST_BACKOFF_MS, MAX_BACKOFF_MS);
    runner->retry_at = instant_add_ms(runtime_now(runner->runtime), pause_ms);
    runner_reset(runner);
}

static void fail(struct runner *runner, const struct error *error)
{
    if (!runner->failed) {
        log_warning("flow_failed", runner->flow->name, "the flow has failed: %s", error->message);
        note_error(runner, error);
        runner->failed = runner->failure_unsaved = true;
    }
    runner_reset(runner);
}

static void take_facts(struct runner *runner)
{
    bool was_rebuilding = runner->facts.rebuilds || runner->facts.phase == PHASE_WAITING;

    runner->facts = runner->output.facts;
    if (runner->output.loss.code != ERROR_NONE)
        runner->loss = runner->output.loss;
    runner->has_committed = true;
    if (runner->facts.phase == PHASE_LIVE && runner->facts.ordinal >= runner->queue.last)
        runner->behind_since_ns = 0;
    else
        runner->behind_since_ns = MAX(runner->behind_since_ns, runner->output_caught_up_ns);
    runner->setbacks = 0;
    if (!runner->failed)
        runner->error[0] = '\0';
    if (was_rebuilding)
        runtime_wake_later_flows(runner);
}

static void committed(struct flow_commit *commit)
{
    struct runner *runner = commit->context;
    bool current =
        runner->flow != NULL && !runner->runtime->stands_by && runner->flow->generation == commit->generation;
    bool saved = commit->error.code == ERROR_NONE && !commit->stale;

    runner->commit = NULL;
    if (current && saved && commit->position != NULL)
        take_facts(runner);
    else if (current && saved)
        runner->failure_unsaved = false;
    else if (current && commit->stale) /* by a rewind, or a statement that the catalog is about to follow */
        runner_reset(runner);
    else if (current)
        retry_later(runner, &commit->error);
    flow_commit_free(commit);
    engine_output_free(&runner->output);
    atomic_store(&runner->committing, false);
    runtime_wake(runner);
    flows_release(runner->runtime->store);
}

static struct flow_commit *new_commit(struct runner *runner, const char *name)
{
    struct flow_commit *commit = name ? flow_commit_new(runner->runtime->store) : NULL;
    struct error error;

    if (commit == NULL) {
        engine_output_free(&runner->output);
        error_no_memory(&error);
        retry_later(runner, &error);
        return NULL;
    }
    commit->flow = name;
    commit->generation = runner->flow->generation;
    commit->done = committed;
    commit->context = runner;
    atomic_store(&runner->committing, true);
    return runner->commit = commit;
}

static void commit_output(struct runner *runner)
{
    const struct engine_output *output = &runner->output;
    struct flow_commit *commit = new_commit(runner, runner->engine->flow->name);

    if (commit == NULL)
        return;
    commit->parts = output->parts;
    commit->part_count = output->part_count;
    commit->letters = &output->output.letters;
    commit->only_counts_letters = runner->fed_by_letters;
    commit->from_history = output->from_history;
    commit->state = output->output.state;
    commit->position = &output->position;
    runner->output_caught_up_ns = runner->engine_caught_up_ns;
    flow_commit_start(commit);
}

static void commit_failure(struct runner *runner)
{
    struct arena *arena = &runner->output.arena;
    const char *error = arena_copy(arena, text_of(runner->error));
    struct flow_commit *commit = new_commit(runner, error ? arena_copy(arena, text_of(runner->flow->name)) : NULL);

    if (commit != NULL) {
        commit->last_error = error;
        flow_commit_start(commit);
    }
}

static void loaded(struct runner *runner, const struct error *error)
{
    if (error != NULL && error->code == ERROR_UNAVAILABLE)
        return;
    if (runner->engine->has_progress)
        engine_describe(runner->engine, &runner->facts);
    runner->known = true;
    runner->untaken = true; /* its first run commits, which also shows that it has caught up */
    runner->engine_caught_up_ns = 0;
    runtime_wake_later_flows(runner);
}

static bool gave_rows(const struct engine_output *output)
{
    for (size_t i = 0; i < output->output.part_count; i++) {
        if (output->output.parts[i].rows->row_count > 0)
            return true;
    }
    return false;
}

static void worked(struct runner *runner)
{
    const struct run *run = &runner->run;

    gate_note_lates(runner, &run->slice);
    runner->engine_caught_up_ns = run->slice.finished ? run->started_ns : runner->engine_caught_up_ns;
    runner->untaken = !run->taken;
    if (run->idle)
        runner->idle_run_at =
            runner->engine->call != NULL || (run->taken && gave_rows(&runner->output)) ? INSTANT_NEVER : run->slice.now;
    if (run->taken)
        commit_output(runner);
}

void runner_ran(struct runner *runner, const struct error *error)
{
    struct run *run = &runner->run;
    bool counts = !runner->outdated;

    runner->running = false;
    runner->runtime->running_count--;
    mark_queue_return(&runner->queue, &run->slice.marks,
                      counts && error == NULL ? runner->engine->progress.ordinal : UINT64_MAX);
    if (counts && run->loads)
        loaded(runner, error);
    if (counts && error == NULL && !run->loads)
        worked(runner);
    else if (run->taken)
        engine_output_free(&runner->output);
    if (counts && error != NULL)
        (error->code == ERROR_UNAVAILABLE ? retry_later : fail)(runner, error);
    run_clear(runner);
    runtime_wake(runner);
    if (error != NULL || run->loads)
        flows_release(runner->runtime->store);
}

int64_t runner_count_unread(const struct runner *runner)
{
    struct arena arena = {0};
    struct stream_position *positions = ARENA_NEW(&arena, struct stream_position, runner->flow->input_count);
    bool known = positions != NULL && runner_stream_positions(runner, positions);
    int64_t rows = -runner->facts.rowid_sum;

    for (uint32_t i = 0; known && i < runner->flow->input_count; i++)
        rows += positions[i].next_rowid;
    arena_free(&arena);
    return known ? MAX(rows, 0) : -1;
}

/* Merely serving a node's file alone must not take it out of its cluster, so the first run waits for a reason. */
static bool spares_file(const struct runner *runner)
{
    return store_is_unwritten_member(runner->runtime->store) && runner->engine->progress.phase == PHASE_LIVE &&
           !runner->wants_idle_run && !engine_has_retries(runner->engine) && runner_count_unread(runner) == 0;
}

static bool has_work(struct runner *runner)
{
    const struct progress *progress = &runner->engine->progress;

    if (runner->engine->call != NULL)
        return !runner_awaits_model(runner);
    if (progress->phase == PHASE_WAITING)
        return !runtime_must_wait(runner);
    if (spares_file(runner)) {
        runner->behind_since_ns = 0;
        return false;
    }
    if (runner->commit != NULL && engine_output_is_full(runner->engine))
        return false;
    return progress->phase != PHASE_LIVE || progress->ordinal < runner->queue.last || runner->wants_idle_run ||
           (runner->untaken && runner->commit == NULL) || engine_has_retries(runner->engine);
}

static bool may_start(const struct runner *runner)
{
    const struct flow_runtime *runtime = runner->runtime;

    if (runtime->stands_by)
        return false;
    if (runtime->stop_ns != 0 && (clock_steady_ns() >= runtime->stop_ns || runner->facts.phase != PHASE_LIVE))
        return false;
    /* The second test is for a clock that was set back. */
    struct instant now = runtime_now(runtime);
    return !runtime->out_of_step && (instant_compare(now, runner->retry_at) >= 0 ||
                                     instant_compare(instant_add_ms(now, MAX_BACKOFF_MS), runner->retry_at) < 0);
}

void runner_take_turn(struct runner *runner)
{
    bool discards = runner->outdated || runner_is_stopped(runner);

    if (runner->running || (discards && runner->commit != NULL))
        return;
    if (runner->flow == NULL) {
        runner_free(runner);
        return;
    }
    if (discards) {
        runner_withdraw_call(runner);
        engine_free(runner->engine);
        runner->engine = NULL;
        runner->outdated = false;
    }
    if (!may_start(runner))
        return;
    if (runner->failure_unsaved)
        commit_failure(runner);
    else if (runner->engine != NULL ? has_work(runner) : !runner_is_stopped(runner) || !runner->known)
        run_start(runner); /* or else the next tick tries again */
}
