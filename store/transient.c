#include "store/transient.h"

#include "store/table.h"

#define KEPT_LOG_BYTES (2 << 20)
#define KEPT_FREE_PAGES 16

/* 0 is the mark of a heap that has never held a stream. */
static int64_t mark_of(uint64_t seq)
{
    return (int64_t)(seq % INT32_MAX) + 1;
}

/* Attached databases must have one encoding. */
static bool configure(struct db *heap, struct db *writer, struct error *error)
{
    sqlite3_stmt *encoding = db_prepare(writer, error, "PRAGMA main.encoding");
    bool ok = true;

    if (db_next(writer, encoding, &ok, error))
        ok = db_exec(heap, error,
                     "PRAGMA encoding = %Q; PRAGMA page_size = 16384;"
                     " PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL",
                     db_column_string(encoding, 0));
    sqlite3_finalize(encoding);
    return ok;
}

bool transient_restore(struct db *writer, const struct heap_vfs *heap, struct error *error)
{
    char *uri = sqlite3_mprintf("file:" HEAP_DATABASE_NAME "?vfs=%s", heap_vfs_name(heap));
    struct db *db = uri ? db_open(uri, DB_WRITER, writer->clock, error) : NULL;
    sqlite3_stmt *saved =
        db ? db_prepare(writer, error, "SELECT value FROM main.weir_meta WHERE key = 'transient_schema'") : NULL;
    bool ok = (uri != NULL || error_no_memory(error)) && saved != NULL && configure(db, writer, error);

    while (db_next(writer, saved, &ok, error))
        ok = db_exec(db, error, "%s", db_column_string(saved, 0));
    sqlite3_finalize(saved);
    db_close(db);
    sqlite3_free(uri);
    return ok;
}

bool transient_note_emptied(struct db *writer, struct error *error)
{
    static const char emptied[] =
        "REPLACE INTO main.weir_stream_cuts SELECT name, max(coalesce(watermark, newest), coalesce(newest, watermark),"
        " coalesce(dropped_until, '')) FROM main.weir_stream_states JOIN main.weir_stream_definitions USING (name)"
        " LEFT JOIN main.weir_stream_cuts USING (name)"
        " WHERE rows > 0 AND coalesce(watermark, newest) IS NOT NULL AND options ->> 'persist' = 'false';"
        "UPDATE main.weir_stream_states SET rows = 0, bytes = 0 WHERE rows > 0 AND name IN"
        " (SELECT name FROM main.weir_stream_definitions WHERE options ->> 'persist' = 'false')";

    return db_exec(writer, error, "%s", emptied);
}

bool transient_attach(struct db *db, const struct heap_vfs *heap, struct error *error)
{
    return db_exec(db, error,
                   "ATTACH 'file:" HEAP_DATABASE_NAME "?vfs=%q' AS " TRANSIENT_SCHEMA ";"
                   "PRAGMA " TRANSIENT_SCHEMA ".cache_size = -256; PRAGMA " TRANSIENT_SCHEMA ".secure_delete = OFF;"
                   "PRAGMA " TRANSIENT_SCHEMA ".journal_size_limit = %d",
                   heap_vfs_name(heap), KEPT_LOG_BYTES);
}

bool transient_save_schema(struct db *writer, struct error *error)
{
    return db_exec(writer, error, "%s",
                   "DELETE FROM main.weir_meta WHERE key = 'transient_schema';"
                   "INSERT INTO main.weir_meta SELECT 'transient_schema', group_concat(sql, char(10) || ';') FROM"
                   " (SELECT sql FROM " TRANSIENT_SCHEMA
                   ".sqlite_schema WHERE name NOT GLOB 'sqlite_*' ORDER BY type DESC)"
                   " HAVING count(*) > 0");
}

static bool read_mark(struct db *db, int64_t *mark, struct error *error)
{
    return db_step_integer(db, db_cached(db, "PRAGMA " TRANSIENT_SCHEMA ".user_version", error), mark, error);
}

/* Hands back the memory of rows that are gone, once it is most of the heap. Until then new rows take their pages.
 * The oldest rows lie first, so vacuuming at each commit would move every row once. */
static bool vacuum_if_sparse(struct db *writer, struct error *error)
{
    int64_t unused = 0;
    int64_t all = 0;

    return db_step_integer(writer, db_cached(writer, "PRAGMA " TRANSIENT_SCHEMA ".freelist_count", error), &unused,
                           error) &&
           (unused <= KEPT_FREE_PAGES ||
            (db_step_integer(writer, db_cached(writer, "PRAGMA " TRANSIENT_SCHEMA ".page_count", error), &all, error) &&
             (unused <= all / 2 || db_exec(writer, error, "PRAGMA " TRANSIENT_SCHEMA ".incremental_vacuum"))));
}

bool transient_mark(struct db *writer, uint64_t seq, struct error *error)
{
    int64_t tables = 0;
    int64_t mark = 0;

    if (!read_mark(writer, &mark, error) ||
        (mark == 0 &&
         !db_step_integer(writer, db_cached(writer, "SELECT count(*) FROM " TRANSIENT_SCHEMA ".sqlite_schema", error),
                          &tables, error)))
        return false;
    writer->has_transient = mark != 0 || tables > 0;
    return !writer->has_transient ||
           (db_exec(writer, error, "PRAGMA " TRANSIENT_SCHEMA ".user_version = %lld", (long long)mark_of(seq)) &&
            vacuum_if_sparse(writer, error));
}

bool transient_check_mark(struct db *db, uint64_t seq, bool *same, struct error *error)
{
    int64_t mark = 0;
    /* Reading its schema table also makes the connection notice a new schema there. */
    bool ok = db_exec_cached(db, "SELECT 1 FROM " TRANSIENT_SCHEMA ".sqlite_schema LIMIT 1", error) &&
              read_mark(db, &mark, error);

    *same = mark == 0 || mark == mark_of(seq);
    return ok;
}
