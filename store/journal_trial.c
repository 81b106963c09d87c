/* A file from another program may have tables that need a function or a collation which Weir lacks. SQLite reads their
 * definitions, but would not run them on a follower. */
#include "store/journal_internal.h"

static bool is_sent_whole(const struct journal *journal, const struct journal_schema *schema, const char *table)
{
    const struct noted *noted = journal_find(journal, schema, table);

    return noted != NULL && noted->keys == NULL && !text_starts_with(text_of(table), "sqlite_");
}

/* Opens *trial when it first needs it. */
static bool try_objects(const struct journal *journal, const struct journal_schema *schema, const char *type,
                        struct db **trial, struct error *error)
{
    for (uint32_t row = 0; row < schema->changed->row_count; row++) {
        const char *table = journal_object(schema->changed, row, OBJECT_TABLE);
        const char *sql = journal_object(schema->changed, row, OBJECT_SQL);
        if (strcmp(journal_object(schema->changed, row, OBJECT_TYPE), type) != 0 || journal_is_virtual(sql) ||
            !is_sent_whole(journal, schema, table))
            continue;
        if (*trial == NULL && (*trial = db_open(NULL, DB_MEMORY, journal->session->db->clock, error)) == NULL)
            return false;
        if (!db_exec(*trial, error, "%s", sql))
            return error_context(error, "a cluster cannot copy \"%s\"", table);
    }
    return true;
}

bool journal_try_definitions(const struct journal *journal, const struct journal_schema *schema, struct error *error)
{
    struct db *trial = NULL;
    bool ok =
        try_objects(journal, schema, "table", &trial, error) && try_objects(journal, schema, "index", &trial, error);

    db_close(trial);
    return ok;
}
