#include "store/sinks.h"

#include "store/connector_file.h"
#include "store/flow_reading.h"
#include "store/stream_state.h"

#include <endian.h>

#define KEY_BYTES (1 + sizeof(uint64_t))

static struct value make_key(char tag, int64_t number, char key[KEY_BYTES])
{
    uint64_t bits = htobe64((uint64_t)number);

    key[0] = tag;
    memcpy(key + 1, &bits, sizeof bits);
    return value_blob((struct text){key, KEY_BYTES});
}

static void put_entry(struct batch *state, struct value key, struct value value)
{
    batch_put(state, key);
    batch_put(state, value);
    batch_end_row(state, 0, 1);
}

void sink_state_put(struct batch *state, char tag, int64_t number, struct value value)
{
    char key[KEY_BYTES];

    put_entry(state, make_key(tag, number, key), value);
}

void sink_state_put_number(struct batch *state, char tag, int64_t number, int64_t value)
{
    uint64_t bits = htobe64((uint64_t)value);

    sink_state_put(state, tag, number, value_blob((struct text){(const char *)&bits, sizeof bits}));
}

void sink_state_put_cursor(struct batch *state, const struct table *stream, int64_t next_rowid)
{
    uint64_t bits = htobe64((uint64_t)next_rowid);
    struct buffer key = {0};

    buffer_printf(&key, "%c%s", SINK_CURSOR, stream->name);
    state->failed = state->failed || key.failed;
    put_entry(state, value_blob(buffer_text(&key)), value_blob((struct text){(const char *)&bits, sizeof bits}));
    buffer_free(&key);
}

int64_t sink_state_number(struct text bytes)
{
    uint64_t bits = 0;

    if (bytes.size >= sizeof bits)
        memcpy(&bits, bytes.bytes + bytes.size - sizeof bits, sizeof bits);
    return (int64_t)be64toh(bits);
}

bool sink_starts_at_beginning(const struct connector_spec *spec)
{
    const char *start = connector_option(spec, "start");

    return start != NULL && text_is(text_of(start), "beginning");
}

static int64_t column_number(sqlite3_stmt *select, int column)
{
    struct value value = db_column(select, column);

    return value_has_bytes(value) ? sink_state_number(value_bytes(value)) : 0;
}

/* Leaves both as they are if there is no run to skip. */
static bool find_history(struct db *db, int64_t sink_id, int64_t *first, int64_t *end, struct error *error)
{
    static const char sql[] = "SELECT key, value FROM main.weir_connector_states"
                              " WHERE connector = ?1 AND key BETWEEN ?2 AND ?3 ORDER BY key LIMIT 1";
    char keys[2][KEY_BYTES];
    sqlite3_stmt *select = DB_BOUND(db, sql, error, value_integer(sink_id), make_key(SINK_HISTORY, 0, keys[0]),
                                    make_key(SINK_HISTORY, INT64_MAX, keys[1]));
    bool ok = true;

    while (db_next(db, select, &ok, error)) {
        *first = column_number(select, 0);
        *end = column_number(select, 1);
        ok = db_columns_read(db, error);
    }
    return ok;
}

bool sink_read_stream(struct snapshot *snapshot, struct sink_reading *reading, struct error *error)
{
    struct db *db = snapshot_db(snapshot);
    int64_t first = INT64_MAX, end = INT64_MAX;
    struct stream_state state;

    db->guarded = false; /* a snapshot is guarded, and a sink's state is private */
    bool found = find_history(db, reading->sink_id, &first, &end, error);
    db->guarded = true;
    if (!found || !stream_state_load(db, reading->stream, &state, error))
        return false;
    if (first <= reading->next_rowid) {
        sink_state_put(reading->state, SINK_HISTORY, first, value_null());
        reading->next_rowid = MAX(reading->next_rowid, end);
        reading->more = true;
        return true;
    }
    if (!flow_read_rows(snapshot, reading->stream, &reading->next_rowid, MIN(first, state.next_rowid),
                        reading->max_rows, reading->rows, error))
        return false;
    reading->more = reading->next_rowid < state.next_rowid;
    return true;
}

static bool reads(const struct connector_definition *connector, const struct table *stream)
{
    return connector->spec.kind == CONNECTOR_SINK && connector->spec.stream != NULL &&
           text_is(text_of(connector->spec.stream), stream->name);
}

bool sinks_find_unread(struct db *db, const struct catalog *catalog, const struct table *stream, int64_t *next_rowid,
                       struct error *error)
{
    static const char sql[] = "SELECT value FROM main.weir_connector_states WHERE connector = ?1 AND key = ?2";
    struct buffer key = {0};

    buffer_printf(&key, "%c%s", SINK_CURSOR, stream->name);
    bool ok = !key.failed || error_no_memory(error);
    for (size_t i = 0; ok && i < catalog->connector_count; i++) {
        if (!reads(catalog->connectors[i], stream))
            continue;
        sqlite3_stmt *select =
            DB_BOUND(db, sql, error, value_integer(catalog->connectors[i]->id), value_blob(buffer_text(&key)));
        while (db_next(db, select, &ok, error)) {
            int64_t cursor = column_number(select, 0);
            *next_rowid = MIN(*next_rowid, cursor);
        }
    }
    buffer_free(&key);
    return ok;
}

bool sinks_note_history(struct db *db, const struct catalog *catalog, const struct table *stream, int64_t first_rowid,
                        int64_t end_rowid, struct error *error)
{
    if (first_rowid >= end_rowid || catalog->connector_count == 0)
        return true;
    struct batch *state = batch_new(2);
    if (state != NULL)
        sink_state_put_number(state, SINK_HISTORY, first_rowid, end_rowid);
    bool ok = (state != NULL && !state->failed) || error_no_memory(error);
    for (size_t i = 0; ok && i < catalog->connector_count; i++) {
        const struct connector_definition *sink = catalog->connectors[i];
        if (reads(sink, stream) && !sink_starts_at_beginning(&sink->spec))
            ok = connector_file_save_state(db, sink->id, state, error);
    }
    batch_release(state);
    return ok;
}
