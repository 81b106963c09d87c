/* Takes one slice of a flow's work to a worker and back. */
#include "server/flow/run/runner.h"

#include <stdlib.h>

#define SLICE_NS (50 * NS_PER_MS)
#define SCAN_TIMEOUT_MS INT64_C(600000) /* to load a state. A pipeline has a limit of its own */

static bool work(void *context, struct snapshot *snapshot, struct error *error)
{
    struct runner *runner = context;
    struct run *run = &runner->run;
    bool ok = false;

    run->slice.snapshot = snapshot;
    run->slice.end_ns = clock_steady_ns() + SLICE_NS;
    if (run->loads) {
        ok = engine_load(runner->engine, snapshot, store_options(runner->runtime->store)->result_bytes, error);
    } else if ((ok = engine_run(runner->engine, &run->slice, error)) && runner->engine->call == NULL &&
               !atomic_load(&runner->committing)) {
        run->taken = true;
        ok = engine_take(runner->engine, &runner->output, error);
    }
    if (!ok)
        run->error = *error;
    return ok;
}

static void work_in_memory(struct task *task)
{
    struct error error;

    work(CONTAINER_OF(task, struct runner, run.task), NULL, &error);
}

static void task_done(struct task *task)
{
    struct runner *runner = CONTAINER_OF(task, struct runner, run.task);

    runner_ran(runner, runner->run.error.code != ERROR_NONE ? &runner->run.error : NULL);
}

/* A failure of the read itself is no fault of the flow's. */
static void scan_done(void *context, struct result *result, const struct error *error)
{
    struct runner *runner = context;
    struct run *run = &runner->run;

    (void)result;
    run->request = NULL;
    if (error != NULL && (run->error.code == ERROR_NONE || strcmp(error->message, run->error.message) != 0)) {
        run->error = *error;
        run->error.code = ERROR_UNAVAILABLE;
    }
    task_done(&run->task);
}

static bool needs_file(const struct runner *runner)
{
    const struct slice *slice = &runner->run.slice;

    if (runner->run.loads || slice->from_file || pipeline_table_count(runner->engine->pipeline) > 0)
        return true;
    LIST_EACH(link, &slice->marks) {
        const struct mark *mark = &CONTAINER_OF(link, struct queued_mark, link)->mark;
        if (mark->rows == NULL && mark->first_rowid < mark->end_rowid)
            return true;
    }
    return false;
}

static bool plan_slice(struct runner *runner)
{
    const struct progress *progress = &runner->engine->progress;
    struct run *run = &runner->run;
    struct slice *slice = &run->slice;
    struct stream_position *positions = ARENA_NEW(&run->arena, struct stream_position, progress->input_count);

    slice->now = runtime_now(runner->runtime);
    slice->horizon = flows_ordinal(runner->runtime->store);
    slice->positions = positions != NULL && runner_stream_positions(runner, positions) ? positions : NULL;
    slice->from_file = progress->phase != PHASE_LIVE || progress->ordinal < runner->queue.after;
    run->idle = runner->wants_idle_run;
    runner->wants_idle_run = false;
    if (!slice->from_file)
        list_splice(&slice->marks, &runner->queue.marks);
    return slice->positions != NULL || progress->phase != PHASE_WAITING;
}

bool run_start(struct runner *runner)
{
    struct flow_runtime *runtime = runner->runtime;
    struct run *run = &runner->run;
    struct error ignored;

    *run = (struct run){.task = {.run = work_in_memory, .done = task_done},
                        .loads = runner->engine == NULL,
                        .started_ns = clock_steady_ns()};
    list_init(&run->slice.marks);
    bool ok = run->loads ? (runner->engine = engine_new(runtime->catalog, runner->flow)) != NULL : plan_slice(runner);
    if (ok && needs_file(runner))
        ok = (run->request = request_new_file_scan(runtime->store, SCAN_TIMEOUT_MS, work, runner, &ignored)) != NULL;
    if (!ok) {
        runner->outdated = run->loads;
        mark_queue_return(&runner->queue, &run->slice.marks, 0);
        run_clear(runner);
        return false;
    }
    runner->running = true;
    runtime->running_count++;
    if (run->request != NULL)
        request_start(run->request, scan_done, runner);
    else
        workers_submit(store_options(runtime->store)->workers, &run->task);
    return true;
}

void run_cancel(struct runner *runner)
{
    if (runner->running && !runner->run.loads)
        pipeline_cancel(runner->engine->pipeline);
    if (runner->run.request != NULL)
        request_cancel(runner->run.request);
}

void run_clear(struct runner *runner)
{
    free(runner->run.slice.lates);
    runner->run.slice.lates = NULL;
    arena_free(&runner->run.arena);
}
