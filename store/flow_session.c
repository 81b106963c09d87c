#include "store/flow_session.h"

#include "base/json.h"
#include "base/stored_time.h"
#include "store/file.h"
#include "store/flow_file.h"
#include "store/guard.h"
#include "store/session.h"
#include "store/stream_check.h"

struct catalog *flow_session_catalog(const struct session *session)
{
    return session->catalog;
}

struct instant flow_session_now(const struct session *session)
{
    return session->db->clock->now(session->db->clock);
}

/* -1, which matches no row, if there is no such flow. */
static long long id_of(const struct session *session, const char *name)
{
    const struct flow_definition *flow = catalog_find_flow(session->catalog, text_of(name));

    return flow ? flow->id : -1;
}

/* Makes the flow's rows of `table` those with these names, and leaves alone the ones that stay. */
static bool set_names(struct db *db, const char *table, const char *column, const char *other_values, long long id,
                      const char *const *names, uint32_t count, struct error *error)
{
    struct buffer list = {0};
    bool ok = true;

    buffer_append_string(&list, "''");
    for (uint32_t i = 0; ok && i < count; i++) {
        buffer_append_byte(&list, ',');
        buffer_append_quoted(&list, text_of(names[i]), '\'');
        ok = db_exec(db, error, "INSERT OR IGNORE INTO main.%s VALUES (%lld, %Q, %s)", table, id, names[i],
                     other_values);
    }
    ok = ok && (buffer_string(&list) != NULL || error_no_memory(error)) &&
         db_exec(db, error, "DELETE FROM main.%s WHERE flow = %lld AND %s NOT IN (%s)", table, id, column, list.bytes);
    buffer_free(&list);
    return ok;
}

/* Of the inputs that a flow had, which it may have stopped reading. */
static bool delete_passed_marks(struct db *db, const struct flow_definition *was, struct error *error)
{
    bool ok = true;

    for (uint32_t i = 0; ok && was != NULL && i < was->input_count; i++)
        ok = db_exec(db, error,
                     "DELETE FROM main.weir_marks WHERE stream = %Q AND ordinal <="
                     " (SELECT coalesce(min(ordinal), %lld) FROM main.weir_flow_inputs WHERE stream = %Q)",
                     was->inputs[i], (long long)INT64_MAX, was->inputs[i]);
    return ok;
}

bool flow_session_save(struct session *session, const struct flow_definition *flow,
                       const struct flow_position *position, struct error *error)
{
    const struct flow_definition *was = catalog_find_flow(session->catalog, text_of(flow->name));
    struct db *db = session->db;
    long long generation = (long long)++session->ordinal;
    long long id = was ? was->id : generation;

    return db_exec(db, error,
                   "INSERT INTO main.weir_flow_definitions (id, name, generation, paused, position, text)"
                   " VALUES (%lld, %Q, %lld, %d, x'', %Q) ON CONFLICT DO UPDATE SET name = excluded.name,"
                   " generation = excluded.generation, paused = excluded.paused, text = excluded.text,"
                   " last_error = NULL",
                   id, flow->name, generation, flow->paused, flow->text) &&
           set_names(db, "weir_flow_inputs", "stream", "0, 0, NULL", id, flow->inputs, flow->input_count, error) &&
           set_names(db, "weir_flow_targets", "name", "NULL", id, flow->targets, flow->target_count, error) &&
           (position == NULL || flow_file_save_position(db, id, position, error)) &&
           delete_passed_marks(db, was, error) && session_refresh(session, error);
}

bool flow_session_drop(struct session *session, const char *flow, struct error *error)
{
    long long id = id_of(session, flow);

    return flow_session_clear_state(session, flow, true, error) &&
           db_exec(session->db, error,
                   "DELETE FROM main.weir_flow_definitions WHERE id = %lld;"
                   "DELETE FROM main.weir_flow_inputs WHERE flow = %lld;"
                   "DELETE FROM main.weir_flow_targets WHERE flow = %lld",
                   id, id, id) &&
           delete_passed_marks(session->db, catalog_find_flow(session->catalog, text_of(flow)), error) &&
           session_refresh(session, error);
}

bool flow_session_clear_state(struct session *session, const char *flow, bool whole, struct error *error)
{
    return db_exec(session->db, error, "DELETE FROM main.weir_flow_states WHERE flow = %lld AND (%d OR key < x'%02x')",
                   id_of(session, flow), whole, FLOW_RETRY_KEY);
}

bool flow_session_add_state(struct session *session, const char *flow, const struct batch *entries, struct error *error)
{
    return flow_file_save_state(session->db, id_of(session, flow), entries, error);
}

bool flow_session_position(struct session *session, const char *flow, struct arena *arena,
                           struct flow_position *position, struct error *error)
{
    uint64_t generation = 0;

    return flow_file_read_position(session->db, flow, arena, &generation, position, error) &&
           (generation != 0 || error_set(error, ERROR_NOT_FOUND, "no such flow: %s", flow));
}

bool flow_session_stream_position(struct session *session, const struct table *stream, struct stream_position *position,
                                  struct error *error)
{
    struct stream_state state;

    if (!stream_state_load(session->db, stream, &state, error))
        return false;
    *position = (struct stream_position){session->ordinal, state.next_rowid,
                                         watermark_at(&state.watermark, &stream->options, flow_session_now(session))};
    return true;
}

bool flow_session_dropped_until(struct session *session, const struct table *stream, struct instant *time,
                                struct error *error)
{
    static const char sql[] = "SELECT dropped_until FROM main.weir_stream_cuts WHERE name = ?1";
    sqlite3_stmt *select = DB_BOUND(session->db, sql, error, value_text(text_of(stream->name)));
    bool ok = true;

    *time = INSTANT_NEVER;
    while (db_next(session->db, select, &ok, error))
        *time = stored_time_of(db_column(select, 0));
    return ok;
}

static void append_columns(struct buffer *sql, const struct new_target *target)
{
    for (uint32_t i = 0; i < target->field_count; i++) {
        enum type type = target->fields[i].type;
        if (target->may_widen && !target->is_stream && (type == TYPE_INT || type == TYPE_LONG || type == TYPE_FLOAT))
            type = TYPE_ANY;
        const char *declaration = type_declaration(type);
        buffer_append_string(sql, i == 0 ? "" : ", ");
        buffer_append_name(sql, target->fields[i].name);
        buffer_printf(sql, "%s%s", type == TYPE_ANY ? "" : " ", declaration);
    }
    for (uint32_t i = 0; !target->is_stream && i < target->key_count; i++) {
        buffer_append_string(sql, i == 0 ? ", PRIMARY KEY (" : ", ");
        buffer_append_name(sql, target->fields[target->keys[i]].name);
        buffer_append_string(sql, i + 1 == target->key_count ? ")" : "");
    }
}

/* Appends the option `meta` and a comma, unless no field has a unit. */
static void append_meta(struct buffer *options, const struct new_target *target)
{
    struct buffer meta = {0};

    for (uint32_t i = 0; target->units != NULL && i < target->field_count; i++) {
        if (target->units[i] == NULL)
            continue;
        buffer_append_string(&meta, meta.size == 0 ? "{\"fields\":{" : "},");
        json_append_string(&meta, text_of(target->fields[i].name));
        buffer_append_string(&meta, ":{\"unit\":");
        json_append_string(&meta, text_of(target->units[i]));
    }
    if (meta.size > 0) {
        buffer_append_string(&meta, "}}}");
        buffer_append_string(options, "\"meta\":");
        json_append_string(options, buffer_text(&meta));
        buffer_append_byte(options, ',');
    }
    options->failed = options->failed || meta.failed;
    buffer_free(&meta);
}

static bool make_stream(struct session *session, const struct new_target *target, struct error *error)
{
    const char *time = target->fields[target->time_field].name;
    struct buffer options = {0};

    buffer_printf(&options, "{%s%s", target->holds_panes ? "\"panes\":\"true\"," : "",
                  target->may_widen ? "\"grow\":\"true\"," : "");
    append_meta(&options, target);
    buffer_append_string(&options, "\"time\":");
    json_append_string(&options, text_of(time));
    buffer_append_byte(&options, '}');
    bool ok = (buffer_string(&options) != NULL || error_no_memory(error)) &&
              file_add_stream(session->db, "main", target->name, time, options.bytes, error);
    buffer_free(&options);
    return ok;
}

bool flow_session_create_target(struct session *session, const struct new_target *target, struct error *error)
{
    struct buffer columns = {0};

    append_columns(&columns, target);
    session->schema_touched = true;
    bool ok = table_check_name(text_of(target->name), error) &&
              (buffer_string(&columns) != NULL || error_no_memory(error)) &&
              db_exec(session->db, error, "CREATE TABLE main.\"%w\" (%s)", target->name, columns.bytes) &&
              (!target->is_stream || make_stream(session, target, error)) && session_refresh(session, error) &&
              (!target->is_stream || session_find_stream(session, target->name, error) != NULL);
    buffer_free(&columns);
    return ok;
}

bool flow_session_delete_from(struct session *session, const struct table *target, const char *column,
                              struct instant from, struct error *error)
{
    char time[INSTANT_TEXT_BYTES];

    guard_enter(session->db, session->deadline); /* the target's triggers are a user's SQL */
    bool ok = column == NULL || !instant_is_valid(from)
                  ? db_exec(session->db, error, "DELETE FROM %s", target->qualified)
                  : db_exec(session->db, error, "DELETE FROM %s WHERE \"%w\" >= %Q", target->qualified, column,
                            instant_format(from, time).bytes);
    guard_leave(session->db);
    return ok && stream_check(session, error);
}
