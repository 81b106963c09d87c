#include "store/flow_file.h"

#include "base/stored_time.h"
#include "store/entries.h"
#include "store/sql/token.h"
#include "store/stream_state.h"

static const char tables[] =
    "CREATE TABLE IF NOT EXISTS weir_flow_definitions (id INTEGER PRIMARY KEY, name TEXT NOT NULL COLLATE NOCASE,"
    " generation INTEGER NOT NULL, paused INTEGER NOT NULL, last_error TEXT, position BLOB, text TEXT NOT NULL);"
    "CREATE TABLE IF NOT EXISTS weir_flow_inputs (flow INTEGER, stream TEXT COLLATE NOCASE, ordinal INTEGER NOT NULL,"
    " next_rowid INTEGER NOT NULL, unread_from TEXT, PRIMARY KEY (flow, stream)) WITHOUT ROWID;"
    "CREATE TABLE IF NOT EXISTS weir_flow_targets (flow INTEGER, name TEXT COLLATE NOCASE, watermark TEXT,"
    " PRIMARY KEY (flow, name)) WITHOUT ROWID;"
    "CREATE TABLE IF NOT EXISTS weir_flow_states (flow INTEGER, key BLOB, value BLOB NOT NULL,"
    " PRIMARY KEY (flow, key)) WITHOUT ROWID;"
    "CREATE TABLE IF NOT EXISTS weir_marks (stream TEXT COLLATE NOCASE, ordinal INTEGER, first_rowid INTEGER NOT NULL,"
    " end_rowid INTEGER NOT NULL, watermark_before TEXT, watermark_after TEXT, clock TEXT NOT NULL,"
    " complete INTEGER NOT NULL, PRIMARY KEY (stream, ordinal)) WITHOUT ROWID;"
    "CREATE TABLE IF NOT EXISTS weir_stream_cuts (name TEXT PRIMARY KEY COLLATE NOCASE, dropped_until TEXT NOT NULL)"
    " WITHOUT ROWID;";

bool flow_file_create(struct db *db, struct error *error)
{
    return db_exec(db, error, "%s", tables);
}

/* NULL for NULL. */
static const char *keep_column(struct arena *arena, sqlite3_stmt *select, int column)
{
    struct value value = db_column(select, column);

    arena->failed = arena->failed || value.kind == VALUE_ABSENT;
    return value_has_bytes(value) ? arena_copy(arena, value_bytes(value)) : NULL;
}

static bool check_kept(const struct arena *arena, struct error *error)
{
    return !arena->failed || error_no_memory(error);
}

/* `sql` gives the number of its rows, a name, and a watermark. */
static bool list_names(struct db *db, const char *sql, int64_t flow, struct arena *arena, const char *const **names,
                       struct instant **watermarks, uint32_t *count, struct error *error)
{
    sqlite3_stmt *select = DB_BOUND(db, sql, error, value_integer(flow));
    const char **kept = NULL;
    bool ok = true;

    while (db_next(db, select, &ok, error)) {
        if (*count == 0) {
            *names = kept = ARENA_NEW(arena, const char *, (size_t)sqlite3_column_int64(select, 0));
            *watermarks = ARENA_NEW(arena, struct instant, (size_t)sqlite3_column_int64(select, 0));
        }
        if (kept != NULL && *watermarks != NULL) {
            kept[*count] = keep_column(arena, select, 1);
            (*watermarks)[(*count)++] = stored_time_of(db_column(select, 2));
        }
        ok = check_kept(arena, error);
    }
    return ok;
}

static bool starts_call(const struct token *token)
{
    return token_is(token, "|") && token_is(token + 1, ">") && token_is(token + 2, "CALL");
}

/* A text that cannot be read has none. It fails the flow when that is loaded. */
static bool list_models(struct flow_definition *flow, struct arena *arena, struct error *error)
{
    struct arena scratch = {0};
    struct span all = {0};
    struct error ignored;
    size_t most = 0;

    if (strcasestr(flow->text, "CALL") == NULL || tokens_scan(text_of(flow->text), &scratch, &all, &ignored) == NULL)
        all = (struct span){0};
    for (const struct token *token = all.first; token != all.end; token++)
        most += starts_call(token);
    flow->models = most > 0 ? ARENA_NEW(arena, const char *, most) : NULL;
    for (const struct token *token = all.first; flow->models != NULL && token != all.end; token++) {
        const char *name = starts_call(token) ? arena_copy(arena, token_unquote(token + 3, &scratch)) : NULL;
        if (name != NULL && !flow_calls_model(flow, name))
            flow->models[flow->model_count++] = name;
    }
    arena->failed = arena->failed || scratch.failed;
    arena_free(&scratch);
    return check_kept(arena, error);
}

static bool list_flow(struct db *db, sqlite3_stmt *select, struct arena *arena, struct flow_definition *flow,
                      struct error *error)
{
    static const char inputs[] =
        "SELECT (SELECT count(*) FROM main.weir_flow_inputs WHERE flow = ?1), stream, NULL FROM main.weir_flow_inputs"
        " WHERE flow = ?1 ORDER BY stream";
    static const char targets[] = "SELECT (SELECT count(*) FROM main.weir_flow_targets WHERE flow = ?1), name,"
                                  " watermark FROM main.weir_flow_targets WHERE flow = ?1 ORDER BY name";
    struct instant *unused = NULL;

    flow->id = sqlite3_column_int64(select, 1);
    flow->name = keep_column(arena, select, 2);
    flow->text = keep_column(arena, select, 3);
    flow->generation = (uint64_t)sqlite3_column_int64(select, 4);
    flow->paused = sqlite3_column_int(select, 5) != 0;
    flow->last_error = keep_column(arena, select, 6);
    return check_kept(arena, error) && list_models(flow, arena, error) &&
           list_names(db, inputs, flow->id, arena, &flow->inputs, &unused, &flow->input_count, error) &&
           list_names(db, targets, flow->id, arena, &flow->targets, &flow->watermarks, &flow->target_count, error);
}

bool flow_file_list(struct db *db, struct catalog *catalog, struct error *error)
{
    static const char sql[] = "SELECT (SELECT count(*) FROM main.weir_flow_definitions), id, name, text, generation,"
                              " paused, last_error FROM main.weir_flow_definitions ORDER BY name";
    sqlite3_stmt *select = db_cached(db, sql, error);
    bool ok = true;

    while (db_next(db, select, &ok, error)) {
        if (catalog->flows == NULL)
            catalog->flows =
                ARENA_NEW(&catalog->arena, struct flow_definition, (size_t)sqlite3_column_int64(select, 0));
        ok = catalog->flows != NULL
                 ? list_flow(db, select, &catalog->arena, &catalog->flows[catalog->flow_count++], error)
                 : error_no_memory(error);
    }
    return ok;
}

bool flow_file_last_ordinal(struct db *db, uint64_t *ordinal, struct error *error)
{
    return db_query_integer(db, (int64_t *)ordinal, error,
                            "SELECT max(n) FROM (SELECT generation AS n FROM main.weir_flow_definitions UNION ALL"
                            " SELECT max(ordinal, coalesce((SELECT max(ordinal) FROM main.weir_marks AS m"
                            " WHERE m.stream = i.stream), 0)) FROM main.weir_flow_inputs AS i)");
}

bool flow_file_read_position(struct db *db, const char *flow, struct arena *arena, uint64_t *generation,
                             struct flow_position *position, struct error *error)
{
    static const char sql[] =
        "SELECT (SELECT count(*) FROM main.weir_flow_inputs WHERE flow = id), generation, position, ordinal, stream,"
        " next_rowid, unread_from FROM main.weir_flow_definitions JOIN main.weir_flow_inputs ON flow = id"
        " WHERE name = ?1 ORDER BY stream";
    sqlite3_stmt *select = DB_BOUND(db, sql, error, value_text(text_of(flow)));
    struct flow_cursor *cursors = NULL;
    bool ok = true;

    *generation = 0;
    *position = (struct flow_position){.bytes = text_of("")};
    while (db_next(db, select, &ok, error)) {
        if (cursors == NULL) {
            position->cursors = cursors = ARENA_NEW(arena, struct flow_cursor, (size_t)sqlite3_column_int64(select, 0));
            *generation = (uint64_t)sqlite3_column_int64(select, 1);
            position->bytes.bytes = keep_column(arena, select, 2);
            position->bytes.size = (size_t)sqlite3_column_bytes(select, 2);
            position->ordinal = (uint64_t)sqlite3_column_int64(select, 3);
        }
        if (cursors != NULL)
            cursors[position->cursor_count++] = (struct flow_cursor){
                keep_column(arena, select, 4), sqlite3_column_int64(select, 5), stored_time_of(db_column(select, 6))};
        ok = check_kept(arena, error);
    }
    return ok;
}

bool flow_file_save_position(struct db *db, int64_t flow, const struct flow_position *position, struct error *error)
{
    static const char bytes[] = "UPDATE main.weir_flow_definitions SET position = ?2 WHERE id = ?1";
    static const char input[] = "UPDATE main.weir_flow_inputs SET ordinal = ?3, next_rowid = ?4, unread_from = ?5"
                                " WHERE flow = ?1 AND stream = ?2";
    static const char passed[] = "DELETE FROM main.weir_marks WHERE stream = ?1"
                                 " AND ordinal <= (SELECT min(ordinal) FROM main.weir_flow_inputs WHERE stream = ?1)";
    bool ok = DB_RUN(db, bytes, error, value_integer(flow), value_blob(position->bytes));

    for (uint32_t i = 0; ok && i < position->cursor_count; i++) {
        const struct flow_cursor *cursor = &position->cursors[i];
        struct value stream = value_text(text_of(cursor->stream));
        char time[INSTANT_TEXT_BYTES];
        ok = DB_RUN(db, input, error, value_integer(flow), stream, value_integer((int64_t)position->ordinal),
                    value_integer(cursor->next_rowid), stored_time_value(cursor->unread_from, time)) &&
             DB_RUN(db, passed, error, stream);
    }
    return ok;
}

bool flow_file_save_state(struct db *db, int64_t flow, const struct batch *entries, struct error *error)
{
    static const struct entries_sql states = {
        .put = "INSERT INTO main.weir_flow_states VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET value = ?3",
        .delete = "DELETE FROM main.weir_flow_states WHERE flow = ?1 AND key = ?2",
    };

    return entries_write(db, &states, flow, entries, error);
}

bool flow_file_save_error(struct db *db, int64_t flow, const char *message, struct error *error)
{
    static const char sql[] = "UPDATE main.weir_flow_definitions SET last_error = nullif(?2, '') WHERE id = ?1";

    return DB_RUN(db, sql, error, value_integer(flow), value_text(text_of(message)));
}

bool flow_file_save_watermark(struct db *db, int64_t flow, const char *target, struct instant watermark,
                              struct error *error)
{
    static const char sql[] = "UPDATE main.weir_flow_targets SET watermark = ?3 WHERE flow = ?1 AND name = ?2";
    char time[INSTANT_TEXT_BYTES];

    return DB_RUN(db, sql, error, value_integer(flow), value_text(text_of(target)), stored_time_value(watermark, time));
}

bool flow_file_unread(struct db *db, const struct table *stream, struct flow_cursor *unread, struct error *error)
{
    static const char sql[] =
        "SELECT min(next_rowid), min(unread_from) FROM main.weir_flow_inputs WHERE stream = ?1 HAVING count(*) > 0";
    sqlite3_stmt *select = DB_BOUND(db, sql, error, value_text(text_of(stream->name)));
    bool ok = true;

    *unread = (struct flow_cursor){stream->name, INT64_MAX, INSTANT_NEVER};
    while (db_next(db, select, &ok, error))
        *unread =
            (struct flow_cursor){stream->name, sqlite3_column_int64(select, 0), stored_time_of(db_column(select, 1))};
    return ok;
}

bool flow_file_note_dropped(struct db *db, const struct table *stream, struct instant time, struct error *error)
{
    static const char sql[] = "INSERT INTO main.weir_stream_cuts VALUES (?1, ?2)"
                              " ON CONFLICT DO UPDATE SET dropped_until = max(dropped_until, ?2)";
    char text[INSTANT_TEXT_BYTES];

    return !instant_is_valid(time) ||
           DB_RUN(db, sql, error, value_text(text_of(stream->name)), stored_time_value(time, text));
}
