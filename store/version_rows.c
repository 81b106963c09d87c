#include "store/version_rows.h"

#include "base/bounds.h"
#include "protocol/formats/json_reader.h"
#include "store/conform.h"
#include "store/stream_definition.h"

/* Where a field of the records goes. */
struct route {
    int column;                      /* of the stream, or -1 */
    const struct field_group *group; /* unless NULL, it holds the values of that group */
};

struct adapter {
    const struct stream_definition *version;
    const struct table *stream;
    struct route *routes;
    int *columns;         /* for each field of the version */
    struct value *values; /* of one row of the stream */
    struct json_reader readers[FIELD_GROUP_COUNT];
};

static uint32_t group_start(const struct stream_definition *version, size_t group)
{
    return group == 0 ? 0 : version->group_ends[group - 1];
}

/* The index of the group's field that has this name without its prefix, or -1. */
static int find_in_group(const struct stream_definition *version, size_t group, struct text name)
{
    for (uint32_t i = group_start(version, group); i < version->group_ends[group]; i++) {
        if (text_is(name, version->fields[i].name + strlen(field_groups[group].prefix)))
            return (int)i;
    }
    return -1;
}

static struct route find_route(const struct adapter *adapter, const struct table *target, struct text name)
{
    int offered = table_find_column(target, name);

    if (offered < 0 || (uint32_t)offered < adapter->version->field_count)
        return (struct route){offered < 0 ? -1 : adapter->columns[offered], NULL};
    if ((uint32_t)offered == target->time_column)
        return (struct route){(int)adapter->stream->time_column, NULL};
    for (size_t group = 0; group < FIELD_GROUP_COUNT; group++) {
        int field = find_in_group(adapter->version, group, name);
        if (field >= 0)
            return (struct route){adapter->columns[field], NULL};
        if (text_is(name, field_groups[group].member))
            return (struct route){-1, &field_groups[group]};
    }
    return (struct route){-1, NULL};
}

static bool place(const struct adapter *adapter, int column, struct value value, struct error *error)
{
    if (column < 0 || value.kind == VALUE_ABSENT)
        return true;
    if (adapter->values[column].kind != VALUE_ABSENT)
        return error_set(error, ERROR_INVALID, "the row gives \"%s\" twice", adapter->stream->columns[column].name);
    adapter->values[column] = value;
    return true;
}

static struct value value_of_item(const struct json_item *item, enum type type)
{
    if (item->kind == JSON_NULL)
        return value_null();
    if (item->kind == JSON_BOOL && type != TYPE_TEXT && type != TYPE_JSON)
        return value_integer(item->text.bytes[0] == 't');
    return value_text(item->text);
}

static bool place_group(struct adapter *adapter, size_t group, struct value given, struct error *error)
{
    const struct stream_definition *version = adapter->version;
    struct json_reader *reader = &adapter->readers[group];
    uint32_t first = group_start(version, group), count = version->group_ends[group] - first;

    reader->listed_depth = 1;
    reader->max_items = MAX_COLUMNS + 2;
    if (given.kind != VALUE_TEXT || json_read(reader, value_bytes(given), error) != JSON_OK ||
        reader->items->kind < JSON_ARRAY)
        return error_set(error, ERROR_INVALID, "it must be an array or an object");
    bool by_name = reader->items->kind == JSON_OBJECT;
    if (!by_name && reader->item_count - 1 != count)
        return error_set(error, ERROR_INVALID, "it has %zu values, and %s:%s defines %u", reader->item_count - 1,
                         version->name, version->version, count);
    for (size_t i = 1; i < reader->item_count; i++) {
        const struct json_item *item = &reader->items[i];
        int field = by_name ? find_in_group(version, group, item->key) : (int)(first + i - 1);
        if (field < 0)
            return error_set(error, ERROR_INVALID, "%s:%s defines no \"%.*s\" there", version->name, version->version,
                             TEXT_SHOWN(item->key));
        if (!place(adapter, adapter->columns[field], value_of_item(item, version->fields[field].type), error))
            return false;
    }
    return true;
}

static bool place_row(struct adapter *adapter, const struct batch *rows, uint32_t row, struct error *error)
{
    for (uint32_t column = 0; column < adapter->stream->column_count; column++)
        adapter->values[column] = value_absent();
    for (uint32_t i = 0; i < rows->column_count; i++) {
        const struct route *route = &adapter->routes[i];
        struct value value = batch_get(rows, row, i);
        if (route->group == NULL && !place(adapter, route->column, value, error))
            return false;
        if (route->group != NULL && !value_is_missing(value) &&
            !place_group(adapter, (size_t)(route->group - field_groups), value, error))
            return error_context(error, "%s", route->group->member);
    }
    return true;
}

static struct batch *adapt_rows(struct adapter *adapter, struct ingest *ingest, uint32_t width)
{
    const struct batch *given = ingest->records.rows;
    int version_column = table_find_column(adapter->stream, text_of(VERSION_COLUMN));
    struct batch *rows = batch_new(width);
    struct error error;

    for (uint32_t row = 0; rows != NULL && given != NULL && row < given->row_count; row++) {
        if (!place_row(adapter, given, row, &error)) {
            conform_reject(ingest, row, error.message);
            continue;
        }
        if (version_column >= 0)
            adapter->values[version_column] = value_text(text_of(adapter->version->version));
        for (uint32_t i = 0; i < width; i++)
            batch_put(rows, i < adapter->stream->column_count ? adapter->values[i] : value_absent());
        batch_end_row(rows, given->ids[row], 1);
    }
    ingest->records.arena.failed |= rows == NULL || rows->failed;
    for (size_t group = 0; group < FIELD_GROUP_COUNT; group++) {
        ingest->records.arena.failed |= adapter->readers[group].arena.failed;
        json_reader_free(&adapter->readers[group]);
    }
    return rows;
}

/* The new fields are the stream's columns, and then those that the version lacks. So these are reported as ignored,
 * even if another version has them. */
static uint32_t plan_fields(const struct adapter *adapter, const struct table *target, struct records *records,
                            struct field *fields)
{
    const struct table *stream = adapter->stream;
    uint32_t count = 0;

    for (uint32_t i = 0; i < adapter->version->field_count; i++)
        adapter->columns[i] = table_find_column(stream, text_of(adapter->version->fields[i].name));
    for (; count < stream->column_count; count++)
        fields[count] = (struct field){arena_copy(&records->arena, text_of(stream->fields[count].name)),
                                       stream->fields[count].type};
    for (uint32_t i = 0; i < records->field_count; i++) {
        adapter->routes[i] = find_route(adapter, target, text_of(records->fields[i].name));
        if (adapter->routes[i].column < 0 && adapter->routes[i].group == NULL)
            fields[count++] = (struct field){records->fields[i].name, TYPE_ANY};
    }
    return count;
}

void version_rows_adapt(struct ingest *ingest, const struct catalog *catalog)
{
    const struct table *target = ingest->into ? catalog_find_target(catalog, text_of(ingest->into)) : NULL;
    struct records *records = &ingest->records;

    if (target == NULL || target->version == NULL)
        return;
    const struct table *stream = catalog_find(catalog, text_of(target->version->stream));
    struct adapter adapter = {target->version, stream, ARENA_NEW(&records->arena, struct route, records->field_count),
                              ARENA_NEW(&records->arena, int, target->version->field_count),
                              .values = ARENA_NEW(&records->arena, struct value, stream->column_count)};
    struct field *fields = ARENA_NEW(&records->arena, struct field, stream->column_count + records->field_count);
    uint32_t field_count = records->arena.failed ? 0 : plan_fields(&adapter, target, records, fields);
    struct batch *rows = records->arena.failed ? NULL : adapt_rows(&adapter, ingest, field_count);

    ingest->into = arena_copy(&records->arena, text_of(stream->name));
    batch_release(records->rows);
    records->rows = rows;
    records->fields = fields;
    records->field_count = field_count;
    if (records->arena.failed)
        ingest->into = NULL; /* which fails for want of memory, and stores nothing */
}
