#include "store/marks.h"

#include "base/stored_time.h"
#include "store/session.h"

#include <stdlib.h>

struct mark mark_begin(struct table *stream, const struct stream_state *state, struct instant now)
{
    return (struct mark){.stream = stream,
                         .first_rowid = state->next_rowid,
                         .before = watermark_at(&state->watermark, &stream->options, now),
                         .clock = now};
}

bool mark_end(struct mark *mark, const struct stream_state *state, const struct catalog *catalog)
{
    if (catalog_find_reader(catalog, mark->stream->name) == NULL)
        return false;
    mark->end_rowid = state->next_rowid;
    mark->after = watermark_at(&state->watermark, &mark->stream->options, mark->clock);
    return mark->end_rowid > mark->first_rowid || instant_compare(mark->after, mark->before) > 0 || mark->complete;
}

bool mark_end_in_session(struct mark *mark, const struct stream_state *state, struct session *session,
                         struct error *error)
{
    if (!mark_end(mark, state, session->catalog))
        return true;
    mark->ordinal = ++session->ordinal;
    return mark_save(session->db, mark, error);
}

bool mark_save(struct db *db, const struct mark *mark, struct error *error)
{
    static const char sql[] =
        "INSERT OR FAIL INTO main.weir_marks (stream, " MARK_COLUMNS ") VALUES (?, ?, ?, ?, ?, ?, ?, ?)";
    char times[3][INSTANT_TEXT_BYTES];

    return DB_RUN(db, sql, error, value_text(text_of(mark->stream->name)), value_integer((int64_t)mark->ordinal),
                  value_integer(mark->first_rowid), value_integer(mark->end_rowid),
                  stored_time_value(mark->before, times[0]), stored_time_value(mark->after, times[1]),
                  stored_time_value(mark->clock, times[2]), value_integer(mark->complete));
}

struct mark mark_read(sqlite3_stmt *select, struct table *stream)
{
    return (struct mark){
        .ordinal = (uint64_t)sqlite3_column_int64(select, 0),
        .stream = stream,
        .first_rowid = sqlite3_column_int64(select, 1),
        .end_rowid = sqlite3_column_int64(select, 2),
        .before = stored_time_of(db_column(select, 3)),
        .after = stored_time_of(db_column(select, 4)),
        .clock = stored_time_of(db_column(select, 5)),
        .complete = sqlite3_column_int(select, 6) != 0,
    };
}

bool marks_add(struct marks *marks, const struct mark *mark)
{
    if (!ARRAY_RESERVE(marks->items, marks->capacity, marks->count + 1))
        return false;
    marks->items[marks->count++] = *mark;
    table_retain(mark->stream);
    return true;
}

bool marks_load(struct marks *marks, struct db *db, const struct catalog *catalog, uint64_t after, struct error *error)
{
    static const char sql[] = "SELECT " MARK_COLUMNS ", stream FROM main.weir_marks"
                              " WHERE stream IN (SELECT stream FROM main.weir_flow_inputs) AND ordinal > ?1 ORDER BY 1";
    sqlite3_stmt *select = DB_BOUND(db, sql, error, value_integer((int64_t)after));
    bool ok = true;

    while (db_next(db, select, &ok, error)) {
        struct mark mark = mark_read(select, catalog_find(catalog, text_of(db_column_string(select, 7))));
        ok = db_columns_read(db, error) && (mark.stream == NULL || marks_add(marks, &mark) || error_no_memory(error));
    }
    return ok;
}

void marks_free(struct marks *marks)
{
    for (size_t i = 0; i < marks->count; i++)
        table_release(marks->items[i].stream);
    free(marks->items);
    *marks = (struct marks){0};
}
