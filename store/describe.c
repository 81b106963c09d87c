#include "store/describe.h"

#include "base/bounds.h"
#include "store/execution.h"
#include "store/file.h"
#include "store/guard.h"
#include "store/internal.h"

#include <stdio.h>
#include <stdlib.h>

#define MAX_PREPARE_BYTES (16 * MIB) /* some tens of milliseconds, on the loop */
#define UNREPEATABLE_FUNCTIONS "random randomblob changes total_changes last_insert_rowid"

struct observation {
    const struct catalog *catalog;
    struct description *description;
    bool failed;
};

static void depend_on(struct observation *observation, struct text name)
{
    struct description *description = observation->description;
    struct table *table = catalog_find(observation->catalog, name);

    for (size_t i = 0; i < description->table_count; i++) {
        if (description->tables[i] == table)
            return;
    }
    if (table == NULL) {
        /* Any other name outside the catalog is a CTE, or a function of its arguments alone. */
        description->opaque =
            description->opaque || guard_is_builtin_table(name) || text_starts_with(name, RESERVED_PREFIX);
        return;
    }
    if (ARRAY_RESERVE(description->tables, description->table_capacity, description->table_count + 1))
        description->tables[description->table_count++] = table_retain(table);
    else
        observation->failed = true;
    description->opaque = description->opaque || table->kind == TABLE_OPAQUE;
}

static void observe(void *context, int action, const char *first, const char *second, const char *view)
{
    struct observation *observation = context;
    struct description *description = observation->description;

    if (view != NULL)
        depend_on(observation, text_of(view));
    if (action == SQLITE_READ)
        depend_on(observation, text_of(first));
    if (action == SQLITE_FUNCTION && text_in(text_of(second), UNREPEATABLE_FUNCTIONS))
        snprintf(description->unrepeatable, sizeof description->unrepeatable, "%s", second);
}

/* SQLite does not report a table whose only columns read are those of a USING or NATURAL join. */
static void add_joined(struct observation *observation, struct span span, struct arena *arena)
{
    if (span_search(span, "USING NATURAL") == NULL)
        return;
    for (const struct token *token = span.first; token < span.end; token++) {
        if ((token_is_name(token) || token->kind == TOKEN_STRING) && token_in(token - 1, "FROM JOIN , ( ."))
            depend_on(observation, token_unquote(token, arena));
    }
}

static bool add_all_joined(struct observation *observation, const struct script *script, struct error *error)
{
    const struct description *description = observation->description;
    struct arena arena = {0};
    struct span span;
    bool ok = true;

    add_joined(observation, script->statements[0].span, &arena);
    for (size_t i = 0; ok && i < description->table_count; i++) {
        const struct table *view = description->tables[i];
        if (view->kind == TABLE_VIEW && (ok = tokens_scan(text_of(view->sql), &arena, &span, error) != NULL))
            add_joined(observation, span, &arena);
    }
    ok = ok && ((!observation->failed && !arena.failed) || error_no_memory(error));
    arena_free(&arena);
    return ok;
}

static enum column_origin origin_of(const struct catalog *catalog, const char *table_name, const char *column_name)
{
    const struct table *table = table_name && column_name ? catalog_find(catalog, text_of(table_name)) : NULL;

    if (table == NULL)
        return ORIGIN_EXPRESSION;
    int column = table_find_column(table, text_of(column_name));
    return column < 0 || table_in_key(table, (uint32_t)column) ? ORIGIN_KEY : ORIGIN_COLUMN; /* below 0: the rowid */
}

static bool read_origins(const struct observation *observation, sqlite3_stmt *statement, struct error *error)
{
    struct description *description = observation->description;

    description->origins = ARENA_NEW(&description->result.arena, enum column_origin, description->result.column_count);
    if (description->origins == NULL)
        return error_no_memory(error);
    for (int i = 0; i < (int)description->result.column_count; i++) {
        description->origins[i] = origin_of(observation->catalog, sqlite3_column_table_name(statement, i),
                                            sqlite3_column_origin_name(statement, i));
    }
    return true;
}

/* Inside a transaction. */
static bool describe(struct db *db, const struct catalog *catalog, const struct script *script,
                     struct description *description, struct error *error)
{
    struct observation observation = {catalog, description, false};
    struct execution execution = {.db = db,
                                  .catalog = catalog,
                                  .script = script,
                                  .max_prepare_bytes = MAX_PREPARE_BYTES,
                                  .result = &description->result};
    struct rewrite rewrite;
    bool ok = execution_rewrite(&execution, &script->statements[0], &rewrite, error);

    /* The first time, SQLite connects the virtual tables, and what it reads for that is not the query's. */
    for (int pass = 0; ok && pass < 2; pass++) {
        db->observe = pass == 1 ? observe : NULL;
        db->observer = &observation;
        guard_enter(db, NULL);
        sqlite3_stmt *statement = execution_prepare(&execution, &rewrite, error);
        ok = statement != NULL && (pass == 0 || read_origins(&observation, statement, error));
        sqlite3_finalize(statement);
        guard_leave(db);
        db->observe = NULL;
    }
    description->opaque = description->opaque || db->utf16; /* only the file can sort and evaluate its text */
    rewrite_free(&rewrite);
    return ok && add_all_joined(&observation, script, error);
}

bool store_describe(struct store *store, const struct script *script, struct description *description,
                    struct error *error)
{
    pthread_mutex_lock(&store->replica.describer_mutex);
    if (store->replica.disconnected)
        error_fill(error, ERROR_UNAVAILABLE, "the data file is not open");
    else if (store->describer == NULL)
        store->describer = readers_take(store->readers, error);
    bool ok = store->describer != NULL && file_begin_read(store->describer, &description->result.seq, error) &&
              describe(store->describer, store->catalog, script, description, error);
    if (store->describer != NULL)
        db_roll_back(store->describer);
    pthread_mutex_unlock(&store->replica.describer_mutex);
    return ok;
}

bool session_describe(struct session *session, const struct script *script, struct description *description,
                      struct error *error)
{
    return describe(session->db, session->catalog, script, description, error);
}

bool session_select(struct session *session, const struct script *script, size_t max_bytes, struct result *result,
                    struct error *error)
{
    struct execution execution = {.db = session->db,
                                  .catalog = session->catalog,
                                  .script = script,
                                  .parameters = script_bind(script, NULL, NULL, error),
                                  .deadline = session->deadline,
                                  .max_result_bytes = max_bytes,
                                  .max_prepare_bytes = MAX_PREPARE_BYTES,
                                  .result = result};
    bool ok = execution.parameters != NULL && execution_read(&execution, &script->statements[0], error);

    batch_release((struct batch *)execution.parameters);
    return ok;
}

void description_free(struct description *description)
{
    for (size_t i = 0; i < description->table_count; i++)
        table_release(description->tables[i]);
    free(description->tables);
    result_free(&description->result);
    *description = (struct description){0};
}
