#include "store/flow_reading.h"

#include "base/bounds.h"
#include "base/stored_time.h"
#include "store/entries.h"
#include "store/flow_file.h"
#include "store/marks.h"

#include <stdlib.h>

#define SLICE_BYTES (4 * MIB)

bool flow_read_position(struct snapshot *snapshot, const char *flow, struct arena *arena, uint64_t *generation,
                        struct flow_position *position, struct error *error)
{
    return flow_file_read_position(snapshot_db(snapshot), flow, arena, generation, position, error);
}

bool flow_read_state(struct snapshot *snapshot, const char *flow, flow_entry_fn *take, void *context,
                     struct error *error)
{
    static const char sql[] = "SELECT key, value FROM main.weir_flow_states"
                              " WHERE flow = (SELECT id FROM main.weir_flow_definitions WHERE name = ?1) ORDER BY key";
    struct db *db = snapshot_db(snapshot);

    return entries_read(db, DB_BOUND(db, sql, error, value_text(text_of(flow))), take, context, error);
}

static int compare_ordinals(const void *left, const void *right)
{
    const struct mark *a = left;
    const struct mark *b = right;

    return (a->ordinal > b->ordinal) - (a->ordinal < b->ordinal);
}

static bool is_listed_before(struct table *const *streams, uint32_t index)
{
    for (uint32_t i = 0; i < index; i++) {
        if (text_is(text_of(streams[i]->name), streams[index]->name))
            return true;
    }
    return false;
}

bool flow_read_marks(struct snapshot *snapshot, struct table *const *streams, uint32_t stream_count, uint64_t after,
                     struct mark *marks, size_t *count, struct error *error)
{
    static const char sql[] =
        "SELECT " MARK_COLUMNS " FROM main.weir_marks WHERE stream = ?1 AND ordinal > ?2 ORDER BY ordinal LIMIT ?3";
    struct db *db = snapshot_db(snapshot);
    struct mark *found = calloc(2 * *count + 1, sizeof *found);
    size_t found_count = 0;
    bool ok = true;

    if (found == NULL)
        return error_no_memory(error);
    for (uint32_t i = 0; ok && i < stream_count; i++) {
        if (is_listed_before(streams, i))
            continue;
        sqlite3_stmt *select = DB_BOUND(db, sql, error, value_text(text_of(streams[i]->name)),
                                        value_integer((int64_t)after), value_integer((int64_t)*count));
        while (db_next(db, select, &ok, error)) {
            found[found_count++] = mark_read(select, streams[i]);
            ok = db_columns_read(db, error);
        }
        qsort(found, found_count, sizeof *found, compare_ordinals);
        found_count = MIN(found_count, *count);
    }
    for (*count = 0; *count < found_count; ++*count)
        marks[*count] = found[*count];
    free(found);
    return ok;
}

/* Whether one SELECT has no room for its columns and the rowid. */
static bool is_widest(const struct table *stream)
{
    return stream->column_count == MAX_COLUMNS;
}

static int time_index(const struct table *stream)
{
    return is_widest(stream) ? 0 : (int)stream->time_column;
}

static int rowid_index(const struct table *stream)
{
    return is_widest(stream) ? 1 : (int)stream->column_count;
}

/* Its columns are the stream's, or just the time of the widest, and then the rowid. */
static void select_from(struct buffer *sql, const struct table *stream)
{
    buffer_append_string(sql, "SELECT ");
    for (uint32_t i = 0; i < stream->column_count; i++) {
        if (is_widest(stream) && i != stream->time_column)
            continue;
        buffer_append_name(sql, stream->columns[i].name);
        buffer_append_string(sql, ", ");
    }
    buffer_printf(sql, "%s FROM %s", stream->rowid, stream->qualified);
}

static int64_t rowid_of(sqlite3_stmt *select, const struct table *stream)
{
    return sqlite3_column_int64(select, rowid_index(stream));
}

static bool look_up_row(struct snapshot *snapshot, const struct table *stream, int64_t rowid, struct batch *rows,
                        struct error *error)
{
    struct buffer sql = {0};

    table_append_select(stream, &sql);
    table_append_identity(stream, &sql);
    sqlite3_stmt *lookup = snapshot_statement(snapshot, &sql, error);
    bool ok = lookup != NULL && db_bind(lookup, 1, value_integer(rowid));
    while (db_next(snapshot_db(snapshot), lookup, &ok, error))
        db_copy_row(lookup, rows, rowid, 1);
    return ok;
}

static bool add_selected(struct snapshot *snapshot, sqlite3_stmt *select, const struct table *stream,
                         struct batch *rows, struct error *error)
{
    if (!is_widest(stream))
        db_copy_row(select, rows, rowid_of(select, stream), 1);
    else if (!look_up_row(snapshot, stream, rowid_of(select, stream), rows, error))
        return false;
    return !rows->failed || error_no_memory(error);
}

static bool is_full(const struct batch *rows, uint32_t max_rows)
{
    return rows->row_count >= max_rows || (rows->row_count > 0 && batch_bytes(rows) >= SLICE_BYTES);
}

bool flow_read_rows(struct snapshot *snapshot, const struct table *stream, int64_t *next_rowid, int64_t end_rowid,
                    uint32_t max_rows, struct batch *rows, struct error *error)
{
    struct db *db = snapshot_db(snapshot);
    struct buffer sql = {0};

    if (*next_rowid >= end_rowid)
        return true;
    select_from(&sql, stream);
    buffer_printf(&sql, " WHERE %s >= ?1 AND %s < ?2 ORDER BY %s", stream->rowid, stream->rowid, stream->rowid);
    sqlite3_stmt *select = snapshot_statement(snapshot, &sql, error);
    bool ok = select != NULL && db_bind(select, 1, value_integer(*next_rowid)) &&
              db_bind(select, 2, value_integer(end_rowid));
    while (db_next(db, select, &ok, error)) {
        if (is_full(rows, max_rows)) {
            *next_rowid = rowid_of(select, stream);
            sqlite3_reset(select);
            return true;
        }
        ok = add_selected(snapshot, select, stream, rows, error);
    }
    if (ok)
        *next_rowid = end_rowid;
    return ok;
}

/* The rest of the rows at the place's time, or those after that time. One query for both would start at the first row
 * of that time, and so go through many equal times again and again. */
static sqlite3_stmt *prepare_history(struct snapshot *snapshot, const struct table *stream, bool same_time,
                                     struct error *error)
{
    const char *time = stream->columns[stream->time_column].name;
    struct buffer sql = {0};

    select_from(&sql, stream);
    buffer_append_string(&sql, " WHERE ");
    buffer_append_name(&sql, time);
    if (same_time)
        buffer_printf(&sql, " = ?1 AND %s >= ?2", stream->rowid);
    else
        buffer_append_string(&sql, " > ?1");
    buffer_printf(&sql, " AND +%s < ?3 ORDER BY %d, %d", stream->rowid, time_index(stream) + 1,
                  rowid_index(stream) + 1);
    return snapshot_statement(snapshot, &sql, error);
}

/* Only another program can store a time in some other form, and no place can name such a row. */
static bool take_place(sqlite3_stmt *select, const struct table *stream, struct history_place *place)
{
    struct value stored = db_column(select, time_index(stream));
    struct instant time = stored_time_of(stored);
    char text[INSTANT_TEXT_BYTES];

    if (!instant_is_valid(time) || !value_identical(stored, stored_time_value(time, text)))
        return false;
    *place = (struct history_place){time, rowid_of(select, stream)};
    return true;
}

bool flow_read_history(struct snapshot *snapshot, const struct table *stream, struct history_place *place,
                       int64_t end_rowid, uint32_t max_rows, struct batch *rows, bool *more, struct error *error)
{
    struct db *db = snapshot_db(snapshot);
    char text[INSTANT_TEXT_BYTES];
    struct value time = value_text(instant_is_valid(place->time) ? instant_format(place->time, text) : text_of(""));
    bool ok = true;

    *more = false;
    for (int pass = 0; ok && !*more && pass < 2; pass++) {
        sqlite3_stmt *select = prepare_history(snapshot, stream, pass == 0, error);
        ok = select != NULL && db_bind(select, 1, time) && db_bind(select, 2, value_integer(place->rowid)) &&
             db_bind(select, 3, value_integer(end_rowid));
        while (!*more && db_next(db, select, &ok, error)) {
            *more = is_full(rows, max_rows) && take_place(select, stream, place);
            ok = *more || add_selected(snapshot, select, stream, rows, error);
        }
        sqlite3_reset(select);
    }
    return ok;
}
