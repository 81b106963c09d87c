#include "store/retention.h"

#include "base/bounds.h"
#include "base/log.h"
#include "base/stored_time.h"
#include "store/flow_file.h"
#include "store/internal.h"
#include "store/sinks.h"
#include "store/stream_check.h"

#define SLICE_ROWS 20000
#define SLICE_BYTES ((int64_t)(16 * MIB))
#define PAUSE_AFTER_FAILURE_NS (5 * NS_PER_SECOND)
#define PAUSE_FOR_FLOWS_NS (50 * NS_PER_MS)

static bool exceeds_memory(const struct retention *retention, const struct table *stream,
                           const struct stream_state *state)
{
    return !stream->options.persists && stream_state_stored_bytes(state, stream) > retention->transient_share_bytes;
}

/* Whether the oldest row, which has this time, must go. */
static bool exceeds(const struct retention *retention, const struct table *stream, const struct stream_state *state,
                    struct instant oldest, struct instant now)
{
    const struct stream_options *options = &stream->options;

    if (exceeds_memory(retention, stream, state) ||
        (options->keep_rows != OPTION_OFF && state->rows > options->keep_rows) ||
        (options->keep_bytes != OPTION_OFF && state->bytes > options->keep_bytes))
        return true;
    return options->keep_ms != OPTION_OFF && instant_is_valid(oldest) &&
           instant_compare(instant_add_ms(oldest, options->keep_ms), watermark_at(&state->watermark, options, now)) < 0;
}

static bool is_unread(const struct flow_cursor *unread, int64_t rowid, struct instant time)
{
    return rowid >= unread->next_rowid ||
           (instant_is_valid(unread->unread_from) && instant_compare(time, unread->unread_from) >= 0);
}

/* The time index has this order. Equal times need the rowid, since a user's index may sort them otherwise. */
static void append_oldest(struct buffer *sql, const struct table *stream, int64_t count)
{
    buffer_printf(sql, " FROM %s ORDER BY ", stream->qualified);
    buffer_append_name(sql, stream->columns[stream->time_column].name);
    buffer_printf(sql, ", %s LIMIT %lld", stream->rowid, (long long)count);
}

/* Apart from the columns, since the widest stream leaves no room beside them. */
static sqlite3_stmt *select_oldest_rowids(struct db *db, const struct table *stream, struct error *error)
{
    struct buffer sql = {0};

    buffer_printf(&sql, "SELECT %s", stream->rowid);
    append_oldest(&sql, stream, SLICE_ROWS);
    return db_prepare_built(db, &sql, error);
}

/* Selects each column as its text or else its size. SQLite then leaves long blobs unread. */
static sqlite3_stmt *select_oldest(struct db *db, const struct table *stream, struct error *error)
{
    struct buffer sql = {0};

    for (uint32_t i = 0; i < stream->column_count; i++) {
        const char *parts[] = {i == 0 ? "SELECT CASE typeof(" : ", CASE typeof(", ") WHEN 'text' THEN ",
                               " WHEN 'blob' THEN length("};
        for (size_t part = 0; part < COUNT_OF(parts); part++) {
            buffer_append_string(&sql, parts[part]);
            buffer_append_name(&sql, stream->columns[i].name);
        }
        buffer_append_string(&sql, ") WHEN 'null' THEN 0 ELSE 8 END");
    }
    append_oldest(&sql, stream, SLICE_ROWS);
    return db_prepare_built(db, &sql, error);
}

/* As batch_row_bytes would count the selected row. */
static bool measure_row(sqlite3_stmt *select, const struct table *stream, int64_t *bytes, struct error *error)
{
    for (uint32_t i = 0; i < stream->column_count; i++) {
        struct value value = db_column(select, (int)i);
        if (value.kind == VALUE_ABSENT)
            return error_no_memory(error);
        *bytes += value.kind == VALUE_INTEGER ? value.integer : value.size;
    }
    return true;
}

/* Sets *latest to the time of the last row that must go. */
static bool count_expired(struct retention *retention, struct session *session, const struct table *stream,
                          struct stream_state state, struct instant *latest, struct error *error)
{
    struct db *db = session->db;
    struct flow_cursor unread;

    if (!flow_file_unread(db, stream, &unread, error) ||
        !sinks_find_unread(db, session->catalog, stream, &unread.next_rowid, error))
        return false;
    sqlite3_stmt *select = select_oldest(db, stream, error);
    sqlite3_stmt *rowids = select ? select_oldest_rowids(db, stream, error) : NULL;
    struct instant now = db->clock->now(db->clock);
    int64_t bytes = 0;
    bool ok = true;

    while (bytes < SLICE_BYTES && db_next(db, rowids, &ok, error) && db_next(db, select, &ok, error)) {
        struct instant time = stored_time_of(db_column(select, (int)stream->time_column));
        if (!exceeds(retention, stream, &state, time, now))
            break;
        retention->waits =
            is_unread(&unread, sqlite3_column_int64(rowids, 0), time) && !exceeds_memory(retention, stream, &state);
        if (retention->waits)
            break;
        int64_t row_bytes = 0;
        ok = measure_row(select, stream, &row_bytes, error);
        state.rows--;
        state.bytes = state.rows > 0 ? MAX(state.bytes - row_bytes, 0) : 0;
        bytes += row_bytes + stream->column_count * (int64_t)sizeof(uint64_t);
        retention->deleted++;
        *latest = time;
    }
    retention->slice_full = retention->deleted == SLICE_ROWS || bytes >= SLICE_BYTES;
    sqlite3_finalize(rowids);
    sqlite3_finalize(select);
    return ok;
}

static bool delete_oldest(struct db *db, const struct table *stream, int64_t count, struct error *error)
{
    struct buffer sql = {0};

    buffer_printf(&sql, "DELETE FROM %s WHERE %s IN (SELECT %s", stream->qualified, stream->rowid, stream->rowid);
    append_oldest(&sql, stream, count);
    buffer_append_byte(&sql, ')');
    sqlite3_stmt *delete = db_prepare_built(db, &sql, error);
    bool ok = db_finish(db, delete, error);
    sqlite3_finalize(delete);
    return ok;
}

static bool run_slice(struct write *write, struct session *session, struct error *error)
{
    struct retention *retention = CONTAINER_OF(write, struct retention, write);
    const struct table *stream = catalog_find(session->catalog, text_of(retention->stream->name));
    struct instant latest = INSTANT_NEVER;
    struct stream_state state;

    retention->deleted = 0;
    retention->slice_full = retention->waits = false;
    if (stream == NULL || stream->kind != TABLE_STREAM)
        return true;
    if (!stream_state_load(session->db, stream, &state, error) ||
        !count_expired(retention, session, stream, state, &latest, error))
        return false;
    retention->waits = retention->waits && retention->deleted == 0;
    if (retention->waits) /* failing spares a commit */
        return error_set(error, ERROR_CONFLICT, "a flow or a sink has yet to read them");
    if (!delete_oldest(session->db, stream, retention->deleted, error))
        return false;
    int64_t changes = sqlite3_changes64(session->db->sqlite);
    if (changes == 0 && retention->deleted > 0)
        return error_set(error, ERROR_CONSTRAINT, "a trigger keeps them");
    state.dropped_rows += changes;
    return session_save_state(session, stream, &state, error) && stream_check(session, error) &&
           flow_file_note_dropped(session->db, stream, latest, error);
}

static int64_t *pause_of(struct retention *retention, const struct table *stream)
{
    return &retention->paused_until_ns[table_hash_name(text_of(stream->name)) % RETENTION_PAUSES];
}

static void slice_done(struct write *write)
{
    struct store *store = CONTAINER_OF(write, struct store, retention.write);
    struct retention *retention = &store->retention;

    if (retention->waits) {
        *pause_of(retention, retention->stream) = clock_steady_ns() + PAUSE_FOR_FLOWS_NS;
    } else if (write->error.code != ERROR_NONE && store_is_writer(store)) {
        log_warning("retention_failed", retention->stream->name, "cannot delete old rows: %s", write->error.message);
        *pause_of(retention, retention->stream) = clock_steady_ns() + PAUSE_AFTER_FAILURE_NS;
    }
    table_release(retention->stream);
    retention->stream = NULL;
    store->unfinished--;
    retention->behind = retention->slice_full && write->error.code == ERROR_NONE;
    if (retention->behind)
        retention_check(store);
}

/* Streams that are in memory only share a quarter of the budget evenly, which is what tables leave. */
static int64_t transient_share_bytes(const struct store *store)
{
    size_t count = 0;

    for (size_t i = 0; i < store->catalog->count; i++)
        count += store->catalog->tables[i]->kind == TABLE_STREAM && !store->catalog->tables[i]->options.persists;
    return (int64_t)(store->options.memory_bytes / 4 / MAX(count, 1));
}

void retention_check(struct store *store)
{
    struct retention *retention = &store->retention;
    const struct catalog *catalog = store->catalog;
    struct stream_state state;

    retention->due = store->exclusive; /* memory's states are the writer's until the group is back */
    if (retention->due || retention->stream != NULL || store->draining || !store_is_writer(store))
        return;
    retention->transient_share_bytes = transient_share_bytes(store);
    for (size_t i = 0; i < catalog->count; i++) {
        struct table *stream = catalog->tables[retention->next_table++ % catalog->count];
        if (stream->kind != TABLE_STREAM || stream_options_retain_all(&stream->options) ||
            clock_steady_ns() < *pause_of(retention, stream) || !mirror_stream_state(store->mirror, stream, &state) ||
            !exceeds(retention, stream, &state, state.oldest, store->options.clock->now(store->options.clock)))
            continue;
        /* Alone, since a stream's counts are brought up to date only at the end of a group. */
        retention->write = (struct write){.run = run_slice, .done = slice_done, .origin = retention, .alone = true};
        retention->stream = table_retain(stream);
        store->unfinished++;
        store_queue_write(store, &retention->write);
        return;
    }
    retention->behind = false;
}
