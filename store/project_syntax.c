/* From a CREATE PROJECT to the JSON that is stored. */
#include "base/json.h"
#include "base/number.h"
#include "store/project_text.h"
#include "store/sql/script.h"

#define WIDGET_KINDS "table line bar candles number"
#define WIDGET_TEXT_OPTIONS "x series flow"
#define MAX_WIDGET_SPAN 12

struct reader {
    const struct definition_head *head;
    struct project_spec *spec;
    struct arena *arena;
    struct error *error;
    struct text titles[MAX_PROJECT_WIDGETS];
    size_t widget_count, part_count;
};

struct option {
    const struct token *name;
    struct span value;
};

static bool expect(const struct reader *reader, const struct token *token, const char *what)
{
    return definition_expect(reader->head, token, what, reader->error);
}

static bool blame(const struct reader *reader, const struct token *token)
{
    return definition_blame(reader->head, token, reader->error);
}

/* Takes "WITH (...)" off the start of *rest, if it is there. */
static struct span take_options(struct span *rest)
{
    const struct token *open = rest->first + 1;

    if (span_empty(*rest) || !token_is(rest->first, "WITH") || !token_is(open, "("))
        return (struct span){open, open};
    rest->first = token_skip(open);
    return token_inside(open);
}

/* `later` is the rest of the list, where it must not come again. */
static bool read_option(const struct reader *reader, struct span item, struct span later, struct option *option)
{
    *option = (struct option){item.first, {item.first + 2, item.end}};
    if (span_empty(option->value) || item.first->kind != TOKEN_WORD || !token_is(item.first + 1, "=") ||
        token_skip(option->value.first) != item.end)
        return expect(reader, item.first, "an option, \"=\" and one value");
    for (struct span other; span_next_item(&later, &other);) {
        if (!token_spells(other.first, option->name->text))
            continue;
        error_set(reader->error, ERROR_INVALID, "%.*s is given twice", TEXT_SHOWN(option->name->text));
        return blame(reader, other.first);
    }
    return true;
}

static bool read_text(const struct reader *reader, const struct token *token, struct text *text)
{
    *text = token_unquote(token, reader->arena);
    return token->kind == TOKEN_STRING || expect(reader, token, "text in single quotes");
}

static bool read_count(const struct reader *reader, const struct option *option, int64_t most, int64_t *count)
{
    if (number_parse_integer(option->value.first->text, count) && *count >= 1 && *count <= most)
        return true;
    error_set(reader->error, ERROR_INVALID, "%.*s is a whole number from 1 to %lld", TEXT_SHOWN(option->name->text),
              (long long)most);
    return blame(reader, option->value.first);
}

static void append_lower(struct buffer *out, struct text word)
{
    for (size_t i = 0; i < word.size; i++)
        buffer_append_byte(out, text_lower(word.bytes[i]));
}

static bool append_text(const struct reader *reader, const struct token *token)
{
    struct text text;
    bool ok = read_text(reader, token, &text);

    json_append_string(&reader->spec->widgets, text);
    return ok;
}

static bool append_texts(const struct reader *reader, struct span value)
{
    struct buffer *out = &reader->spec->widgets;
    struct span list = token_is(value.first, "(") ? token_inside(value.first) : value;
    bool ok = true;

    buffer_append_byte(out, '[');
    for (struct span item; ok && span_next_item(&list, &item);) {
        ok = append_text(reader, item.first) && (item.first + 1 == item.end || expect(reader, item.first + 1, "\",\""));
        buffer_append_string(out, span_empty(list) ? "" : ",");
    }
    buffer_append_byte(out, ']');
    return ok;
}

static bool append_kind(const struct reader *reader, const struct token *token)
{
    struct text kind = token_unquote(token, reader->arena);

    buffer_append_byte(&reader->spec->widgets, '"');
    append_lower(&reader->spec->widgets, kind);
    buffer_append_byte(&reader->spec->widgets, '"');
    if (text_in(kind, WIDGET_KINDS))
        return true;
    error_set(reader->error, ERROR_INVALID, "there is no kind of widget \"%.*s\"", TEXT_SHOWN(kind));
    error_hint(reader->error, "there are table, line, bar, candles and number");
    return blame(reader, token);
}

static bool append_widget_option(const struct reader *reader, const struct option *option)
{
    struct buffer *out = &reader->spec->widgets;
    int64_t count = 0;

    buffer_append_string(out, ",\"");
    append_lower(out, option->name->text);
    buffer_append_string(out, "\":");
    if (token_is(option->name, "kind"))
        return append_kind(reader, option->value.first);
    if (token_is(option->name, "y"))
        return append_texts(reader, option->value);
    if (token_in(option->name, WIDGET_TEXT_OPTIONS))
        return append_text(reader, option->value.first);
    if (!token_in(option->name, "width height")) {
        error_set(reader->error, ERROR_INVALID, "a widget has no option \"%.*s\"", TEXT_SHOWN(option->name->text));
        error_hint(reader->error, "there are kind, x, y, series, flow, width and height");
        return blame(reader, option->name);
    }
    bool ok = read_count(reader, option, MAX_WIDGET_SPAN, &count);
    buffer_printf(out, "%lld", (long long)count);
    return ok;
}

static bool take_title(struct reader *reader, const struct token *token)
{
    struct text title;
    bool taken = false;

    if (!read_text(reader, token, &title))
        return false;
    for (size_t i = 0; i < reader->widget_count; i++)
        taken = taken || text_equal(title, reader->titles[i]);
    if (reader->widget_count == MAX_PROJECT_WIDGETS) {
        error_set(reader->error, ERROR_LIMIT, "a project may have %d widgets at most", MAX_PROJECT_WIDGETS);
    } else if (title.size == 0 || title.size > MAX_DEFINITION_NAME_BYTES) {
        error_set(reader->error, ERROR_INVALID, "a widget's title is text of 1 to %d bytes", MAX_DEFINITION_NAME_BYTES);
    } else if (taken) {
        error_set(reader->error, ERROR_INVALID, "two widgets have the title \"%.*s\"", TEXT_SHOWN(title));
    } else {
        reader->titles[reader->widget_count++] = title;
        return true;
    }
    return blame(reader, token);
}

static bool read_widget(struct reader *reader, struct span item)
{
    struct buffer *out = &reader->spec->widgets;
    const struct token *open = item.first + 2;

    if (!take_title(reader, item.first + 1))
        return false;
    if (!token_is(open, "(") || !span_is_select(token_inside(open)) || span_search(token_inside(open), ";") != NULL ||
        !token_in(statement_verb(token_inside(open)), "SELECT VALUES"))
        return expect(reader, open, "the widget's query: one SELECT, in parentheses");
    const char *start = open->text.bytes + 1; /* so that its comments are kept */
    buffer_append_string(out, reader->widget_count > 1 ? ",{\"title\":" : "{\"title\":");
    json_append_string(out, reader->titles[reader->widget_count - 1]);
    buffer_append_string(out, ",\"sql\":");
    json_append_string(out, text_trim((struct text){start, (size_t)(open[open->partner].text.bytes - start)}));

    struct span rest = {token_skip(open), item.end};
    bool has_kind = false;
    for (struct span list = take_options(&rest), each; span_next_item(&list, &each);) {
        struct option option;
        if (!read_option(reader, each, list, &option) || !append_widget_option(reader, &option))
            return false;
        has_kind = has_kind || token_is(option.name, "kind");
    }
    buffer_append_string(out, has_kind ? "}" : ",\"kind\":\"table\"}");
    return span_empty(rest) || expect(reader, rest.first, "WITH (options), a comma or the end");
}

static bool read_part(struct reader *reader, struct span item)
{
    struct buffer *out = &reader->spec->parts;
    struct definition_head part = *reader->head;
    bool is_type = token_is(item.first, "SOURCE") && token_is(item.first + 1, "TYPE") && item.first + 2 < item.end;

    if (span_empty(item) || !token_in(item.first, PROJECT_PART_KINDS))
        return expect(reader, item.first, "WIDGET, FLOW, SOURCE, SOURCE TYPE, SINK, MODEL, STREAM or TABLE");
    if (!definition_name_read(&part, item.first + 1 + is_type, "part", reader->arena, reader->error))
        return false;
    if (reader->part_count == MAX_PROJECT_PARTS)
        return error_set(reader->error, ERROR_LIMIT, "a project may have %d parts at most", MAX_PROJECT_PARTS);
    buffer_append_string(out, reader->part_count++ > 0 ? ",{\"kind\":\"" : "{\"kind\":\"");
    append_lower(out, is_type ? text_of("source type") : item.first->text);
    buffer_append_string(out, "\",\"name\":");
    json_append_string(out, text_of(part.name));
    buffer_append_byte(out, '}');
    return part.name_token + 1 == item.end || expect(reader, part.name_token + 1, "a comma or the end");
}

static bool read_project_option(const struct reader *reader, const struct option *option)
{
    struct text description;

    if (token_is(option->name, "version"))
        return read_count(reader, option, INT64_MAX, &reader->spec->version);
    if (!token_is(option->name, "description"))
        return expect(reader, option->name, "the option description or version");
    return read_text(reader, option->value.first, &description) &&
           ((reader->spec->description = arena_copy(reader->arena, description)) || error_no_memory(reader->error));
}

bool project_spec_read(struct project_spec *spec, const struct definition_head *head, struct arena *arena,
                       struct error *error)
{
    struct reader reader = {.head = head, .spec = spec, .arena = arena, .error = error};
    struct span rest = {head->name_token + 1, head->span.end};
    struct option option;
    bool ok = true;

    for (struct span list = take_options(&rest), item; ok && span_next_item(&list, &item);)
        ok = read_option(&reader, item, list, &option) && read_project_option(&reader, &option);
    if (ok && !span_empty(rest) && !token_is(rest.first++, "AS"))
        return expect(&reader, rest.first - 1, "AS and the project's parts and widgets");
    buffer_append_byte(&spec->parts, '[');
    buffer_append_byte(&spec->widgets, '[');
    for (struct span item; ok && span_next_item(&rest, &item);)
        ok = token_is(item.first, "WIDGET") ? read_widget(&reader, item) : read_part(&reader, item);
    buffer_append_byte(&spec->parts, ']');
    buffer_append_byte(&spec->widgets, ']');
    return ok && ((!spec->parts.failed && !spec->widgets.failed && !arena->failed) || error_no_memory(error));
}

void project_spec_free(struct project_spec *spec)
{
    buffer_free(&spec->parts);
    buffer_free(&spec->widgets);
}
