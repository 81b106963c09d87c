#include "store/connector_file.h"

#include "store/flow_file.h"
#include "store/session.h"
#include "store/source_type.h"
#include "store/sql/script.h"
#include "store/stream_versions.h"

#include <stdlib.h>

static const char tables[] =
    "CREATE TABLE IF NOT EXISTS " CONNECTOR_DEFINITIONS " (id INTEGER PRIMARY KEY, kind TEXT NOT NULL,"
    " name TEXT NOT NULL COLLATE NOCASE, generation INTEGER NOT NULL, paused INTEGER NOT NULL, text TEXT NOT NULL);"
    "CREATE TABLE IF NOT EXISTS weir_connector_states (connector INTEGER, key BLOB, value BLOB NOT NULL,"
    " PRIMARY KEY (connector, key)) WITHOUT ROWID;";

bool connector_file_create(struct db *db, struct error *error)
{
    return db_exec(db, error, "%s", tables);
}

struct connector_definition *connector_definition_retain(struct connector_definition *definition)
{
    atomic_fetch_add(&definition->references, 1);
    return definition;
}

void connector_definition_release(struct connector_definition *definition)
{
    if (definition == NULL || atomic_fetch_sub(&definition->references, 1) > 1)
        return;
    arena_free(&definition->arena);
    free(definition);
}

struct connector_definition *connector_definition_read(struct text sql, struct error *error)
{
    struct connector_definition *definition = calloc(1, sizeof *definition);

    if (definition == NULL) {
        error_no_memory(error);
        return NULL;
    }
    atomic_init(&definition->references, 1);
    definition->arena.sparing = true;
    if (((definition->full_text = arena_copy(&definition->arena, sql)) != NULL || error_no_memory(error)) &&
        connector_spec_read(&definition->written, sql, &definition->arena, error))
        return definition;
    connector_definition_release(definition);
    return NULL;
}

bool connector_definition_complete(struct connector_definition *definition, const struct catalog *catalog,
                                   struct error *error)
{
    const struct connector_spec *written = &definition->written;
    struct arena *arena = &definition->arena;
    const struct connector_definition *type =
        written->source_type ? catalog_find_connector(catalog, CONNECTOR_SOURCE_TYPE, text_of(written->source_type))
                             : NULL;
    struct buffer text = {0};

    if (written->source_type != NULL && type == NULL)
        return error_set(error, ERROR_NOT_FOUND, "no such source type: %s", written->source_type);
    uint64_t secret = definition->secret_arguments = type ? source_type_secret_parameters(&type->spec) : 0;
    definition->spec = type ? source_type_apply(&type->spec, written, secret, arena) : *written;
    definition->masked = secret_mask_spec(written, secret, arena);
    if (arena->failed)
        return error_no_memory(error);
    struct connector_spec shown =
        type ? source_type_apply(&type->spec, &definition->masked, secret, arena) : definition->masked;
    for (uint32_t i = 0; i < shown.address_count; i++)
        definition->shown_addresses[i] = type ? secret_mask_address(shown.addresses[i], arena) : shown.addresses[i];
    if (!arena->failed)
        secrets_collect(&definition->secrets, &definition->spec, secret, arena);
    buffer_append_string(&text, "CREATE ");
    connector_spec_write(&definition->masked, &text);
    definition->text = buffer_keep(&text, arena);
    return !arena->failed || error_no_memory(error);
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

static bool share_tables(struct catalog *catalog, const struct catalog *previous)
{
    bool ok = ARRAY_RESERVE(catalog->tables, catalog->capacity, previous->count);

    for (size_t i = 0; ok && i < previous->count; i++) {
        struct table *table = catalog->tables[catalog->count++] = table_retain(previous->tables[i]);
        ok = hash_add(&catalog->by_name, table_hash_name(text_of(table->name)), table);
    }
    return ok;
}

struct catalog *connector_file_reload(struct db *db, const struct catalog *previous, struct error *error)
{
    struct catalog *catalog = calloc(1, sizeof *catalog);

    if (catalog != NULL)
        atomic_init(&catalog->references, 1);
    if (((catalog != NULL && share_tables(catalog, previous)) || error_no_memory(error)) &&
        stream_versions_list(db, catalog, error) && flow_file_list(db, catalog, error) &&
        connector_file_list(db, catalog, previous, error))
        return catalog;
    catalog_release(catalog);
    return NULL;
}

static bool save_entry(struct db *db, int64_t id, struct text key, struct text value, struct error *error)
{
    static const char put[] =
        "INSERT INTO main.weir_connector_states VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET value = ?3";
    static const char delete[] = "DELETE FROM main.weir_connector_states WHERE connector = ?1 AND key = ?2";

    return value.bytes == NULL ? DB_RUN(db, delete, error, value_integer(id), value_blob(key))
                               : DB_RUN(db, put, error, value_integer(id), value_blob(key), value_blob(value));
}

bool connector_file_save_state(struct db *db, int64_t id, const struct batch *entries, struct error *error)
{
    bool ok = !entries->failed || error_no_memory(error);

    for (uint32_t row = 0; ok && row < entries->row_count; row++) {
        struct value value = batch_get(entries, row, 1);
        ok = save_entry(db, id, value_bytes(batch_get(entries, row, 0)),
                        value.kind == VALUE_NULL ? (struct text){0} : value_bytes(value_blob(value_bytes(value))),
                        error);
    }
    return ok;
}

bool connector_read_state(struct snapshot *snapshot, int64_t id, connector_entry_fn *take, void *context,
                          struct error *error)
{
    static const char sql[] = "SELECT key, value FROM main.weir_connector_states WHERE connector = ?1 ORDER BY key";
    struct db *db = snapshot_db(snapshot);

    db->guarded = false; /* a snapshot is guarded, and the table is private */
    bool ok = db_read_entries(db, DB_BOUND(db, sql, error, value_integer(id)), take, context, error);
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
    return save_entry(session->db, id, key, value, error);
}

bool connector_session_clear(struct session *session, int64_t id, struct error *error)
{
    return db_exec(session->db, error, "DELETE FROM main.weir_connector_states WHERE connector = %lld", (long long)id);
}
