/* Has virtual tables write now what they would write during COMMIT, when the transcript is closed. */
#include "store/journal_internal.h"

#define MAX_SETTLING_ROUNDS 100000
#define PAGES_A_ROUND 1000
#define SEGMENTS_SUFFIX "_segdir"

/* FTS3 and FTS4 keep the setting automerge in row 2 of NAME_stat: how many segments make a merge, or 0 for none. */
static bool read_automerge(struct db *db, const char *schema, struct text table, int64_t *segments, struct error *error)
{
    int64_t has_settings = 0;

    *segments = 0;
    return db_query_integer(db, &has_settings, error,
                            "SELECT count(*) FROM pragma_table_list('%.*q_stat') WHERE schema = %Q AND type = 'shadow'",
                            (int)table.size, table.bytes, schema) &&
           (has_settings == 0 ||
            db_query_integer(db, segments, error,
                             "SELECT iif(value = 1, 8, value) FROM \"%w\".\"%.*w_stat\" WHERE id = 2", schema,
                             (int)table.size, table.bytes));
}

/* With automerge, COMMIT merges segments unless there are none left to merge. */
static bool merge(struct db *db, const char *schema, struct text table, struct error *error)
{
    int64_t segments = 0;

    if (!read_automerge(db, schema, table, &segments, error))
        return false;
    for (int round = 0; segments > 1; round++) {
        int64_t changes = sqlite3_total_changes64(db->sqlite);
        if (round == MAX_SETTLING_ROUNDS)
            return error_set(error, ERROR_LIMIT, "a full-text index has too much to merge; turn its automerge off");
        if (!db_exec(db, error, "INSERT INTO \"%w\".\"%.*w\" (\"%.*w\") VALUES ('merge=%d,%lld')", schema,
                     (int)table.size, table.bytes, (int)table.size, table.bytes, PAGES_A_ROUND, (long long)segments))
            return false;
        if (sqlite3_total_changes64(db->sqlite) - changes <= 1) /* the command itself counts as one */
            break;
    }
    return true;
}

bool journal_settle(struct journal *journal, struct error *error)
{
    struct db *db = journal->session->db;
    /* A savepoint makes them write the rows that they hold back. */
    bool ok = db_exec_cached(db, "SAVEPOINT weir_journal", error) && db_exec_cached(db, "RELEASE weir_journal", error);

    for (size_t i = 0; ok && i < journal->count; i++) { /* merging may add to them */
        struct text name = text_of(journal->tables[i].name);
        size_t stem = name.size - MIN(name.size, strlen(SEGMENTS_SUFFIX));
        if (strcmp(name.bytes + stem, SEGMENTS_SUFFIX) == 0)
            ok = merge(db, journal->tables[i].schema->name, (struct text){name.bytes, stem}, error);
    }
    return ok;
}
