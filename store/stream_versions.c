#include "store/stream_versions.h"

#include "base/fields.h"
#include "base/json.h"
#include "store/growth.h"
#include "store/stream_definition.h"

#include <stdlib.h>

#define MAX_STREAM_VERSIONS 10000 /* of all streams; each change of the schema reads them all */

bool stream_versions_create_table(struct db *db, struct error *error)
{
    return db_exec(db, error,
                   "CREATE TABLE IF NOT EXISTS weir_stream_versions (name TEXT NOT NULL COLLATE NOCASE,"
                   " version TEXT NOT NULL, stream TEXT NOT NULL COLLATE NOCASE, definition TEXT NOT NULL,"
                   " UNIQUE (name, version))");
}

static void offer_field(struct table *target, struct field field)
{
    if (fields_find(target->fields, target->column_count, text_of(field.name)) >= 0)
        return;
    target->columns[target->column_count] = (struct column){.name = field.name, .type = field.type};
    target->fields[target->column_count++] = field;
}

/* See version_rows.h for what a producer may send. */
static bool list_fields(struct table *target, const struct table *stream, struct error *error)
{
    const struct stream_definition *version = target->version;
    const char *time_name = arena_copy(&target->arena, text_of(stream->columns[stream->time_column].name));
    size_t most = 2 * (size_t)version->field_count + 1 + FIELD_GROUP_COUNT;

    target->fields = ARENA_NEW(&target->arena, struct field, most);
    target->columns = ARENA_NEW(&target->arena, struct column, most);
    if (target->arena.failed)
        return error_no_memory(error);
    for (uint32_t i = 0; i < version->field_count; i++)
        offer_field(target, version->fields[i]);
    offer_field(target, (struct field){time_name, TYPE_TIMESTAMP});
    target->time_column = (uint32_t)table_find_column(target, text_of(time_name));
    uint32_t value_count = target->column_count;
    for (uint32_t group = 0, i = 0; group < FIELD_GROUP_COUNT; group++) {
        for (size_t skip = strlen(field_groups[group].prefix); skip > 0 && i < version->group_ends[group]; i++)
            offer_field(target, (struct field){version->fields[i].name + skip, version->fields[i].type});
        offer_field(target, (struct field){field_groups[group].member, TYPE_JSON});
    }
    target->alias_count = target->column_count - value_count;
    return true;
}

static bool list_version(struct catalog *catalog, sqlite3_stmt *row, const struct table *stream, struct error *error)
{
    struct table *target = NULL;

    if (!ARRAY_RESERVE(catalog->versions, catalog->version_capacity, catalog->version_count + 1) ||
        (target = calloc(1, sizeof *target)) == NULL)
        return error_no_memory(error);
    atomic_init(&target->references, 1);
    catalog->versions[catalog->version_count++] = target;
    struct stream_definition *version = ARENA_NEW(&target->arena, struct stream_definition, 1);
    target->version = version;
    target->kind = TABLE_STREAM;
    if (version == NULL || (target->name = arena_copy(&target->arena, text_of(db_column_string(row, 1)))) == NULL)
        return error_no_memory(error);
    return stream_definition_read(version, text_of(db_column_string(row, 2)), &target->arena, error) &&
           list_fields(target, stream, error) &&
           (hash_add(&catalog->versions_by_name, table_hash_name(text_of(target->name)), target) ||
            error_no_memory(error));
}

bool stream_versions_list(struct db *db, struct catalog *catalog, struct error *error)
{
    static const char sql[] =
        "SELECT stream, name || ':' || version, definition FROM main.weir_stream_versions ORDER BY rowid";
    sqlite3_stmt *select = db_cached(db, sql, error);
    bool ok = true;

    while (db_next(db, select, &ok, error)) {
        const struct table *stream = catalog_find(catalog, text_of(db_column_string(select, 0)));
        ok = db_columns_read(db, error) &&
             (stream == NULL || stream->kind != TABLE_STREAM || list_version(catalog, select, stream, error));
    }
    return ok;
}

/* Sets *known if this very definition is there already. */
static bool check_versions(const struct catalog *catalog, const struct stream_definition *new, bool *known,
                           struct error *error)
{
    for (size_t i = 0; i < catalog->version_count; i++) {
        const struct stream_definition *old = catalog->versions[i]->version;
        if (!text_is(text_of(old->stream), new->stream))
            continue;
        if (!text_is(text_of(old->name), new->name))
            return error_set(error, ERROR_CONFLICT, "\"%s\" and \"%s\" would share the stream \"%s\"", new->name,
                             old->name, old->stream);
        if (strcmp(old->version, new->version) != 0)
            continue;
        if ((*known = strcmp(old->json, new->json) == 0))
            return true;
        error_set(error, ERROR_CONFLICT, "%s:%s is defined already, and a version never changes", old->name,
                  old->version);
        return error_hint(error, "give the new definition another version");
    }
    return catalog->version_count < MAX_STREAM_VERSIONS ||
           error_set(error, ERROR_LIMIT, "a server may have %d stream versions at most", MAX_STREAM_VERSIONS);
}

static bool check_types(const struct table *stream, const struct stream_definition *definition,
                        const struct records *columns, struct error *error)
{
    if (stream->kind != TABLE_STREAM)
        return error_set(error, ERROR_CONFLICT, "\"%s\" already exists, and is not a stream", stream->name);
    for (const struct field *field = columns->fields; field < columns->fields + columns->field_count; field++) {
        int column = table_find_column(stream, text_of(field->name));
        if (column < 0 || stream->columns[column].type == field->type)
            continue;
        error_set(error, ERROR_CONFLICT, "%s:%s would change the type of column \"%s\" from %s to %s", definition->name,
                  definition->version, field->name, type_name(stream->columns[column].type), type_name(field->type));
        return error_hint(error, "keep the type, or give the field another name");
    }
    return true;
}

/* A newer version's description replaces the stream's, and its meta is merged into the stream's. */
static bool set_options(struct session *session, const struct stream_definition *definition, struct error *error)
{
    return db_exec(session->db, error,
                   "UPDATE main.weir_stream_definitions SET options = json_patch(options, json_object("
                   "'description', coalesce(%Q, options ->> 'description'), 'meta', coalesce("
                   "json_patch(coalesce(options ->> 'meta', '{}'), %Q) || '', options ->> 'meta')))"
                   " WHERE name = %Q",
                   definition->description, definition->meta, definition->stream);
}

static bool shape_stream(struct session *session, const struct stream_definition *definition, struct records *columns,
                         struct error *error)
{
    struct table *stream = catalog_find(session->catalog, text_of(definition->stream));

    if ((columns->fields = ARENA_NEW(&columns->arena, struct field, definition->field_count + 1)) == NULL)
        return error_no_memory(error);
    memcpy(columns->fields, definition->fields, definition->field_count * sizeof *columns->fields);
    columns->fields[definition->field_count] = (struct field){VERSION_COLUMN, TYPE_TEXT};
    columns->field_count = definition->field_count + 1;
    if (stream != NULL)
        return check_types(stream, definition, columns, error) && growth_apply(session, stream, columns, error);
    return growth_create(session, definition->stream, columns, error) &&
           check_types(catalog_find(session->catalog, text_of(definition->stream)), definition, columns, error) &&
           db_exec(session->db, error,
                   "UPDATE main.weir_stream_definitions SET options = json_remove(options, '$.grow') WHERE name = %Q",
                   definition->stream);
}

bool stream_versions_define(struct session *session, struct text json, struct error *error)
{
    struct records columns = {0};
    struct stream_definition definition;
    bool known = false;

    bool ok =
        stream_definition_read(&definition, json, &columns.arena, error) &&
        table_check_name(text_of(definition.stream), error) &&
        check_versions(session->catalog, &definition, &known, error) &&
        (known || (shape_stream(session, &definition, &columns, error) && set_options(session, &definition, error) &&
                   db_exec(session->db, error, "INSERT INTO main.weir_stream_versions VALUES (%Q, %Q, %Q, %Q)",
                           definition.name, definition.version, definition.stream, definition.json) &&
                   session_refresh(session, error)));
    records_free(&columns);
    return ok;
}

bool stream_versions_check_unknown(const struct catalog *catalog, const char *name, struct error *error)
{
    const char *colon = strrchr(name, ':');
    const struct table *newest =
        catalog_find_newest_version(catalog, colon ? (struct text){name, (size_t)(colon - name)} : text_of(name));

    if (newest == NULL && (colon == NULL || !strchr(colon, '.') || !stream_definition_is_version(text_of(colon + 1))))
        return true;
    error_set(error, ERROR_NOT_FOUND, "no such stream version: %s", name);
    return newest ? error_hint(error, "name one that is defined, such as %s", newest->name)
                  : error_hint(error, "define it first, with PUT /v1/streams/NAME or CREATE STREAM FROM");
}
