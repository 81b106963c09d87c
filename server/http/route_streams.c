/* /v1/streams. JSON is a versioned definition, or has "columns" and "options". */
#include "base/bounds.h"
#include "base/json.h"
#include "protocol/formats/json_reader.h"
#include "server/http/resource.h"
#include "store/stream_definition.h"

#define MAX_FORM_ITEMS (10 * MAX_COLUMNS)
#define GROUP_MEMBERS "payloadData metaData correlationData"
/* What GET adds to either form. */
#define REPORTED_MEMBERS "stream time versions rows bytes rows_per_second dropped_rows oldest newest watermark"

/* Newer versions of SQLite take a subquery's JSON for text, unless json() says otherwise. */
#define STREAM_JSON                                                                                                    \
    "json_object('name', stream, 'stream', stream, 'columns', json((SELECT json_group_array(json_object('name',"       \
    " c.name, 'type', iif(c.type = '', 'ANY', replace(c.type, ' TEXT', '')))) FROM pragma_table_xinfo(stream) AS c))," \
    " 'time', time_column, 'options', json(options), 'description', description, 'meta', json(meta), 'versions',"      \
    " json((SELECT json_group_array(json(v.definition)) FROM weir_stream_versions AS v"                                \
    " WHERE v.stream = listed.stream)), 'rows', rows, 'bytes', bytes, 'rows_per_second', rows_per_second,"             \
    " 'dropped_rows', dropped_rows, 'oldest', oldest, 'newest', newest, 'watermark', watermark)"

static const char json[] = "json(iif(definition IS NULL, " STREAM_JSON ", json_patch(json_remove(" STREAM_JSON
                           ", '$.description', '$.meta'), definition)))";
static const char by_stream[] = "(SELECT name AS stream, NULL AS definition, * FROM weir_streams) AS listed";
/* Of those that have one name, the stream itself comes first, and then the newest version. */
static const char by_any_name[] =
    "(SELECT names.*, s.* FROM (SELECT name, name AS stream, NULL AS definition, 0 AS rank FROM weir_stream_definitions"
    " UNION ALL SELECT name || iif(n, ':' || version, ''), stream, definition, 1.0 / v.rowid"
    " FROM weir_stream_versions AS v, (SELECT 0 AS n UNION SELECT 1)) AS names"
    " JOIN weir_streams AS s ON s.name = names.stream COLLATE NOCASE ORDER BY rank LIMIT -1) AS listed";

static void append_member(struct buffer *out, struct text key, struct text value, bool is_string)
{
    buffer_append_byte(out, out->size > 0 ? ',' : '{');
    json_append_string(out, key);
    buffer_append_byte(out, ':');
    if (is_string)
        json_append_string(out, value);
    else
        buffer_append(out, value.bytes, value.size);
}

/* The path gives the name, and may give the version. */
static bool read_version(const struct json_reader *reader, struct text name, struct buffer *sql, struct error *error)
{
    const char *colon = memchr(name.bytes, ':', name.size);
    struct text version = colon ? (struct text){colon + 1, name.size - (size_t)(colon + 1 - name.bytes)} : text_of("");
    const struct json_item *given_name = json_member(reader, reader->items, "name");
    const struct json_item *given_version = json_member(reader, reader->items, "version");
    struct buffer definition = {0};

    name.size -= colon ? version.size + 1 : 0;
    if ((given_name != NULL && !form_check_name("stream", name, given_name->text, error)) ||
        (given_version != NULL && colon != NULL && !form_check_name("version", version, given_version->text, error)))
        return false;
    if (given_name == NULL)
        append_member(&definition, text_of("name"), name, true);
    if (given_version == NULL && colon != NULL)
        append_member(&definition, text_of("version"), version, true);
    bool was_reported = json_member(reader, reader->items, "versions") != NULL;
    JSON_EACH_PART(member, reader, reader->items) {
        if (!was_reported || !text_in(member->key, "columns options " REPORTED_MEMBERS))
            append_member(&definition, member->key, member->text, member->kind == JSON_STRING);
    }
    buffer_append_byte(&definition, '}');
    buffer_append_string(sql, "CREATE STREAM FROM ");
    buffer_append_quoted(sql, buffer_text(&definition), '\'');
    sql->failed = sql->failed || definition.failed;
    buffer_free(&definition);
    return true;
}

static bool append_columns(const struct json_reader *reader, const struct json_item *columns, struct buffer *sql,
                           struct error *error)
{
    if (columns == NULL || columns->kind != JSON_ARRAY || json_item_after(reader, columns) == columns + 1)
        return error_set(error, ERROR_INVALID, "a stream needs \"columns\" or \"payloadData\": a list of its fields");
    JSON_EACH_PART(column, reader, columns) {
        const struct json_item *name = json_member(reader, column, "name");
        const struct json_item *given = json_member(reader, column, "type");
        enum type type = TYPE_ANY;
        if (name == NULL || given == NULL || json_item_after(reader, column) != column + 3 ||
            !(type_parse(given->text, &type) || text_is(given->text, "ANY")))
            return error_set(error, ERROR_INVALID,
                             "a column is a \"name\" and a \"type\" that streams have; check %.*s",
                             TEXT_SHOWN(column->text));
        buffer_append_string(sql, column == columns + 1 ? " (" : ", ");
        buffer_append_quoted(sql, name->text, '"');
        buffer_printf(sql, " %s", type_name(type));
    }
    buffer_append_byte(sql, ')');
    return true;
}

static bool append_option(const struct json_item *option, bool *any, struct buffer *sql, struct error *error)
{
    if (option->kind == JSON_NULL)
        return true;
    for (size_t i = 0; i < option->key.size; i++) {
        char c = text_lower(option->key.bytes[i]);
        if (c != '_' && (c < 'a' || c > 'z'))
            return error_set(error, ERROR_INVALID, "streams have no option \"%.*s\"", TEXT_SHOWN(option->key));
    }
    buffer_printf(sql, "%s%.*s = ", *any ? ", " : " WITH (", (int)option->key.size, option->key.bytes);
    buffer_append_quoted(sql, option->text, '\'');
    *any = true;
    return true;
}

static bool read_columns(const struct json_reader *reader, struct text name, struct buffer *sql, struct error *error)
{
    bool any = false;

    form_append_opening(sql, "CREATE OR REPLACE", "stream", "", name);
    bool ok = append_columns(reader, json_member(reader, reader->items, "columns"), sql, error);
    JSON_EACH_PART(member, reader, reader->items) {
        if (text_is(member->key, "name")) {
            ok = ok && form_check_name("stream", name, member->text, error);
        } else if (text_in(member->key, "description meta time")) {
            ok = ok && append_option(member, &any, sql, error);
        } else if (text_is(member->key, "options") && member->kind == JSON_OBJECT) {
            JSON_EACH_PART(option, reader, member)
                ok = ok && append_option(option, &any, sql, error);
        } else if (ok && !text_in(member->key, "columns " REPORTED_MEMBERS)) {
            ok = error_set(error, ERROR_INVALID, "a stream has \"columns\" and the object \"options\"; check \"%.*s\"",
                           TEXT_SHOWN(member->key));
        }
    }
    buffer_append_string(sql, any ? ")" : "");
    return ok;
}

static bool read_json(const struct resource *resource, struct text name, struct text given, struct buffer *sql,
                      struct error *error)
{
    struct json_reader reader = {.listed_depth = 3, .max_items = MAX_FORM_ITEMS};
    bool ok = json_read(&reader, given, error) == JSON_OK;

    (void)resource;
    if (ok && reader.overflowed)
        ok = error_set(error, ERROR_LIMIT, "a stream's JSON may have %d parts at most", MAX_FORM_ITEMS);
    ok = ok &&
         (json_member(&reader, reader.items, GROUP_MEMBERS) ? read_version : read_columns)(&reader, name, sql, error);
    json_reader_free(&reader);
    return ok;
}

static const struct resource all_streams = {"stream", by_stream, json, "", " ", read_json, 0};
static const struct resource one_stream = {"stream", by_any_name, json, "", " ", read_json, 0};

static bool start_list(struct exchange *exchange, struct error *error)
{
    return resource_start(&all_streams, exchange, error);
}

static bool start_one(struct exchange *exchange, struct error *error)
{
    const struct catalog *catalog = store_catalog(exchange->connection->hub->store);
    const struct table *target = catalog_find_target(catalog, text_of(exchange->name));

    if (strcmp(exchange->request.method, "DELETE") != 0)
        return resource_start(&one_stream, exchange, error);
    if (target != NULL && target->version != NULL) {
        error_set(error, ERROR_CONFLICT, "a version is never changed or removed by itself");
        return error_hint(error, "deleting \"%s\" drops the stream with all its versions", target->version->name);
    }
    if (target == NULL && (target = catalog_find_newest_version(catalog, text_of(exchange->name))) != NULL)
        exchange->name = arena_copy(&exchange->request.arena, text_of(target->version->stream));
    return exchange->name != NULL ? resource_start(&one_stream, exchange, error) : error_no_memory(error);
}

const struct route route_streams = {"GET",           "/v1/streams", start_list,        NULL, resource_release,
                                    resource_cancel, false,         .reads = ROLE_READ};
const struct route route_stream = {"GET, PUT, DELETE",    "/v1/streams/",  start_one, NULL,
                                   resource_release,      resource_cancel, false,     .reads = ROLE_READ,
                                   .changes = ROLE_DESIGN};
