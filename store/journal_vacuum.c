/* VACUUM renumbers the rows of a table that has neither an index nor an INTEGER PRIMARY KEY. So each such table has an
 * empty index meanwhile, which transcripts leave out. */
#include "store/file.h"
#include "store/journal.h"
#include "store/journal_format.h"

/* Runs the statements that a query gives. They are read first, since they change what it reads. */
static bool run_selected(struct db *db, const char *query, struct error *error)
{
    sqlite3_stmt *select = db_prepare(db, error, "%s", query);
    struct buffer sql = {0};
    bool ok = true;

    while (db_next(db, select, &ok, error))
        buffer_printf(&sql, "%s;", db_column_string(select, 0));
    sqlite3_finalize(select);
    if (ok && sql.failed)
        ok = error_no_memory(error);
    if (ok && sql.size > 0) {
        ok = db_exec(db, error, "BEGIN IMMEDIATE; %.*s COMMIT", (int)sql.size, sql.bytes);
        db_roll_back(db);
    }
    buffer_free(&sql);
    return ok;
}

bool journal_clear_vacuum(struct db *db, struct error *error)
{
    static const char drops[] = "SELECT printf('DROP INDEX main.\"%w\"', name) FROM main.sqlite_schema"
                                " WHERE type = 'index' AND name GLOB '" JOURNAL_VACUUM_PREFIX "*'";

    return run_selected(db, drops, error);
}

bool journal_vacuum(struct db *db, struct error *error)
{
    static const char creations[] =
        "SELECT printf('CREATE INDEX main.\"" JOURNAL_VACUUM_PREFIX "%w\" ON \"%w\" (0) WHERE 0', name, name)"
        " FROM main.sqlite_schema s WHERE type = 'table' AND rootpage > 0 AND name NOT GLOB 'sqlite_*'"
        " AND NOT EXISTS (SELECT 1 FROM pragma_index_list(s.name, 'main'))"
        " AND NOT EXISTS (SELECT 1 FROM pragma_table_info(s.name, 'main') WHERE pk)";
    bool had_counters = journal_has_counters(db, "main"); /* it drops their table if no other uses it */
    struct error ignored;
    bool ok = run_selected(db, creations, error) && file_vacuum(db, error) &&
              (!had_counters || journal_make_counters(db, "main", error));

    db_roll_back(db);
    return journal_clear_vacuum(db, ok ? error : &ignored) && ok;
}
