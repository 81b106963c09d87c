#include "store/letters.h"

#include "base/bounds.h"
#include "store/guard.h"
#include "store/ingest_write.h"
#include "store/stream_check.h"

#include <stdlib.h>

#define SLICE_BYTES (4 * MIB)

bool letters_read(struct snapshot *snapshot, const char *sink, int64_t first_rowid, int64_t last_rowid,
                  uint32_t max_rows, struct batch *payloads, struct error *error)
{
    static const char sql[] = "SELECT payload, rowid FROM main." DEAD_LETTERS " WHERE " SINK_LETTERS " ORDER BY rowid";
    struct db *db = snapshot_db(snapshot);
    sqlite3_stmt *select =
        DB_BOUND(db, sql, error, value_text(text_of(sink)), value_integer(first_rowid), value_integer(last_rowid));
    bool ok = select != NULL;

    while (payloads->row_count < max_rows && payloads->heap.size < SLICE_BYTES && db_next(db, select, &ok, error)) {
        db_copy_row(select, payloads, sqlite3_column_int64(select, 1), 1);
        ok = !payloads->failed || error_no_memory(error);
    }
    sqlite3_reset(select);
    return ok;
}

static bool is_target(const struct catalog *catalog, const bool *fed, const char *table)
{
    for (size_t i = 0; i < catalog->flow_count; i++) {
        if (fed[i] && flow_find_target(&catalog->flows[i], table) >= 0)
            return true;
    }
    return text_is(text_of(table), DEAD_LETTERS);
}

bool letters_reach(const struct catalog *catalog, const char *table)
{
    if (catalog_find_reader(catalog, DEAD_LETTERS) == NULL)
        return text_is(text_of(table), DEAD_LETTERS);
    bool *fed = calloc(catalog->flow_count, sizeof *fed);
    for (bool spreads = fed != NULL; spreads;) {
        spreads = false;
        for (size_t i = 0; i < catalog->flow_count; i++) {
            for (uint32_t input = 0; !fed[i] && input < catalog->flows[i].input_count; input++)
                spreads |= fed[i] = is_target(catalog, fed, catalog->flows[i].inputs[input]);
        }
    }
    bool reached = fed == NULL || is_target(catalog, fed, table);
    free(fed);
    return reached;
}

bool letters_count(struct session *session, const char *sink, int64_t *count, int64_t *last_rowid, struct error *error)
{
    static const char sql[] = "SELECT count(*), max(rowid) FROM main." DEAD_LETTERS " WHERE " SINK_LETTERS;
    sqlite3_stmt *select =
        DB_BOUND(session->db, sql, error, value_text(text_of(sink)), value_integer(0), value_integer(INT64_MAX));
    bool ok = true;

    while (db_next(session->db, select, &ok, error)) {
        *count = sqlite3_column_int64(select, 0);
        *last_rowid = sqlite3_column_int64(select, 1);
    }
    return ok;
}

/* Leaves `letter` empty when there is none. No query stays open, since the letter's taker may roll back. */
static bool read_next(struct db *db, const char *origin, int64_t after, int64_t end, struct batch *letter,
                      struct error *error)
{
    static const char sql[] = "SELECT coalesce(reason, ''), coalesce(payload, ''), rowid FROM main." DEAD_LETTERS
                              " WHERE origin = ?1 COLLATE NOCASE AND rowid > ?2 AND rowid < ?3"
                              " AND reason NOT GLOB '" UNDELIVERED "*' ORDER BY rowid LIMIT 1";
    sqlite3_stmt *select =
        DB_BOUND(db, sql, error, value_text(text_of(origin)), value_integer(after), value_integer(end));
    bool ok = true;

    batch_clear(letter);
    while (db_next(db, select, &ok, error))
        db_copy_row(select, letter, sqlite3_column_int64(select, 2), 1);
    return ok && (!letter->failed || error_no_memory(error));
}

bool letters_take(struct session *session, const char *origin, letter_fn *take, void *context, struct error *error)
{
    static const char delete[] = "DELETE FROM main." DEAD_LETTERS " WHERE rowid = ?1";
    const struct table *stream = session_find_stream(session, DEAD_LETTERS, error);
    struct batch *letter = batch_new(2);
    int64_t rowid = 0, end = 0;
    bool ok =
        stream != NULL && (letter != NULL || error_no_memory(error)) && stream_next_rowid(session, stream, &end, error);

    while (ok && (ok = read_next(session->db, origin, rowid, end, letter, error)) && letter->row_count > 0) {
        bool taken = false;
        rowid = letter->ids[0];
        ok = deadline_check(session->deadline, error) &&
             take(context, value_bytes(batch_get(letter, 0, 0)), value_bytes(batch_get(letter, 0, 1)), &taken, error) &&
             (!taken || DB_RUN(session->db, delete, error, value_integer(rowid)));
    }
    batch_release(letter);
    return ok && stream_check(session, error);
}

bool letters_ingest(struct session *session, struct ingest *ingest, bool may_ignore, struct error *error)
{
    const struct records *records = &ingest->records;
    struct ingest_attempts attempts = {0};
    struct write write = {0};

    ingest->reject_refused = true;
    ingest->error.code = ERROR_NONE;
    if (!session_begin(session, SAVEPOINT_BLOCK, error))
        return false;
    bool ok = ingest_write(ingest, &attempts, &write, session, error);
    if (ok && records->rejection_count > 0)
        error_fill(&ingest->error, ERROR_INVALID, "%s", records->rejections[0].reason);
    else if (ok && !may_ignore && ingest->ignored_count > 0)
        error_fill(&ingest->error, ERROR_INVALID, "\"%s\" has no column \"%s\"", ingest->into, ingest->ignored[0]);
    bool keep = ok && ingest->error.code == ERROR_NONE;
    if (session_end(session, SAVEPOINT_BLOCK, keep, error) != keep || !ok)
        return false;
    return !session_lost(session) || error_set(error, ERROR_UNAVAILABLE, "a row could not be taken back");
}
