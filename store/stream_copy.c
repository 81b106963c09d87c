#include "store/stream_copy.h"

#include "base/bounds.h"

#include <stdlib.h>

#define LOADED_BATCH_ROWS 4096
#define LOADED_BATCH_BYTES MIB

/* Batches in the order read, which is newest first. */
struct loaded {
    struct batch **batches;
    size_t count;
    size_t capacity;
    size_t bytes;
    int64_t first_id;
};

/* Adds the rows of `newest_first` as a batch in order of arrival, and empties it. */
static bool keep_reversed(struct loaded *loaded, struct batch *newest_first, struct error *error)
{
    if (newest_first->row_count == 0 && !newest_first->failed)
        return true;
    struct batch *rows = newest_first->failed ? NULL : batch_new(newest_first->column_count);
    if (rows == NULL || !batch_reserve(rows, newest_first->row_count, newest_first->heap.size + 1) ||
        !ARRAY_RESERVE(loaded->batches, loaded->capacity, loaded->count + 1)) {
        batch_release(rows);
        return error_no_memory(error);
    }
    for (uint32_t row = newest_first->row_count; row-- > 0;)
        batch_copy_row(rows, newest_first, row);
    loaded->batches[loaded->count++] = rows;
    loaded->bytes += batch_bytes(rows);
    loaded->first_id = rows->ids[0];
    batch_clear(newest_first);
    return true;
}

static bool read_newest(struct loaded *loaded, struct db *disk, const struct table *stream, size_t max_bytes,
                        struct error *error)
{
    struct buffer sql = {0};
    struct batch *rows = batch_new(stream->column_count);
    bool ok = rows != NULL || error_no_memory(error);

    table_append_select(stream, &sql);
    buffer_printf(&sql, " ORDER BY %s DESC", stream->rowid);
    sqlite3_stmt *select = db_prepare_built(disk, &sql, error);
    while (ok && loaded->bytes + batch_bytes(rows) < max_bytes && db_next(disk, select, &ok, error)) {
        db_copy_row(select, rows, sqlite3_column_int64(select, (int)rows->column_count), 1);
        if (rows->failed || rows->row_count == LOADED_BATCH_ROWS || rows->heap.size >= LOADED_BATCH_BYTES)
            ok = keep_reversed(loaded, rows, error);
    }
    ok = ok && keep_reversed(loaded, rows, error);
    sqlite3_finalize(select);
    batch_release(rows);
    return ok;
}

/* Walks the time index down to the first row that was not loaded, which passes only rows that were. */
static bool note_the_rest(struct segments *segments, struct db *disk, const struct table *stream, int64_t first_id,
                          struct error *error)
{
    int64_t last_id = 0;

    if (!db_query_integer(disk, &last_id, error, "SELECT max(%s) FROM %s WHERE %s < %lld", stream->rowid,
                          stream->qualified, stream->rowid, (long long)first_id))
        return false;
    if (last_id == 0)
        return true;
    sqlite3_stmt *select =
        db_prepare(disk, error, "SELECT \"%w\" FROM %s WHERE +%s <= %lld ORDER BY 1 DESC",
                   stream->columns[stream->time_column].name, stream->qualified, stream->rowid, (long long)last_id);
    bool ok = true;
    if (db_next(disk, select, &ok, error))
        segments_note_evicted(segments, last_id, db_column(select, 0));
    sqlite3_finalize(select);
    return ok;
}

static bool scan_segments(struct db *db, void *segments, const struct scan_request *request, struct scan *scan,
                          struct error *error)
{
    (void)db;
    return segments_scan(segments, request, scan, error);
}

static bool show(struct segments *segments, struct db *memory, const struct table *stream, struct error *error)
{
    struct buffer columns = {0};

    table_append_columns(stream, &columns);
    struct batch_source source = {buffer_string(&columns), (int)stream->time_column, scan_segments, segments, NULL};
    bool ok = source.columns != NULL ? batch_table_add(memory, stream->name, &source, error) : error_no_memory(error);
    buffer_free(&columns);
    return ok;
}

bool stream_copy_load(struct segments *segments, struct db *memory, struct db *disk, const struct table *stream,
                      size_t max_bytes, struct error *error)
{
    struct loaded loaded = {.first_id = INT64_MAX};

    segments->time_column = stream->time_column;
    bool ok = read_newest(&loaded, disk, stream, stream->column_count < MAX_COLUMNS ? max_bytes : 0, error) &&
              note_the_rest(segments, disk, stream, loaded.first_id, error);
    while (loaded.count > 0) {
        struct batch *rows = loaded.batches[--loaded.count];
        if (ok)
            segments_append(segments, rows);
        batch_release(rows);
    }
    free(loaded.batches);
    return ok && show(segments, memory, stream, error);
}

void stream_copy_drop(struct segments *segments, struct db *memory, const struct table *stream)
{
    batch_table_remove(memory, stream->name);
    segments_free(segments);
}
