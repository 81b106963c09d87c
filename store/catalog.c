#include "store/catalog.h"

#include "store/connector_file.h"
#include "store/flow_file.h"
#include "store/stream_definition.h"
#include "store/stream_versions.h"
#include "store/table_load.h"

#include <stdlib.h>

static const char listing[] =
    "WITH objects AS MATERIALIZED (SELECT 'main' AS home, * FROM main.sqlite_schema UNION ALL"
    "    SELECT '" TRANSIENT_SCHEMA "', * FROM " TRANSIENT_SCHEMA ".sqlite_schema WHERE tbl_name NOT GLOB 'sqlite_*'),"
    "  parts AS MATERIALIZED (SELECT lower(tbl_name) AS owner, max(type = 'trigger') AS triggered,"
    "    group_concat(iif(type = 'index', sql, NULL), char(10) || ';') AS index_sql"
    "    FROM objects WHERE type IN ('index', 'trigger') GROUP BY 1),"
    "  parents AS MATERIALIZED (SELECT DISTINCT lower(k.\"table\") AS parent"
    "    FROM objects AS s, pragma_foreign_key_list(s.name, s.home) AS k"
    "    WHERE s.type = 'table' AND s.sql LIKE '%references%'),"
    "  listed AS MATERIALIZED (SELECT * FROM pragma_table_list)"
    " SELECT s.name, listed.type, s.sql, index_sql, options, wr, strict, triggered, parent IS NOT NULL,"
    "    json_array(listed.type, s.sql, index_sql, options, triggered, parent, home), home <> 'main'"
    "  FROM objects AS s JOIN listed ON listed.name = s.name AND listed.schema = home"
    "    LEFT JOIN parts ON owner = lower(s.name) LEFT JOIN parents ON parent = lower(s.name)"
    "    LEFT JOIN main.weir_stream_definitions AS d ON d.name = s.name"
    "  WHERE s.type IN ('table', 'view') ORDER BY s.name";

static bool has_name(const void *table, const void *name)
{
    return text_is(*(const struct text *)name, ((const struct table *)table)->name);
}

struct table *catalog_find(const struct catalog *catalog, struct text name)
{
    return hash_find(&catalog->by_name, table_hash_name(name), has_name, &name);
}

struct table *catalog_find_target(const struct catalog *catalog, struct text name)
{
    struct table *table = catalog_find(catalog, name);

    return table ? table : hash_find(&catalog->versions_by_name, table_hash_name(name), has_name, &name);
}

const struct table *catalog_find_newest_version(const struct catalog *catalog, struct text name)
{
    for (size_t i = catalog->version_count; i-- > 0;) {
        const struct stream_definition *version = catalog->versions[i]->version;
        if (text_is(name, version->name) || text_is(name, version->stream))
            return catalog->versions[i];
    }
    return NULL;
}

const struct flow_definition *catalog_find_flow(const struct catalog *catalog, struct text name)
{
    for (size_t i = 0; i < catalog->flow_count; i++) {
        if (text_is(name, catalog->flows[i].name))
            return &catalog->flows[i];
    }
    return NULL;
}

struct connector_key {
    enum connector_kind kind;
    struct text name;
};

static bool has_key(const void *item, const void *wanted)
{
    const struct connector_definition *connector = item;
    const struct connector_key *key = wanted;

    return connector->spec.kind == key->kind && text_is(key->name, connector->spec.name);
}

struct connector_definition *catalog_find_connector(const struct catalog *catalog, enum connector_kind kind,
                                                    struct text name)
{
    return hash_find(&catalog->connectors_by_name, table_hash_name(name), has_key, &(struct connector_key){kind, name});
}

static bool has_id(const void *connector, const void *id)
{
    return ((const struct connector_definition *)connector)->id == *(const int64_t *)id;
}

struct connector_definition *catalog_find_id(const struct catalog *catalog, const char *name, int64_t id)
{
    return hash_find(&catalog->connectors_by_name, table_hash_name(text_of(name)), has_id, &id);
}

static bool has_generation(const void *connector, const void *generation)
{
    return ((const struct connector_definition *)connector)->generation == *(const uint64_t *)generation;
}

struct connector_definition *catalog_find_generation(const struct catalog *catalog, const char *name,
                                                     uint64_t generation)
{
    return hash_find(&catalog->connectors_by_name, table_hash_name(text_of(name)), has_generation, &generation);
}

static int find_name(const char *const *names, uint32_t count, const char *name)
{
    for (uint32_t i = 0; i < count; i++) {
        if (text_is(text_of(name), names[i]))
            return (int)i;
    }
    return -1;
}

const struct flow_definition *catalog_find_reader(const struct catalog *catalog, const char *stream)
{
    for (size_t i = 0; i < catalog->flow_count; i++) {
        if (find_name(catalog->flows[i].inputs, catalog->flows[i].input_count, stream) >= 0)
            return &catalog->flows[i];
    }
    return NULL;
}

bool flow_uses_table(const struct flow_definition *flow, const char *name)
{
    return find_name(flow->inputs, flow->input_count, name) >= 0 || flow_find_target(flow, name) >= 0;
}

int flow_find_target(const struct flow_definition *flow, const char *name)
{
    return find_name(flow->targets, flow->target_count, name);
}

bool flow_calls_model(const struct flow_definition *flow, const char *model)
{
    return find_name(flow->models, flow->model_count, model) >= 0;
}

static struct table *load_listed(struct db *db, sqlite3_stmt *list, const struct catalog *previous, struct error *error)
{
    struct table_entry entry = {
        .name = db_column_string(list, 0),
        .type = db_column_string(list, 1),
        .sql = db_column_string(list, 2),
        .index_sql = db_column_string(list, 3),
        .options_json = db_column_string(list, 4),
        .without_rowid = sqlite3_column_int(list, 5) != 0,
        .strict = sqlite3_column_int(list, 6) != 0,
        .triggered = sqlite3_column_int(list, 7) != 0,
        .referenced = sqlite3_column_int(list, 8) != 0,
        .signature = db_column_string(list, 9),
        .transient = sqlite3_column_int(list, 10) != 0,
    };
    struct table *known = previous ? catalog_find(previous, text_of(entry.name)) : NULL;

    if (!db_columns_read(db, error))
        return NULL;
    /* A view's columns follow its tables, which its own text does not show. */
    if (known != NULL && known->kind != TABLE_VIEW && strcmp(known->signature, entry.signature) == 0)
        return table_retain(known);
    return table_load(db, &entry, error);
}

static bool add(struct catalog *catalog, struct table *table, struct error *error)
{
    if (table == NULL)
        return false;
    if (!ARRAY_RESERVE(catalog->tables, catalog->capacity, catalog->count + 1)) {
        table_release(table);
        return error_no_memory(error);
    }
    catalog->tables[catalog->count++] = table;
    if (catalog_find(catalog, text_of(table->name)) != NULL) /* in the other database */
        return error_set(error, ERROR_CONFLICT, "\"%s\" already exists", table->name);
    return hash_add(&catalog->by_name, table_hash_name(text_of(table->name)), table) || error_no_memory(error);
}

static bool list_tables(struct db *db, struct catalog *catalog, const struct catalog *previous, struct error *error)
{
    sqlite3_stmt *list = db_cached(db, listing, error);
    bool ok = true;

    while (db_next(db, list, &ok, error))
        ok = add(catalog, load_listed(db, list, previous, error), error);
    return ok;
}

static bool share_tables(struct catalog *catalog, const struct catalog *previous, struct error *error)
{
    bool ok = true;

    for (size_t i = 0; ok && i < previous->count; i++)
        ok = add(catalog, table_retain(previous->tables[i]), error);
    return ok;
}

static struct catalog *load(struct db *db, const struct catalog *previous, bool same_tables, struct error *error)
{
    struct catalog *catalog = calloc(1, sizeof *catalog);

    if (catalog == NULL) {
        error_no_memory(error);
        return NULL;
    }
    atomic_init(&catalog->references, 1);
    if ((same_tables ? share_tables(catalog, previous, error) : list_tables(db, catalog, previous, error)) &&
        stream_versions_list(db, catalog, error) && flow_file_list(db, catalog, error) &&
        connector_file_list(db, catalog, previous, error))
        return catalog;
    catalog_release(catalog);
    return NULL;
}

struct catalog *catalog_load(struct db *db, const struct catalog *previous, struct error *error)
{
    return load(db, previous, false, error);
}

struct catalog *catalog_load_same_tables(struct db *db, const struct catalog *previous, struct error *error)
{
    return load(db, previous, true, error);
}

struct catalog *catalog_retain(struct catalog *catalog)
{
    atomic_fetch_add(&catalog->references, 1);
    return catalog;
}

void catalog_release(struct catalog *catalog)
{
    if (catalog == NULL || atomic_fetch_sub(&catalog->references, 1) > 1)
        return;
    for (size_t i = 0; i < catalog->count; i++)
        table_release(catalog->tables[i]);
    free(catalog->tables);
    for (size_t i = 0; i < catalog->version_count; i++)
        table_release(catalog->versions[i]);
    free(catalog->versions);
    hash_free(&catalog->versions_by_name);
    hash_free(&catalog->by_name);
    for (size_t i = 0; i < catalog->connector_count; i++)
        connector_definition_release(catalog->connectors[i]);
    free((void *)catalog->connectors);
    hash_free(&catalog->connectors_by_name);
    arena_free(&catalog->arena);
    free(catalog);
}

void catalog_suggest(const struct catalog *catalog, struct error *error)
{
    bool of_table = text_starts_with(text_of(error->message), "no such table: ") ||
                    text_starts_with(text_of(error->message), "no such stream: ");
    const char *name = error->message + strlen(error->message);

    if (!of_table && !strstr(error->message, "no such column: ") && !strstr(error->message, "has no column named "))
        return;
    while (name[-1] != ' ' && name[-1] != '.')
        name--;
    struct suggestion suggestion = {.wanted = text_of(name)};
    for (size_t i = 0; i < catalog->count; i++) {
        const struct table *table = catalog->tables[i];
        if (of_table)
            suggestion_offer(&suggestion, table->name);
        for (uint32_t column = 0; !of_table && table->kind != TABLE_OPAQUE && column < table->column_count; column++)
            suggestion_offer(&suggestion, table->columns[column].name);
    }
    if (suggestion.best != NULL)
        error_fill_hint(error, "did you mean \"%s\"?", suggestion.best);
}
