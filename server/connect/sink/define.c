/* What CREATE SINK and RETRY DEAD LETTERS do for a sink, on the writer's thread. */
#include "base/entropy.h"
#include "base/json.h"
#include "server/connect/sink/sink.h"
#include "store/flow_session.h"
#include "store/letters.h"
#include "store/sinks.h"

struct defining {
    const struct site *site;
    struct session *session;
    const struct connector_definition *definition;
    const struct connector_spec *old; /* or NULL */
    struct arena arena;
    struct sink_options options;
    struct batch *state;
};

static bool save_state(struct session *session, int64_t id, const struct batch *state, struct error *error)
{
    bool ok = !state->failed || error_no_memory(error);

    for (uint32_t row = 0; ok && row < state->row_count; row++)
        ok = connector_session_put(session, id, value_bytes(batch_get(state, row, 0)),
                                   value_bytes(batch_get(state, row, 1)), error);
    return ok;
}

static bool start_anew(struct defining *defining, struct error *error)
{
    char salt[SINK_SALT_BYTES];

    if (!entropy_fill(salt, sizeof salt, error))
        return false;
    sink_state_put(defining->state, SINK_SALT, 0, value_blob((struct text){salt, sizeof salt}));
    return connector_session_clear(defining->session, defining->definition->id, error);
}

static bool has_same_origin(const struct defining *defining)
{
    const struct connector_spec *spec = &defining->definition->spec, *old = defining->old;

    if (old == NULL)
        return false;
    return spec->stream ? old->stream != NULL && text_is(text_of(old->stream), spec->stream)
                        : old->query != NULL && strcmp(old->query, spec->query) == 0;
}

static bool define_on_stream(struct defining *defining, struct error *error)
{
    const struct connector_spec *spec = &defining->definition->spec;
    const struct table *stream = catalog_find(flow_session_catalog(defining->session), text_of(spec->stream));
    struct stream_position position = {.next_rowid = 1};

    if (!package_check(&defining->options, stream->fields, stream->column_count, error))
        return false;
    if (has_same_origin(defining))
        return true;
    if (!sink_starts_at_beginning(spec) && !flow_session_stream_position(defining->session, stream, &position, error))
        return false;
    sink_state_put_cursor(defining->state, stream, position.next_rowid);
    return start_anew(defining, error);
}

static bool check_result(struct defining *defining, const struct description *description, struct error *error)
{
    const struct result *result = &description->result;
    struct field *columns = ARENA_NEW(&defining->arena, struct field, result->column_count + 1);

    if (description->unrepeatable[0] != '\0')
        return error_set(error, ERROR_INVALID, "a sink's query cannot use %s(), whose value the data does not set",
                         description->unrepeatable);
    if (columns == NULL)
        return error_no_memory(error);
    columns[0] = (struct field){OPERATION_FIELD, TYPE_TEXT};
    memcpy(columns + 1, result->columns, result->column_count * sizeof *columns);
    return sink_check_result_columns(result->columns, result->column_count, error) &&
           package_check(&defining->options, columns, result->column_count + 1, error);
}

/* Stores the names, and tells whether they are the ones that were stored. */
static bool note_columns(struct defining *defining, const struct result *result, bool *same, struct error *error)
{
    struct buffer names = {0};
    struct text stored = {0};

    for (uint32_t i = 0; i < result->column_count; i++)
        json_append_string(&names, text_of(result->columns[i].name));
    sink_state_put(defining->state, SINK_COLUMNS, 0, value_blob(buffer_text(&names)));
    bool ok = ((!names.failed && !defining->state->failed) || error_no_memory(error)) &&
              connector_session_get(defining->session, defining->definition->id,
                                    value_bytes(batch_get(defining->state, defining->state->row_count - 1, 0)),
                                    &defining->arena, &stored, error);
    *same = stored.bytes != NULL && text_equal(stored, buffer_text(&names));
    buffer_free(&names);
    return ok;
}

/* The rows that the result has now count as delivered. */
static bool copy_result(struct defining *defining, const struct script *script, struct error *error)
{
    struct result result = {0};
    struct buffer object = {0};
    bool ok = session_select(defining->session, script, defining->site->hub->options->result_bytes, &result, error);

    for (uint32_t row = 0; ok && result.rows != NULL && row < result.rows->row_count; row++) {
        object.size = 0;
        page_append_object(&object, result.columns, result.column_count, result.rows, row);
        sink_state_put(defining->state, SINK_ROW, (int64_t)row + 1, value_blob(buffer_text(&object)));
    }
    ok = ok && (!object.failed || error_no_memory(error));
    buffer_free(&object);
    result_free(&result);
    return ok;
}

static bool define_on_query(struct defining *defining, struct error *error)
{
    struct script script = {0};
    struct description description = {0};
    bool same_columns = false;
    bool ok = sink_options_parse_query(&defining->options, &script, error) &&
              session_describe(defining->session, &script, &description, error) &&
              check_result(defining, &description, error) &&
              note_columns(defining, &description.result, &same_columns, error);

    if (ok && !same_columns && !has_same_origin(defining))
        ok = start_anew(defining, error) &&
             (sink_starts_at_beginning(&defining->definition->spec) || copy_result(defining, &script, error));
    if (!ok)
        error->position = 0; /* it is one in the query, not in the statement */
    description_free(&description);
    script_free(&script);
    return ok;
}

bool sink_define(const struct site *site, struct session *session, const struct connector_definition *definition,
                 const struct connector_definition *old, struct error *error)
{
    struct defining defining = {site, session, definition, old ? &old->spec : NULL, .state = batch_new(2)};
    bool ok = (defining.state != NULL || error_no_memory(error)) &&
              dispatch_check(site, definition, SINK_OPTIONS, NULL, error) &&
              sink_options_read(&defining.options, &definition->spec, flow_session_catalog(session), &defining.arena,
                                error) &&
              (defining.options.query ? define_on_query(&defining, error) : define_on_stream(&defining, error)) &&
              save_state(session, definition->id, defining.state, error);

    batch_release(defining.state);
    arena_free(&defining.arena);
    return ok;
}

bool sink_retry(struct session *session, const struct connector_definition *definition, int64_t *count,
                struct error *error)
{
    int64_t last_rowid = 0;

    if (!letters_count(session, definition->spec.name, count, &last_rowid, error))
        return false;
    if (*count == 0)
        return true;
    struct batch *state = batch_new(2);
    if (state == NULL)
        return error_no_memory(error);
    sink_state_put_number(state, SINK_RETRY, (int64_t)definition->generation, last_rowid);
    bool ok =
        save_state(session, definition->id, state, error) && connector_session_renew(session, definition->id, error);
    batch_release(state);
    return ok;
}
