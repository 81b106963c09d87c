#include "store/stream_check.h"

#include "base/stored_time.h"
#include "store/coerce.h"
#include "store/marks.h"

#define MAX_ROWID (INT64_C(1) << 62)

struct checker {
    struct session *session;
    const struct table *stream;
    sqlite3_stmt *select;
    struct batch *row;
    struct buffer scratch;
    struct instant now;
    struct instant newest;
    struct error *error;
};

bool stream_next_rowid(struct session *session, const struct table *stream, int64_t *rowid, struct error *error)
{
    struct stream_state state;
    bool ok = stream_state_load(session->db, stream, &state, error);

    *rowid = state.next_rowid;
    return ok;
}

/* Triggers have seen this row once already. */
static bool mend(const struct checker *checker, int64_t rowid, const char *column, struct value value)
{
    struct db *db = checker->session->db;
    const struct table *stream = checker->stream;

    if (stream->triggered)
        sqlite3_db_config(db->sqlite, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    sqlite3_stmt *update = db_prepare(db, checker->error, "UPDATE OR ABORT %s SET \"%w\" = ?1 WHERE %s = %lld",
                                      stream->qualified, column, stream->rowid, (long long)rowid);
    bool ok = update != NULL && db_bind(update, 1, value) && db_finish(db, update, checker->error);
    sqlite3_finalize(update);
    sqlite3_db_config(db->sqlite, SQLITE_DBCONFIG_ENABLE_TRIGGER, 1, NULL);
    return ok;
}

static bool check_cell(struct checker *checker, uint32_t index, int event)
{
    const struct table *stream = checker->stream;
    const struct column *column = &stream->columns[index];
    struct value stored = batch_get(checker->row, 0, index);
    struct value value = stored;
    char now[INSTANT_TEXT_BYTES];
    bool is_time = index == stream->time_column;

    if (is_time && value.kind == VALUE_NULL && event == KEY_INSERTED)
        value = value_text(instant_format(checker->now, now));
    if (is_time && value.kind == VALUE_NULL)
        return error_set(checker->error, ERROR_CONSTRAINT, "NOT NULL constraint failed: %s.%s", stream->name,
                         column->name);
    if (!coerce_value(&value, column->type, &checker->scratch, checker->error))
        return error_context(checker->error, COLUMN_PLACE, column->name, stream->name);
    struct instant time = is_time && event == KEY_INSERTED ? stored_time_of(value) : INSTANT_NEVER;
    if (instant_compare(time, watermark_horizon(checker->now)) <= 0)
        checker->newest = instant_later(checker->newest, time);
    return column->generated || value_identical(value, stored) ||
           mend(checker, checker->row->ids[0], column->name, value);
}

/* Clears *exists for a row that has been deleted again, or whose insertion was undone. */
static bool check_row(struct checker *checker, int64_t rowid, int event, bool *exists)
{
    bool ok = true;

    batch_clear(checker->row);
    sqlite3_bind_int64(checker->select, 1, rowid);
    while (db_next(checker->session->db, checker->select, &ok, checker->error))
        db_copy_row(checker->select, checker->row, rowid, 1);
    ok = ok && (!checker->row->failed || error_no_memory(checker->error));
    *exists = checker->row->row_count > 0;
    for (uint32_t i = 0; ok && *exists && i < checker->stream->column_count; i++)
        ok = check_cell(checker, i, event);
    return ok;
}

/* SQLite gives a new row the highest rowid plus one, which is a used one once the newest rows have been deleted. */
static bool renumber(const struct checker *checker, const struct touched *touched, uint32_t end, int64_t *next_rowid)
{
    sqlite3 *sqlite = checker->session->db->sqlite;

    for (uint32_t i = touched->checked; i < end; i++) {
        int64_t rowid = touched->keys->ids[i];
        if (touched->keys->weights[i] != KEY_INSERTED)
            continue;
        if (!mend(checker, rowid, checker->stream->rowid, value_integer(*next_rowid)))
            return false;
        if (sqlite3_last_insert_rowid(sqlite) == rowid)
            sqlite3_set_last_insert_rowid(sqlite, *next_rowid);
        ++*next_rowid;
    }
    return true;
}

static bool settle(struct checker *checker, const struct touched *touched, uint32_t end, int64_t lowest,
                   int64_t highest)
{
    struct session *session = checker->session;
    const struct table *stream = checker->stream;
    struct stream_state state;

    if (highest >= MAX_ROWID)
        return error_set(checker->error, ERROR_INVALID, "the rowids of stream \"%s\" are the server's to give",
                         stream->name);
    if (!stream_state_load(session->db, stream, &state, checker->error))
        return false;
    struct mark mark = mark_begin(touched->table, &state, checker->now);
    bool reused = lowest < state.next_rowid;
    state.next_rowid = MAX(state.next_rowid, highest + 1);
    if (reused && !renumber(checker, touched, end, &state.next_rowid))
        return false;
    bool held = session->held_stream != NULL && sqlite3_stricmp(session->held_stream, stream->name) == 0;
    if (held)
        *session->held_newest = instant_later(*session->held_newest, checker->newest);
    else
        watermark_observe(&state.watermark, &stream->options, checker->newest, checker->now);
    return stream_state_save(session->db, stream, &state, checker->error) &&
           (held || mark_end_in_session(&mark, &state, session, checker->error));
}

static bool check_events(struct checker *checker, const struct touched *touched)
{
    uint32_t end = touched->keys->row_count; /* mending adds more */
    int64_t lowest = INT64_MAX;
    int64_t highest = INT64_MIN;

    for (uint32_t i = touched->checked; i < end; i++) {
        int64_t rowid = touched->keys->ids[i];
        int event = (int)touched->keys->weights[i];
        bool exists = false;
        if (event != KEY_DELETED && !check_row(checker, rowid, event, &exists))
            return false;
        if (exists && event == KEY_INSERTED) {
            lowest = MIN(lowest, rowid);
            highest = MAX(highest, rowid);
        }
    }
    return lowest > highest || settle(checker, touched, end, lowest, highest);
}

static bool check_stream(struct session *session, struct touched *touched, struct error *error)
{
    struct checker checker = {session,
                              touched->table,
                              .row = batch_new(touched->table->column_count),
                              .now = session->db->clock->now(session->db->clock),
                              .newest = INSTANT_NEVER,
                              .error = error};

    checker.select = capture_prepare_lookup(session->db, touched->table, error);
    bool ok =
        checker.select != NULL && (checker.row != NULL || error_no_memory(error)) && check_events(&checker, touched);
    sqlite3_finalize(checker.select);
    batch_release(checker.row);
    buffer_free(&checker.scratch);
    if (touched->overflowed)
        batch_clear(touched->keys);
    touched->checked = touched->keys->row_count;
    return ok;
}

bool stream_check(struct session *session, struct error *error)
{
    struct capture *capture = &session->capture;

    for (size_t i = 0; capture->fault.code == ERROR_NONE && i < capture->count; i++) {
        struct touched *touched = capture->tables[i];
        if (touched->table != NULL && touched->table->kind == TABLE_STREAM &&
            touched->checked < touched->keys->row_count && !check_stream(session, touched, error))
            return false;
    }
    if (capture->fault.code == ERROR_NONE)
        return true;
    *error = capture->fault;
    return false;
}
