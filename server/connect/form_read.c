/* connector_form_read: the object becomes a spec, and that is written as SQL, so no text of it is ever read as SQL but
 * a sink's query. */
#include "base/bounds.h"
#include "protocol/formats/json_reader.h"
#include "server/connect/form.h"
#include "store/sql/definition_form.h"

#define MAX_FORM_ITEMS (8 * (size_t)MAX_COLUMNS)
/* What GET adds to the form. */
#define REPORTED_MEMBERS \
    "kind state target port rows bytes rejected lag lag_rows last_error last_error_at sql answered message"
#define SHARED_MEMBERS "name addresses address options description meta "

struct form {
    struct json_reader reader;
    struct connector_spec spec;
    struct error *error;
};

/* NULL if it is absent or null. */
static const struct json_item *member_of(const struct form *form, const char *key)
{
    const struct json_item *member = json_member(&form->reader, form->reader.items, key);

    return member != NULL && member->kind != JSON_NULL ? member : NULL;
}

static bool keep(struct form *form, struct text text, const char **kept)
{
    if (text.size > 0 && memchr(text.bytes, '\0', text.size) != NULL)
        return error_set(form->error, ERROR_INVALID, "a definition cannot hold the character U+0000");
    return (*kept = arena_copy(&form->reader.arena, text)) != NULL || error_no_memory(form->error);
}

static bool refuse(const struct form *form, const char *key, const char *what)
{
    return error_set(form->error, ERROR_INVALID, "a %s's \"%s\" must be %s", connector_kind_name(form->spec.kind), key,
                     what);
}

/* Leaves *kept NULL if there is none. */
static bool read_string(struct form *form, const char *key, const char **kept)
{
    const struct json_item *member = member_of(form, key);

    return member == NULL ||
           (member->kind == JSON_STRING ? keep(form, member->text, kept) : refuse(form, key, "a string"));
}

/* Room for an item for each part of the JSON. */
static void *make_room(struct form *form, size_t item_size)
{
    void *items = arena_array(&form->reader.arena, form->reader.item_count, item_size);

    if (items == NULL)
        error_no_memory(form->error);
    return items;
}

static bool read_values(struct form *form, const struct json_item *list, const char *key, const char **values,
                        size_t most, uint32_t *count)
{
    if (list->kind != JSON_ARRAY)
        return refuse(form, key, "an array");
    JSON_EACH_PART(element, &form->reader, list) {
        if (*count == most)
            return error_set(form->error, ERROR_LIMIT, "the limit is %zu %s", most, key);
        if (!keep(form, element->text, &values[(*count)++]))
            return false;
    }
    return true;
}

static bool read_addresses(struct form *form)
{
    struct connector_spec *spec = &form->spec;
    const struct json_item *list = member_of(form, "addresses");

    if (list ? !read_values(form, list, "addresses", spec->addresses, MAX_CONNECTOR_ADDRESSES, &spec->address_count)
             : !read_string(form, "address", &spec->addresses[0]))
        return false;
    spec->address_count += list == NULL && spec->addresses[0] != NULL;
    return spec->address_count > 0 || refuse(form, "addresses", "an array with at least one address");
}

static bool read_fields(struct form *form, const char *key, struct field **fields, uint32_t *count)
{
    static const char shape[] = "an array of objects such as {\"name\": \"depth\", \"type\": \"DOUBLE\"}";
    const struct json_item *list = member_of(form, key);

    if (list == NULL || list->kind != JSON_ARRAY)
        return (list == NULL && form->spec.kind == CONNECTOR_SOURCE_TYPE) || refuse(form, key, shape);
    if ((*fields = make_room(form, sizeof **fields)) == NULL)
        return false;
    JSON_EACH_PART(element, &form->reader, list) {
        const struct json_item *name = json_member(&form->reader, element, "name");
        const struct json_item *type = json_member(&form->reader, element, "type");
        struct field *field = &(*fields)[(*count)++];
        if (name == NULL || type == NULL || name->kind != JSON_STRING)
            return refuse(form, key, shape);
        if (!text_is(type->text, "ANY") && !type_parse(type->text, &field->type))
            return error_set(form->error, ERROR_INVALID, "there is no type \"%.*s\"", TEXT_SHOWN(type->text));
        if (!keep(form, name->text, &field->name))
            return false;
    }
    return true;
}

static bool add_option(struct form *form, const struct json_item *member)
{
    struct connector_option *option = &form->spec.options[form->spec.option_count++];

    return keep(form, member->key, &option->name) && keep(form, member->text, &option->value);
}

static bool read_options(struct form *form)
{
    static const char *const outer_options[] = {"description", "meta"};
    const struct json_item *options = member_of(form, "options");

    if (options != NULL && options->kind != JSON_OBJECT)
        return refuse(form, "options", "an object");
    if ((form->spec.options = make_room(form, sizeof *form->spec.options)) == NULL)
        return false;
    if (options != NULL) {
        JSON_EACH_PART(option, &form->reader, options) {
            if (option->kind != JSON_NULL && !add_option(form, option))
                return false;
        }
    }
    /* In what GET gave, these only repeat its options, or those of its source type. */
    for (size_t i = 0; i < COUNT_OF(outer_options) && member_of(form, "sql") == NULL; i++) {
        const struct json_item *outer = member_of(form, outer_options[i]);
        if (outer != NULL && !add_option(form, outer))
            return false;
    }
    return true;
}

static bool read_source(struct form *form)
{
    struct connector_spec *spec = &form->spec;
    const struct json_item *arguments = member_of(form, "arguments");

    if (!read_string(form, "into", &spec->into) || !read_string(form, "type", &spec->source_type))
        return false;
    if (spec->source_type == NULL)
        return read_addresses(form);
    if (member_of(form, "addresses") != NULL)
        return error_set(form->error, ERROR_INVALID, "a source has \"addresses\" or a \"type\", not both");
    return arguments == NULL ||
           ((spec->arguments = (const char **)make_room(form, sizeof(char *))) != NULL &&
            read_values(form, arguments, "arguments", spec->arguments, MAX_SOURCE_PARAMETERS, &spec->argument_count));
}

static bool read_source_type(struct form *form)
{
    return read_addresses(form) && read_fields(form, "parameters", &form->spec.inputs, &form->spec.input_count);
}

/* Its parentheses are balanced and a comment at its end is cut off, so it stays inside those that it is written in. */
static bool check_query(struct form *form)
{
    struct span all;

    if (tokens_scan(text_of(form->spec.query), &form->reader.arena, &all, form->error) == NULL)
        return false;
    all.end -= token_is(all.end - 1, ";");
    return span_is_select(all) && span_search(all, ";") == NULL ? keep(form, span_text(all), &form->spec.query)
                                                                : refuse(form, "query", "one SELECT");
}

static bool read_sink(struct form *form)
{
    struct connector_spec *spec = &form->spec;

    if (!read_addresses(form) || !read_string(form, "stream", &spec->stream) ||
        !read_string(form, "query", &spec->query))
        return false;
    if ((spec->stream == NULL) == (spec->query == NULL))
        return error_set(form->error, ERROR_INVALID, "a sink has either a \"stream\" or a \"query\"");
    return spec->query == NULL || check_query(form);
}

static bool read_model(struct form *form)
{
    struct connector_spec *spec = &form->spec;

    return read_addresses(form) && read_fields(form, "inputs", &spec->inputs, &spec->input_count) &&
           read_fields(form, "outputs", &spec->outputs, &spec->output_count);
}

static bool read_object(struct form *form, struct text name)
{
    static const struct {
        const char *members;
        bool (*read)(struct form *form);
    } kinds[] = {
        [CONNECTOR_SOURCE] = {SHARED_MEMBERS "into type arguments", read_source},
        [CONNECTOR_SOURCE_TYPE] = {SHARED_MEMBERS "parameters", read_source_type},
        [CONNECTOR_SINK] = {SHARED_MEMBERS "stream query", read_sink},
        [CONNECTOR_MODEL] = {SHARED_MEMBERS "inputs outputs", read_model},
    };
    enum connector_kind kind = form->spec.kind;
    const struct json_item *given_name = member_of(form, "name");

    if (form->reader.overflowed)
        return error_set(form->error, ERROR_LIMIT, "a definition's JSON may have %zu parts at most", MAX_FORM_ITEMS);
    JSON_EACH_PART(member, &form->reader, form->reader.items) {
        if (text_in(member->key, kinds[kind].members) || text_in(member->key, REPORTED_MEMBERS))
            continue;
        error_set(form->error, ERROR_INVALID, "a %s has no member \"%.*s\"", connector_kind_name(kind),
                  TEXT_SHOWN(member->key));
        return error_hint(form->error, "its members are: %s", kinds[kind].members);
    }
    return (given_name == NULL || form_check_name(connector_kind_name(kind), name, given_name->text, form->error)) &&
           keep(form, name, &form->spec.name) && kinds[kind].read(form) && read_options(form);
}

bool connector_form_read(enum connector_kind kind, struct text name, struct text given, struct buffer *sql,
                         struct error *error)
{
    struct form form = {{.listed_depth = 3, .max_items = MAX_FORM_ITEMS}, {.kind = kind}, error};
    bool ok = json_read(&form.reader, given, error) == JSON_OK && read_object(&form, name);

    if (ok) {
        buffer_append_string(sql, "CREATE OR REPLACE ");
        connector_spec_write(&form.spec, sql);
    }
    json_reader_free(&form.reader);
    return ok;
}
