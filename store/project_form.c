/* From a project's JSON to its statement. What the statement's own reader checks is left to that. */
#include "protocol/formats/json_reader.h"
#include "store/project_text.h"
#include "store/sql/definition_form.h"

#include <ctype.h>
#include <sqlite3.h>

#define PROJECT_MEMBERS "name description version parts widgets owner state"
#define WIDGET_OPTIONS "kind x y series flow width height"

struct form {
    struct json_reader reader;
    struct buffer *sql;
    struct error *error;
    size_t item_count;
};

void project_append_name(struct buffer *sql, struct text name)
{
    bool bare = name.size > 0 && !text_is_digit(name.bytes[0]) && !text_is(name, "type") &&
                sqlite3_keyword_check(name.bytes, (int)name.size) == 0;

    for (size_t i = 0; bare && i < name.size; i++)
        bare = name.bytes[i] == '_' || isalnum((unsigned char)name.bytes[i]);
    if (bare)
        buffer_append(sql, name.bytes, name.size);
    else
        buffer_append_quoted(sql, name, '"');
}

static bool check_members(const struct form *form, const struct json_item *object, const char *noun, const char *known)
{
    if (object->kind != JSON_OBJECT)
        return error_set(form->error, ERROR_INVALID, "a %s is a JSON object", noun);
    JSON_EACH_PART(member, &form->reader, object) {
        if (text_in(member->key, known))
            continue;
        error_set(form->error, ERROR_INVALID, "a %s has no member \"%.*s\"", noun, TEXT_SHOWN(member->key));
        return error_hint(form->error, "its members are: %s", known);
    }
    return true;
}

static bool find_text(const struct form *form, const struct json_item *object, const char *key, struct text *text)
{
    const struct json_item *member = json_member(&form->reader, object, key);

    if (member == NULL || member->kind != JSON_STRING)
        return error_set(form->error, ERROR_INVALID, "\"%s\" must be text in %.*s", key, TEXT_SHOWN(object->text));
    *text = member->text;
    return true;
}

static void append_value(const struct form *form, const struct json_item *value)
{
    if (value->kind == JSON_NUMBER)
        buffer_append(form->sql, value->text.bytes, value->text.size);
    else
        buffer_append_quoted(form->sql, value->text, '\'');
}

static void append_options(const struct form *form, const struct json_item *object, const char *keys)
{
    bool any = false;

    JSON_EACH_PART(member, &form->reader, object) {
        if (!text_in(member->key, keys) || member->kind == JSON_NULL)
            continue;
        buffer_printf(form->sql, "%s%.*s = ", any ? ", " : " WITH (", TEXT_SHOWN(member->key));
        any = true;
        if (member->kind != JSON_ARRAY) {
            append_value(form, member);
            continue;
        }
        buffer_append_byte(form->sql, '(');
        JSON_EACH_PART(element, &form->reader, member) {
            buffer_append_string(form->sql, element == member + 1 ? "" : ", ");
            append_value(form, element);
        }
        buffer_append_byte(form->sql, ')');
    }
    buffer_append_string(form->sql, any ? ")" : "");
}

static bool append_part(const struct form *form, const struct json_item *part)
{
    struct text kind, name;

    if (!check_members(form, part, "part", "kind name") || !find_text(form, part, "kind", &kind) ||
        !find_text(form, part, "name", &name))
        return false;
    if (!text_in(kind, PROJECT_PART_KINDS) && !text_is(kind, "source type")) {
        error_set(form->error, ERROR_INVALID, "there is no kind of part \"%.*s\"", TEXT_SHOWN(kind));
        return error_hint(form->error, "there are flow, source, source type, sink, model, stream and table");
    }
    for (size_t i = 0; i < kind.size; i++)
        buffer_append_byte(form->sql, (char)toupper((unsigned char)kind.bytes[i]));
    buffer_append_byte(form->sql, ' ');
    project_append_name(form->sql, name);
    return true;
}

/* Its parentheses and quotes are balanced and it ends in no comment, so it stays between the parentheses. */
static bool append_query(const struct form *form, struct text query)
{
    struct arena arena = {0};
    struct span all = {0};
    bool ok = tokens_scan(query, &arena, &all, form->error) != NULL;

    while (ok && !span_empty(all) && token_is(all.end - 1, ";"))
        all.end--;
    if (ok && span_empty(all))
        ok = error_set(form->error, ERROR_INVALID, "its query is empty");
    if (ok)
        buffer_printf(form->sql, " (\n  %.*s\n)", (int)(all.end[-1].text.bytes + all.end[-1].text.size - query.bytes),
                      query.bytes);
    arena_free(&arena);
    return ok;
}

static bool append_widget(const struct form *form, const struct json_item *widget)
{
    struct text title, query;

    if (!check_members(form, widget, "widget", "title sql " WIDGET_OPTIONS) ||
        !find_text(form, widget, "title", &title) || !find_text(form, widget, "sql", &query))
        return false;
    buffer_append_string(form->sql, "WIDGET ");
    buffer_append_quoted(form->sql, title, '\'');
    if (!append_query(form, text_trim(query)))
        return error_context(form->error, "widget \"%.*s\"", TEXT_SHOWN(title));
    append_options(form, widget, WIDGET_OPTIONS);
    return true;
}

static bool append_list(struct form *form, const char *key,
                        bool (*append)(const struct form *, const struct json_item *))
{
    const struct json_item *list = json_member(&form->reader, form->reader.items, key);

    if (list == NULL)
        return true;
    if (list->kind != JSON_ARRAY)
        return error_set(form->error, ERROR_INVALID, "\"%s\" must be a list", key);
    JSON_EACH_PART(item, &form->reader, list) {
        buffer_append_string(form->sql, form->item_count++ > 0 ? ",\n" : " AS\n");
        if (!append(form, item))
            return false;
    }
    return true;
}

static bool append_project(struct form *form, struct text name)
{
    const struct json_item *project = form->reader.items;
    const struct json_item *named = json_member(&form->reader, project, "name");
    const struct json_item *version = json_member(&form->reader, project, "version");

    if (form->reader.overflowed)
        return error_set(form->error, ERROR_LIMIT, "a project's JSON may have %d items at most",
                         MAX_PROJECT_JSON_ITEMS);
    if (!check_members(form, project, "project", PROJECT_MEMBERS) ||
        (named != NULL && !form_check_name("project", name, named->text, form->error)))
        return false;
    buffer_printf(form->sql, "CREATE %sPROJECT ", version != NULL && version->kind != JSON_NULL ? "OR REPLACE " : "");
    project_append_name(form->sql, name);
    append_options(form, project, "description version");
    return append_list(form, "parts", append_part) && append_list(form, "widgets", append_widget);
}

bool project_form_read(struct text name, struct text json, struct buffer *sql, struct error *error)
{
    struct form form = {{.listed_depth = 4, .max_items = MAX_PROJECT_JSON_ITEMS}, sql, error, 0};
    bool ok = json_read(&form.reader, json, error) == JSON_OK && append_project(&form, name);

    json_reader_free(&form.reader);
    return ok;
}
