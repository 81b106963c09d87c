#include "store/ingest_write.h"

#include "base/bounds.h"
#include "store/arrival.h"
#include "store/conform.h"
#include "store/growth.h"
#include "store/guard.h"
#include "store/row_writer.h"
#include "store/stream_check.h"
#include "store/stream_versions.h"

#define MAX_NAME_BYTES 1000

struct attempt {
    struct ingest *ingest;
    struct ingest_attempts *attempts;
    struct write *write;
    struct session *session;
    struct instant now;
    struct deadline deadline; /* for one row, whose triggers could run for ever */
};

static bool check_target(const struct ingest *ingest, const struct table *table, struct error *error)
{
    struct text name = text_of(ingest->into);

    if (name.size == 0 || name.size > MAX_NAME_BYTES || !text_is_utf8(name))
        return error_set(error, ERROR_INVALID, "a name must be UTF-8 text of 1 to %d bytes", MAX_NAME_BYTES);
    if (!table_check_name(name, error))
        return false;
    if (table != NULL && table->kind > TABLE_STREAM) {
        error_set(error, ERROR_INVALID, "\"%s\" is a %s, and takes no streamed rows", table->name,
                  table->kind == TABLE_VIEW ? "view" : "virtual or internal table");
        return error_hint(error, "write to it with SQL");
    }
    if (ingest->remove && table == NULL)
        return error_set(error, ERROR_NOT_FOUND, "no such table: %s", ingest->into);
    if (ingest->remove && table->key_count == 0) {
        error_set(error, ERROR_INVALID, "\"%s\" has no primary key to delete by", table->name);
        return error_hint(error, "use SQL's DELETE");
    }
    return table == NULL || growth_check_key(table, &ingest->records, error);
}

static const char *fatal_reason(const struct ingest_attempts *attempts, uint32_t row)
{
    for (size_t i = 0; i < attempts->fatal_count; i++) {
        if (attempts->fatal[i].row == row)
            return attempts->fatal[i].reason;
    }
    return NULL;
}

static void note_fatal(const struct attempt *attempt, uint32_t row, const struct error *error)
{
    struct ingest_attempts *attempts = attempt->attempts;
    const char *reason = arena_copy(&attempt->ingest->records.arena, text_of(error->message));

    attempt->write->retry = true;
    if (attempts->fatal_count < MAX_FATAL_ROWS && reason != NULL && error->code != ERROR_LIMIT) {
        attempts->fatal[attempts->fatal_count++] = (struct fatal_row){row, reason};
        return;
    }
    attempts->refusal = *error;
    error_context(&attempts->refusal, "rows keep rolling the transaction back");
}

static bool write_row(struct attempt *attempt, struct row_writer *writer, const struct batch *rows, uint32_t row,
                      int64_t *rowid, struct error *error)
{
    struct session *session = attempt->session;
    const struct table *table = writer->table;

    if (table->kind == TABLE_STREAM && table->triggered && !stream_next_rowid(session, table, rowid, error))
        return false;
    /* Without triggers or references a row is one statement, which fails whole. A savepoint would journal its pages. */
    bool saves = !table->memory_first;
    if (saves && !session_begin(session, SAVEPOINT_ROW, error))
        return false;
    attempt->deadline.started_ns = clock_steady_ns();
    session->changes_stale = false;
    guard_enter(session->db, &attempt->deadline);
    bool ok = attempt->ingest->remove ? row_writer_delete(writer, rows, row, error)
                                      : row_writer_put(writer, rows, row, (*rowid)++, error);
    guard_leave(session->db);
    if (!saves)
        return ok;
    ok = ok && (!table->triggered || stream_check(session, error)) && session_check_deferred(session, error);
    return session_end(session, SAVEPOINT_ROW, ok, error);
}

/* Leaves each row that it rejects without a weight. */
static bool write_rows(struct attempt *attempt, const struct table *table, struct batch *rows, struct error *error)
{
    struct ingest *ingest = attempt->ingest;
    struct row_writer writer = {.db = attempt->session->db, .table = table, .nulls_match = ingest->flow != NULL};
    int64_t rowid = 0;
    bool ok = table->kind != TABLE_STREAM || stream_next_rowid(attempt->session, table, &rowid, error);

    for (uint32_t row = 0; ok && row < rows->row_count; row++) {
        uint32_t source = (uint32_t)rows->ids[row];
        const char *reason = fatal_reason(attempt->attempts, source);
        if (reason == NULL && write_row(attempt, &writer, rows, row, &rowid, error)) {
            ingest->accepted++;
        } else if (reason == NULL && (error->code == ERROR_UNAVAILABLE || session_lost(attempt->session))) {
            if (error->code != ERROR_UNAVAILABLE)
                note_fatal(attempt, source, error);
            ok = false;
        } else {
            rows->weights[row] = 0;
            conform_reject(ingest, source, reason ? reason : error->message);
        }
    }
    row_writer_close(&writer);
    return ok && stream_check(attempt->session, error);
}

static bool write_arrival(struct attempt *attempt, struct table *stream, struct batch *rows, struct error *error)
{
    struct ingest *ingest = attempt->ingest;
    struct session *session = attempt->session;
    struct stream_state state;

    if (!stream_state_load(session->db, stream, &state, error))
        return false;
    struct mark mark = mark_begin(stream, &state, attempt->now);
    if (!write_rows(attempt, stream, rows, error) || !stream_state_load(session->db, stream, &state, error))
        return false;
    arrival_move_watermark(ingest, stream, &state.watermark, attempt->now);
    ingest->expired = arrival_count_expired(ingest, stream, state.watermark, rows, attempt->now);
    mark.complete = ingest->complete;
    return session_save_state(session, stream, &state, error) && mark_end_in_session(&mark, &state, session, error);
}

static bool write_target(struct attempt *attempt, struct error *error)
{
    struct ingest *ingest = attempt->ingest;
    struct session *session = attempt->session;
    const struct records *records = &ingest->records;
    struct table *table = catalog_find(session->catalog, text_of(ingest->into));
    bool has_rows = records->rows != NULL && records->rows->row_count > 0;

    *error = attempt->attempts->refusal;
    if (error->code != ERROR_NONE || !check_target(ingest, table, error))
        return false;
    if (table == NULL && !stream_versions_check_unknown(session->catalog, ingest->into, error))
        return false;
    if (table == NULL && !has_rows)
        return true;
    if (table == NULL ? !growth_create(session, ingest->into, records, error)
                      : has_rows && !ingest->remove && growth_needed(table, records) &&
                            !growth_apply(session, table, records, error))
        return false;
    table = catalog_find(session->catalog, text_of(ingest->into));
    struct batch *rows = conform_rows(ingest, table, false, attempt->now, &(struct instant){0}, error);
    session->held_stream = table->name;
    session->held_newest = &ingest->newest;
    bool ok = rows != NULL && (table->kind == TABLE_STREAM ? write_arrival(attempt, table, rows, error)
                                                           : write_rows(attempt, table, rows, error));
    session->held_stream = NULL;
    batch_release(rows);
    return ok;
}

static bool write_dead_letters(const struct attempt *attempt, struct error *error)
{
    struct session *session = attempt->session;
    const struct table *stream = session_find_stream(session, DEAD_LETTERS, error);
    struct batch *rows = stream ? conform_dead_letters(attempt->ingest, attempt->now, error) : NULL;
    struct row_writer writer = {.db = session->db, .table = stream};
    struct stream_state state;
    bool ok = rows != NULL && stream_state_load(session->db, stream, &state, error);

    for (uint32_t row = 0; ok && row < rows->row_count; row++)
        ok = row_writer_put(&writer, rows, row, state.next_rowid + row, error);
    row_writer_close(&writer);
    if (ok)
        state.dropped_rows += conform_unkept_letters(attempt->ingest, rows);
    batch_release(rows);
    return ok && session_save_state(session, stream, &state, error) && stream_check(session, error);
}

/* Puts the ingest back as it came. */
static void start_over(struct ingest *ingest, struct ingest_attempts *attempts)
{
    if (!attempts->tried) {
        attempts->tried = true;
        attempts->decoded_rejections = ingest->records.rejection_count;
        attempts->decoded_unkept = ingest->records.unkept_count;
        attempts->newest = ingest->newest;
    }
    ingest->records.rejection_count = attempts->decoded_rejections;
    ingest->records.unkept_count = attempts->decoded_unkept;
    ingest->newest = attempts->newest;
    ingest->accepted = ingest->expired = ingest->ignored_count = 0;
}

bool ingest_write(struct ingest *ingest, struct ingest_attempts *attempts, struct write *write, struct session *session,
                  struct error *error)
{
    struct attempt attempt = {ingest,
                              attempts,
                              write,
                              session,
                              session->db->clock->now(session->db->clock),
                              .deadline.timeout_ms = DEFAULT_TIMEOUT_MS};
    const struct batch *rows = ingest->records.rows;

    if (ingest->records.arena.failed)
        return error_no_memory(error);
    start_over(ingest, attempts);
    if (ingest->into != NULL && !session_begin(session, SAVEPOINT_BLOCK, error))
        return false;
    if (ingest->into != NULL && !session_end(session, SAVEPOINT_BLOCK, write_target(&attempt, error), error)) {
        if (!ingest->reject_refused || error->code == ERROR_UNAVAILABLE || session_lost(session))
            return false;
        start_over(ingest, attempts);
        for (uint32_t row = 0; rows != NULL && row < rows->row_count; row++)
            conform_reject(ingest, row, error->message);
    }
    return ingest->records.rejection_count == 0 || write_dead_letters(&attempt, error);
}
