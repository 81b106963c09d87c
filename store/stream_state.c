#include "store/stream_state.h"

#include "base/stored_time.h"

#define STORED_ROW_BYTES 40 /* besides the values, and a byte of header for each */

bool stream_state_load(struct db *db, const struct table *stream, struct stream_state *state, struct error *error)
{
    static const char sql[] = "SELECT next_rowid, rows, bytes, dropped_rows, watermark, newest, arrived, live"
                              " FROM main.weir_stream_states WHERE name = ?1";
    sqlite3_stmt *select = db_cached(db, sql, error);
    bool ok = select != NULL && db_bind(select, 1, value_text(text_of(stream->name)));

    *state = (struct stream_state){.next_rowid = 1, .watermark = watermark_initial()};
    while (db_next(db, select, &ok, error)) {
        *state = (struct stream_state){
            .next_rowid = sqlite3_column_int64(select, 0),
            .rows = sqlite3_column_int64(select, 1),
            .bytes = sqlite3_column_int64(select, 2),
            .dropped_rows = sqlite3_column_int64(select, 3),
            .watermark = {stored_time_of(db_column(select, 4)), stored_time_of(db_column(select, 5)),
                          stored_time_of(db_column(select, 6)), sqlite3_column_int(select, 7) != 0},
        };
    }
    state->oldest = INSTANT_NEVER;
    return ok && (stream->options.keep_ms == OPTION_OFF || stream_time_bound(db, stream, false, &state->oldest, error));
}

bool stream_state_recount(struct db *db, const struct table *stream, struct stream_state *state, struct error *error)
{
    sqlite3_stmt *select = db_prepare(db, error, "SELECT * FROM %s", stream->qualified);
    struct batch *row = batch_new(stream->column_count);
    bool ok = row != NULL || error_no_memory(error);

    state->rows = state->bytes = 0;
    while (db_next(db, select, &ok, error)) {
        batch_clear(row);
        db_copy_row(select, row, 0, 1);
        ok = !row->failed || error_no_memory(error);
        stream_state_count(state, row);
    }
    sqlite3_finalize(select);
    batch_release(row);
    return ok;
}

bool stream_state_reconcile(struct db *db, const struct table *stream, struct error *error)
{
    struct stream_state state;
    int64_t highest = 0;

    if (!stream_state_load(db, stream, &state, error) ||
        !db_query_integer(db, &highest, error, "SELECT max(%s) FROM %s", stream->rowid, stream->qualified))
        return false;
    if (highest < state.next_rowid || highest == INT64_MAX)
        return true;
    state.next_rowid = highest + 1;
    return stream_state_recount(db, stream, &state, error) && stream_state_save(db, stream, &state, error);
}

bool stream_state_save(struct db *db, const struct table *stream, const struct stream_state *state, struct error *error)
{
    static const char sql[] = "REPLACE INTO main.weir_stream_states (name, next_rowid, rows, bytes, dropped_rows,"
                              " watermark, newest, arrived, live) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)";
    sqlite3_stmt *replace = db_cached(db, sql, error);
    char times[3][INSTANT_TEXT_BYTES];
    const struct value values[] = {
        value_text(text_of(stream->name)),
        value_integer(state->next_rowid),
        value_integer(state->rows),
        value_integer(state->bytes),
        value_integer(state->dropped_rows),
        stored_time_value(state->watermark.reached, times[0]),
        stored_time_value(state->watermark.newest, times[1]),
        stored_time_value(state->watermark.arrived, times[2]),
        value_integer(state->watermark.live),
    };

    for (size_t i = 0; replace != NULL && i < COUNT_OF(values); i++)
        db_bind(replace, (int)i + 1, values[i]);
    return db_finish(db, replace, error);
}

int64_t stream_state_stored_bytes(const struct stream_state *state, const struct table *stream)
{
    return state->bytes + state->rows * (stream->column_count + STORED_ROW_BYTES);
}

void stream_state_count(struct stream_state *state, const struct batch *rows)
{
    for (uint32_t row = 0; row < rows->row_count; row++) {
        state->rows += rows->weights[row];
        state->bytes += rows->weights[row] * (int64_t)batch_row_bytes(rows, row);
    }
    /* A column added with a default makes old rows larger than they were counted. */
    state->bytes = state->rows > 0 ? MAX(state->bytes, 0) : 0;
}

bool stream_time_bound(struct db *db, const struct table *stream, bool latest, struct instant *time,
                       struct error *error)
{
    sqlite3_stmt *select = db_prepare(db, error, "SELECT %s(\"%w\") FROM %s", latest ? "max" : "min",
                                      stream->columns[stream->time_column].name, stream->qualified);
    bool ok = true;

    *time = db_next(db, select, &ok, error) ? stored_time_of(db_column(select, 0)) : INSTANT_NEVER;
    sqlite3_finalize(select);
    return ok;
}
