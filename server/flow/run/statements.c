#include "server/flow/run/statements.h"

#include "server/flow/run/engine.h"
#include "server/flow/run/graph.h"

bool flow_edit_read_progress(struct flow_edit *edit, const char *flow, struct progress *progress, struct error *error)
{
    struct flow_position position;

    return (flow_session_position(edit->session, flow, &edit->arena, &position, error) &&
            progress_decode(progress, &position, &edit->arena, error)) ||
           error_context(error, "flow \"%s\"", flow);
}

bool flow_edit_save(struct flow_edit *edit, const struct flow_definition *flow, const struct progress *progress,
                    struct error *error)
{
    struct flow_position position;

    return progress_encode(progress, &edit->arena, &position, error) &&
           flow_session_save(edit->session, flow, &position, error);
}

bool flow_edit_catch_up(struct flow_edit *edit, struct input_progress *input, uint64_t *ordinal, struct error *error)
{
    const struct table *stream = catalog_find(edit->catalog, text_of(input->stream));
    struct stream_position now;

    if (!flow_session_stream_position(edit->session, stream, &now, error))
        return false;
    progress_skip_to(input, &now);
    *ordinal = now.ordinal;
    return true;
}

bool flow_edit_must_wait(struct flow_edit *edit, const struct flow_definition *flow, bool *waits, struct error *error)
{
    struct progress progress;

    *waits = false;
    for (size_t i = 0; i < edit->catalog->flow_count && !*waits; i++) {
        const struct flow_definition *other = &edit->catalog->flows[i];
        if (flow_link(other, flow) == NULL)
            continue;
        if (!flow_edit_read_progress(edit, other->name, &progress, error))
            return false;
        *waits = progress.rebuilds || progress.phase == PHASE_WAITING;
    }
    return true;
}

static bool refuse_name(const struct flow_edit *edit, struct error *error)
{
    struct suggestion suggestion = {.wanted = text_of(edit->statement.head.name)};

    for (size_t i = 0; i < edit->catalog->flow_count; i++)
        suggestion_offer(&suggestion, edit->catalog->flows[i].name);
    return definition_refuse_name(&edit->statement.head, "flow", suggestion.best, error);
}

static bool apply(struct flow_edit *edit, struct error *error)
{
    const struct flow_statement *statement = &edit->statement;
    const struct flow_definition *flow = catalog_find_flow(edit->catalog, text_of(statement->head.name));

    if (statement->head.verb == DEFINITION_CREATE)
        return flow_create(edit, flow, error);
    if (flow == NULL)
        return statement->head.conditional || refuse_name(edit, error);
    if (statement->head.verb == DEFINITION_DROP)
        return flow_session_drop(edit->session, flow->name, error);
    if (statement->head.verb == DEFINITION_REBUILD)
        return flow_rebuild(edit, flow, error);
    struct flow_definition changed = *flow;
    changed.paused = statement->head.verb == DEFINITION_PAUSE;
    return flow_session_save(edit->session, &changed, NULL, error);
}

static bool run(void *context, struct session *session, const struct script *script, struct span statement,
                struct error *error)
{
    struct flow_edit edit = {session, .catalog = catalog_retain(flow_session_catalog(session))};
    bool ok =
        flow_statement_read(&edit.statement, script->text.bytes, statement, &edit.arena, error) && apply(&edit, error);

    (void)context;
    arena_free(&edit.arena);
    catalog_release(edit.catalog);
    return ok;
}

static bool builds(struct flow_text *text, const struct progress *progress, struct catalog *catalog,
                   struct error *error)
{
    struct pipeline *pipeline = engine_build_pipeline(text, progress, catalog, SIZE_MAX, error);

    pipeline_free(pipeline);
    return pipeline != NULL;
}

/* A flow that was broken already stands in the way of nothing. */
static bool survives(struct flow_edit *edit, const struct flow_definition *flow, struct flow_text *text,
                     struct catalog *before, struct error *error)
{
    const struct flow_definition *old = catalog_find_flow(before, text_of(flow->name));
    struct progress progress;
    struct error earlier;

    if (!flow_text_read(text, flow->text, error))
        return error->code != ERROR_UNAVAILABLE;
    if (!flow_text_is_touched(text, before, edit->catalog) && old != NULL && old->generation == flow->generation)
        return true;
    if (!flow_edit_read_progress(edit, flow->name, &progress, error))
        return error->code != ERROR_UNAVAILABLE;
    return builds(text, &progress, edit->catalog, error) ||
           (old != NULL && strcmp(old->text, flow->text) == 0 && !builds(text, &progress, before, &earlier) &&
            earlier.code != ERROR_UNAVAILABLE);
}

static bool check_flow(struct flow_edit *edit, const struct flow_definition *flow, struct catalog *before,
                       struct error *error)
{
    struct flow_text text = {0};
    bool ok = survives(edit, flow, &text, before, error);

    arena_free(&text.arena);
    if (ok || error->code == ERROR_UNAVAILABLE)
        return ok;
    error->code = ERROR_CONFLICT;
    error->position = 0;
    error_context(error, "that would break the flow \"%s\"", flow->name);
    return error_hint(error, "replace or drop the flow first, or in the same request");
}

static bool check(void *context, struct session *session, struct catalog *before, struct error *error)
{
    struct flow_edit edit = {session, .catalog = flow_session_catalog(session)};
    struct error found;
    bool ok = true;

    (void)context;
    for (size_t i = 0; ok && i < edit.catalog->flow_count; i++)
        ok = check_flow(&edit, &edit.catalog->flows[i], before, &found);
    arena_free(&edit.arena);
    if (!ok)
        *error = found;
    return ok;
}

const struct flow_hooks flow_statement_hooks = {run, check, NULL};
