#include "store/connector_file.h"

#include "store/entries.h"
#include "store/session.h"
#include "store/sql/script.h"

static const char tables[] =
    "CREATE TABLE IF NOT EXISTS " CONNECTOR_DEFINITIONS " (id INTEGER PRIMARY KEY, kind TEXT NOT NULL,"
    " name TEXT NOT NULL COLLATE NOCASE, generation INTEGER NOT NULL, paused INTEGER NOT NULL, text TEXT NOT NULL);"
    "CREATE TABLE IF NOT EXISTS weir_connector_states (connector INTEGER, key BLOB, value BLOB NOT NULL,"
    " PRIMARY KEY (connector, key)) WITHOUT ROWID;";

static const struct entries_sql states = {
    .put = "INSERT INTO main.weir_connector_states VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET value = ?3",
    .delete = "DELETE FROM main.weir_connector_states WHERE connector = ?1 AND key = ?2",
};

bool connector_file_create(struct db *db, struct error *error)
{
    return db_exec(db, error, "%s", tables);
}

/* `select` is on a row of: name, generation, text, id, paused. NULL on failure. */
static struct connector_definition *load(struct db *db, sqlite3_stmt *select, const struct catalog *catalog,
                                         const struct catalog *previous, struct error *error)
{
    const char *name = db_column_string(select, 0), *text = db_column_string(select, 2);
    uint64_t generation = (uint64_t)sqlite3_column_int64(select, 1);
    struct connector_definition *definition = previous ? catalog_find_generation(previous, name, generation) : NULL;

    if (!db_columns_read(db, error))
        return NULL;
    if (definition != NULL && strcmp(definition->full_text, text) == 0)
        return connector_definition_retain(definition);
    definition = connector_definition_read(text_of(text), error);
    if (definition != NULL && connector_definition_complete(definition, catalog, error)) {
        definition->generation = generation;
        definition->id = sqlite3_column_int64(select, 3);
        definition->paused = sqlite3_column_int(select, 4) != 0;
        return definition;
    }
    error_context(error, "the definition of \"%s\"", name);
    connector_definition_release(definition);
    return NULL;
}

static bool add(struct catalog *catalog, struct connector_definition *definition, struct error *error)
{
    if (definition == NULL)
        return false;
    if (!ARRAY_RESERVE(catalog->connectors, catalog->connector_capacity, catalog->connector_count + 1)) {
        connector_definition_release(definition);
        return error_no_memory(error);
    }
    catalog->connectors[catalog->connector_count++] = definition;
    return hash_add(&catalog->connectors_by_name, table_hash_name(text_of(definition->spec.name)), definition) ||
           error_no_memory(error);
}

bool connector_file_list(struct db *db, struct catalog *catalog, const struct catalog *previous, struct error *error)
{
    static const char sql[] =
        "SELECT name, generation, text, id, paused FROM main." CONNECTOR_DEFINITIONS " ORDER BY kind DESC, name";
    bool guarded = db->guarded; /* weir_streams loads a catalog inside a user's statement */
    bool ok = true;

    db->guarded = false;
    sqlite3_stmt *select = db_cached(db, sql, error);
    while (db_next(db, select, &ok, error))
        ok = add(catalog, load(db, select, catalog, previous, error), error);
    db->guarded = guarded;
    return ok;
}

bool connector_file_save_state(struct db *db, int64_t id, const struct batch *entries, struct error *error)
{
    return entries_write(db, &states, id, entries, error);
}

bool connector_read_state(struct snapshot *snapshot, int64_t id, connector_entry_fn *take, void *context,
                          struct error *error)
{
    static const char sql[] = "SELECT key, value FROM main.weir_connector_states WHERE connector = ?1 ORDER BY key";
    struct db *db = snapshot_db(snapshot);

    db->guarded = false; /* a snapshot is guarded, and the table is private */
    bool ok = entries_read(db, DB_BOUND(db, sql, error, value_integer(id)), take, context, error);
    db->guarded = true;
    return ok;
}

bool connector_session_get(struct session *session, int64_t id, struct text key, struct arena *arena,
                           struct text *value, struct error *error)
{
    static const char sql[] = "SELECT value FROM main.weir_connector_states WHERE connector = ?1 AND key = ?2";
    sqlite3_stmt *select = DB_BOUND(session->db, sql, error, value_integer(id), value_blob(key));
    bool ok = true;

    *value = (struct text){0};
    while (db_next(session->db, select, &ok, error)) {
        struct value stored = db_column(select, 0);
        *value = (struct text){value_has_bytes(stored) ? arena_copy(arena, value_bytes(stored)) : NULL, stored.size};
        ok = value->bytes != NULL || error_no_memory(error);
    }
    return ok;
}

bool connector_session_put(struct session *session, int64_t id, struct text key, struct text value, struct error *error)
{
    return entries_write_one(session->db, &states, id, key, value.bytes ? value_blob(value) : value_null(), error);
}

bool connector_session_clear(struct session *session, int64_t id, struct error *error)
{
    return db_exec(session->db, error, "DELETE FROM main.weir_connector_states WHERE connector = %lld", (long long)id);
}
