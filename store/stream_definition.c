#include "store/stream_definition.h"

#include "base/bounds.h"
#include "base/fields.h"
#include "base/json.h"
#include "store/meta.h"

#define MAX_DEFINED_NAME_BYTES 200
#define MAX_DEFINITION_ITEMS (10 * MAX_COLUMNS)
#define DEFINITION_MEMBERS "name version nickName description meta metaData correlationData payloadData"
#define FIELD_NOTES "description unit meaning"

const struct field_group field_groups[FIELD_GROUP_COUNT] = {
    {"metaData", "meta_"}, {"correlationData", "correlation_"}, {"payloadData", ""}};

struct reading {
    struct stream_definition *definition;
    struct arena *arena;
    struct json_reader reader;
    struct buffer json;  /* the definition, spelt in one way */
    struct buffer notes; /* the members of its meta's "fields" */
    struct buffer name;
};

bool stream_definition_is_version(struct text text)
{
    bool after_digit = false;

    for (size_t i = 0; i < text.size; i++) {
        if (!text_is_digit(text.bytes[i]) && !(text.bytes[i] == '.' && after_digit))
            return false;
        after_digit = text.bytes[i] != '.';
    }
    return after_digit;
}

static bool check_members(const struct json_reader *reader, const struct json_item *object, const char *known,
                          struct error *error)
{
    if (object->kind != JSON_OBJECT)
        return error_set(error, ERROR_INVALID, "it must be a JSON object");
    JSON_EACH_PART(member, reader, object) {
        if (!text_in(member->key, known)) {
            error_set(error, ERROR_INVALID, "it has an unknown member \"%.*s\"", TEXT_SHOWN(member->key));
            return error_hint(error, "the members are: %s", known);
        }
    }
    return true;
}

/* Leaves *text as it is if the member is missing or null. */
static bool read_string(const struct json_reader *reader, const struct json_item *object, const char *key,
                        struct text *text, struct error *error)
{
    const struct json_item *member = json_member(reader, object, key);

    if (member == NULL || member->kind == JSON_NULL)
        return true;
    *text = member->text;
    return (member->kind == JSON_STRING && memchr(text->bytes, '\0', text->size) == NULL) ||
           error_set(error, ERROR_INVALID, "\"%s\" must be a string", key);
}

static void append_member(struct buffer *json, const char *key, struct text value)
{
    if (value.bytes == NULL)
        return;
    buffer_printf(json, "%s\"%s\":", json->size > 0 && json->bytes[json->size - 1] != '{' ? "," : "", key);
    json_append_string(json, value);
}

static bool check_name(struct text name, struct error *error)
{
    return (name.size > 0 && name.size <= MAX_DEFINED_NAME_BYTES) ||
           error_set(error, ERROR_INVALID, "it needs a \"name\" of 1 to %d bytes", MAX_DEFINED_NAME_BYTES);
}

static bool read_notes(struct reading *reading, const struct json_item *field, const char *column, struct error *error)
{
    static const char *const keys[] = {"description", "unit", "meaning"};
    struct buffer *notes = &reading->notes;

    if (json_member(&reading->reader, field, FIELD_NOTES) == NULL)
        return true;
    buffer_append_string(notes, notes->size > 0 ? "," : "");
    json_append_string(notes, text_of(column));
    buffer_append_string(notes, ":{");
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        struct text note = {0};
        if (!read_string(&reading->reader, field, keys[i], &note, error))
            return false;
        append_member(notes, keys[i], note);
        append_member(&reading->json, keys[i], note);
    }
    buffer_append_byte(notes, '}');
    return true;
}

static bool add_field(struct stream_definition *definition, struct field field, struct error *error)
{
    if (text_is(text_of(field.name), VERSION_COLUMN))
        return error_set(error, ERROR_INVALID, "the name " VERSION_COLUMN " is taken");
    if (definition->field_count == MAX_COLUMNS)
        return error_set(error, ERROR_LIMIT, "a stream may have %d columns at most", MAX_COLUMNS);
    if (fields_find(definition->fields, definition->field_count, text_of(field.name)) >= 0)
        return error_set(error, ERROR_INVALID, "the column \"%s\" is defined twice", field.name);
    definition->fields[definition->field_count++] = field;
    return true;
}

static bool read_field(struct reading *reading, const struct json_item *item, const char *prefix, struct error *error)
{
    const struct json_reader *reader = &reading->reader;
    struct text name = {0}, type = text_of("");
    struct field field;

    if (!check_members(reader, item, "name type " FIELD_NOTES, error) ||
        !read_string(reader, item, "name", &name, error) || !check_name(name, error) ||
        !read_string(reader, item, "type", &type, error))
        return false;
    if (!type_parse(type, &field.type)) {
        error_set(error, ERROR_INVALID, "\"%.*s\" needs a \"type\" that streams have", TEXT_SHOWN(name));
        return error_hint(error,
                          "the types are STRING, INT, LONG, FLOAT, DOUBLE, BOOL, BLOB, JSON, TIMESTAMP and INT[]");
    }
    buffer_clear(&reading->name);
    buffer_printf(&reading->name, "%s%.*s", prefix, (int)name.size, name.bytes);
    if (reading->name.failed || (field.name = arena_copy(reading->arena, buffer_text(&reading->name))) == NULL)
        return error_no_memory(error);
    append_member(&reading->json, "name", name);
    append_member(&reading->json, "type", text_of(type_name(field.type)));
    return add_field(reading->definition, field, error) && read_notes(reading, item, field.name, error);
}

static bool read_group(struct reading *reading, const struct field_group *group, struct error *error)
{
    const struct json_item *list = json_member(&reading->reader, reading->reader.items, group->member);
    unsigned number = 0;

    if (list != NULL && list->kind != JSON_ARRAY && list->kind != JSON_NULL)
        return error_set(error, ERROR_INVALID, "\"%s\" must be a list of {\"name\", \"type\"}", group->member);
    buffer_printf(&reading->json, ",\"%s\":[", group->member);
    if (list != NULL) {
        JSON_EACH_PART(item, &reading->reader, list) {
            buffer_append_string(&reading->json, number++ > 0 ? ",{" : "{");
            if (!read_field(reading, item, group->prefix, error))
                return error_context(error, "field %u of %s", number, group->member);
            buffer_append_byte(&reading->json, '}');
        }
    }
    buffer_append_byte(&reading->json, ']');
    return true;
}

static bool read_names(struct reading *reading, struct error *error)
{
    const struct json_reader *reader = &reading->reader;
    struct stream_definition *definition = reading->definition;
    struct text name = {0}, version = text_of("1.0.0"), nick_name = {0}, description = {0};

    if (!read_string(reader, reader->items, "name", &name, error) || !check_name(name, error) ||
        !read_string(reader, reader->items, "version", &version, error) ||
        !read_string(reader, reader->items, "nickName", &nick_name, error) ||
        !read_string(reader, reader->items, "description", &description, error))
        return false;
    if (memchr(name.bytes, ':', name.size) != NULL)
        return error_set(error, ERROR_INVALID, "its name cannot hold a colon, which comes before a version");
    if (!stream_definition_is_version(version) || version.size > MAX_DEFINED_NAME_BYTES)
        return error_set(error, ERROR_INVALID, "\"%.*s\" is not a version such as 1.0.0", TEXT_SHOWN(version));
    char *stream = arena_copy(reading->arena, name);
    for (char *dot = stream; dot != NULL && (dot = strchr(dot, '.')) != NULL;)
        *dot = '_';
    definition->stream = stream;
    definition->name = arena_copy(reading->arena, name);
    definition->version = arena_copy(reading->arena, version);
    definition->description = description.bytes ? arena_copy(reading->arena, description) : NULL;
    append_member(&reading->json, "name", name);
    append_member(&reading->json, "version", version);
    append_member(&reading->json, "nickName", nick_name);
    append_member(&reading->json, "description", description);
    return true;
}

static bool read_meta(struct reading *reading, struct error *error)
{
    const struct json_item *own = json_member(&reading->reader, reading->reader.items, "meta");
    struct text given = own != NULL && own->kind != JSON_NULL ? own->text : text_of("{}");
    struct buffer meta = {0};

    if (!meta_check(given, error))
        return error_context(error, "meta");
    if (json_member(&reading->reader, own, "fields") != NULL || (own != NULL && own->kind == JSON_STRING))
        return error_set(error, ERROR_INVALID, "\"meta\" must be an object without \"fields\": give each its own unit");
    struct text members = text_trim((struct text){given.bytes + 1, given.size - 2});
    if (members.size > 0)
        buffer_printf(&reading->json, ",\"meta\":{%.*s}", (int)members.size, members.bytes);
    buffer_printf(&meta, "{%.*s", (int)members.size, members.bytes);
    if (reading->notes.size > 0)
        buffer_printf(&meta, "%s\"fields\":{%.*s}", members.size > 0 ? "," : "", (int)reading->notes.size,
                      reading->notes.bytes);
    buffer_append_byte(&meta, '}');
    reading->definition->meta = meta.size > 2 ? arena_copy(reading->arena, buffer_text(&meta)) : NULL;
    bool ok = !meta.failed;
    buffer_free(&meta);
    return ok || error_no_memory(error);
}

static bool read_all(struct reading *reading, struct text json, struct error *error)
{
    struct stream_definition *definition = reading->definition;

    if (json_read(&reading->reader, json, error) != JSON_OK)
        return false;
    if (reading->reader.overflowed)
        return error_set(error, ERROR_LIMIT, "it may have %d parts at most", MAX_DEFINITION_ITEMS);
    buffer_append_byte(&reading->json, '{');
    if (!check_members(&reading->reader, reading->reader.items, DEFINITION_MEMBERS, error) ||
        !read_names(reading, error))
        return false;
    if ((definition->fields = ARENA_NEW(reading->arena, struct field, reading->reader.item_count)) == NULL)
        return error_no_memory(error);
    for (size_t i = 0; i < FIELD_GROUP_COUNT; i++) {
        if (!read_group(reading, &field_groups[i], error))
            return false;
        definition->group_ends[i] = definition->field_count;
    }
    if (definition->field_count == 0)
        return error_set(error, ERROR_INVALID, "it needs a field in payloadData, metaData or correlationData");
    if (!read_meta(reading, error))
        return false;
    buffer_append_byte(&reading->json, '}');
    definition->json = arena_copy(reading->arena, buffer_text(&reading->json));
    return (!reading->json.failed && !reading->notes.failed && !reading->arena->failed) || error_no_memory(error);
}

bool stream_definition_read(struct stream_definition *definition, struct text json, struct arena *arena,
                            struct error *error)
{
    struct reading reading = {definition, arena, .reader = {.listed_depth = 3, .max_items = MAX_DEFINITION_ITEMS}};

    *definition = (struct stream_definition){0};
    bool ok = read_all(&reading, json, error);
    json_reader_free(&reading.reader);
    buffer_free(&reading.json);
    buffer_free(&reading.notes);
    buffer_free(&reading.name);
    return ok || error_context(error, "stream definition");
}
