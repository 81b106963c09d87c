/* REBUILD FLOW */
#include "server/flow/run/engine.h"
#include "server/flow/run/graph.h"
#include "server/flow/run/retry.h"
#include "server/flow/run/statements.h"
#include "server/flow/state.h"

struct rebuild {
    struct flow_edit *edit;
    const struct flow_definition *flow;
    struct flow_text text;
    struct progress progress;
    struct pipeline *pipeline;
    struct instant from;
    bool waits;
    bool happened;
};

static bool read_time(struct flow_edit *edit, struct instant *time, struct error *error)
{
    struct span span = edit->statement.body;

    *time = INSTANT_NEVER;
    if (span_empty(span) || (span.first + 1 == span.end && span.first->kind == TOKEN_STRING &&
                             instant_parse(token_unquote(span.first, &edit->arena), time)))
        return true;
    error_set(error, ERROR_INVALID, "REBUILD FLOW ... FROM needs a time in quotes, such as '2024-01-02 09:30:00'");
    return definition_blame(&edit->statement.head, span.first, error);
}

/* The column by which the target's rows are deleted. NULL for a table whose rows are not told apart by their times:
 * it is upserted again, and its other rows and columns stay. */
static const char *time_column(const struct flow_target *target)
{
    if (target->is_stream)
        return target->table->columns[target->table->time_column].name;
    bool by_time = target->key_count == 0;
    for (uint32_t i = 0; i < target->key_count; i++)
        by_time = by_time || target->keys[i] == target->time_field;
    return by_time && target->time_field != UINT32_MAX ? target->fields[target->time_field].name : NULL;
}

static bool clear_target(const struct rebuild *rebuild, const struct flow_target *target, struct error *error)
{
    const struct catalog *catalog = rebuild->edit->catalog;
    const char *column = time_column(target);

    if (column == NULL && target->key_count == 0) {
        error_set(error, ERROR_INVALID, "\"%s\" has neither a primary key nor the event time, so its rows would double",
                  target->name);
        return error_hint(error, "empty the table, and drop and create the flow");
    }
    for (size_t i = 0; i < catalog->flow_count; i++) {
        const struct flow_definition *other = &catalog->flows[i];
        if (other == rebuild->flow || flow_find_target(other, target->name) < 0)
            continue;
        error_set(error, ERROR_CONFLICT, "the flow \"%s\" also writes to \"%s\", and its rows would be lost",
                  other->name, target->name);
        return error_hint(error, "give each flow a target of its own, and read both with FROM a, b");
    }
    return column == NULL || (rebuild->from.seconds > 0 && !instant_is_valid(rebuild->from)) ||
           flow_session_delete_from(rebuild->edit->session, target->table, column, rebuild->from, error);
}

static bool aggregates(const struct pipeline *pipeline)
{
    for (uint32_t i = 0; i < pipeline_step_count(pipeline); i++) {
        if (text_is(text_of(pipeline_step_report(pipeline, i).keyword), "AGGREGATE"))
            return true;
    }
    return false;
}

bool flow_find_cut(struct flow_edit *edit, const struct pipeline *pipeline, const struct progress *progress,
                   struct instant *dropped, bool *cuts_open_window, struct error *error)
{
    struct instant time;

    *dropped = INSTANT_NEVER;
    for (uint32_t i = 0; i < pipeline_input_count(pipeline); i++) {
        if (!flow_session_dropped_until(edit->session, pipeline_input(pipeline, i), &time, error))
            return false;
        *dropped = instant_later(*dropped, time);
    }
    *cuts_open_window = instant_is_valid(*dropped) && progress->phase == PHASE_LIVE &&
                        instant_compare(*dropped, progress->results_watermark) >= 0 && aggregates(pipeline);
    return true;
}

/* Lowers `from` to what an unfinished history has yet to write, and raises it past what retention has cut into.
 * If that is even a window which is open, only the state has all of it, and nothing is left to rebuild. */
static bool bound_start(struct rebuild *rebuild, struct error *error)
{
    const struct progress *progress = &rebuild->progress;
    struct instant dropped;
    bool cuts_open_window = false;

    if (!flow_find_cut(rebuild->edit, rebuild->pipeline, progress, &dropped, &cuts_open_window, error))
        return false;
    rebuild->from = instant_earlier(rebuild->from, progress->history_from);
    if (progress->phase == PHASE_REPLAY)
        rebuild->from = instant_earlier(rebuild->from, progress->replay_from);
    if (instant_is_valid(dropped)) {
        struct instant reached = instant_add_ms(dropped, pipeline_reach_ms(rebuild->pipeline));
        rebuild->from = instant_later(rebuild->from, instant_just_after(reached));
    }
    rebuild->happened = rebuild->waits || !cuts_open_window;
    return true;
}

static bool restart(struct rebuild *rebuild, struct error *error)
{
    struct flow_edit *edit = rebuild->edit;
    struct progress *progress = &rebuild->progress;
    bool whole = instant_compare(rebuild->from, INSTANT_NEVER) == 0; /* then rows that it has yet to read count too */

    for (uint32_t i = 0; i < pipeline_target_count(rebuild->pipeline); i++) {
        if (!clear_target(rebuild, pipeline_target(rebuild->pipeline, i), error))
            return false;
    }
    for (uint32_t i = 0; whole && i < progress->input_count; i++) {
        if (!flow_edit_catch_up(edit, &progress->inputs[i], &progress->ordinal, error))
            return false;
    }
    progress->signature = pipeline_state_signature(rebuild->pipeline);
    progress->clock = whole ? instant_later(progress->clock, flow_session_now(edit->session)) : progress->clock;
    progress_start_history(progress, rebuild->from, true);
    progress->phase = rebuild->waits ? PHASE_WAITING : PHASE_HISTORY;
    return flow_session_clear_state(edit->session, rebuild->flow->name, whole, error) &&
           (!whole || flow_forget_letters(edit->session, rebuild->flow, error)) &&
           flow_edit_save(edit, rebuild->flow, progress, error);
}

static bool rebuild_one(struct rebuild *rebuild, struct error *error)
{
    struct flow_edit *edit = rebuild->edit;

    if (!flow_edit_read_progress(edit, rebuild->flow->name, &rebuild->progress, error))
        return false;
    bool ok = flow_text_read(&rebuild->text, rebuild->flow->text, error) &&
              (rebuild->pipeline =
                   engine_build_pipeline(&rebuild->text, &rebuild->progress, edit->catalog, SIZE_MAX, error)) != NULL &&
              bound_start(rebuild, error) && (!rebuild->happened || restart(rebuild, error));
    pipeline_free(rebuild->pipeline);
    arena_free(&rebuild->text.arena);
    if (ok)
        return true;
    error->position = 0;
    return error_context(error, "cannot rebuild \"%s\"", rebuild->flow->name);
}

/* A result of a later flow may start long before the rows that change, so those flows are rebuilt whole. */
static bool cascade(struct flow_edit *edit, size_t first, struct error *error)
{
    bool *reached = ARENA_NEW(&edit->arena, bool, edit->catalog->flow_count);
    struct flow_graph graph = {0};

    if (reached == NULL)
        return error_no_memory(error);
    bool ok = flow_graph_build(&graph, edit->catalog) || error_no_memory(error);
    reached[first] = true;
    flow_graph_spread(&graph, reached);
    flow_graph_free(&graph);
    for (size_t i = 0; ok && i < edit->catalog->flow_count; i++) {
        struct rebuild later = {edit, &edit->catalog->flows[i], .from = INSTANT_NEVER, .waits = true};
        ok = i == first || !reached[i] || rebuild_one(&later, error);
    }
    return ok;
}

bool flow_rebuild(struct flow_edit *edit, const struct flow_definition *flow, struct error *error)
{
    struct rebuild rebuild = {edit, .flow = flow};

    return read_time(edit, &rebuild.from, error) && flow_edit_must_wait(edit, flow, &rebuild.waits, error) &&
           rebuild_one(&rebuild, error) &&
           (!rebuild.happened || cascade(edit, (size_t)(flow - edit->catalog->flows), error));
}
