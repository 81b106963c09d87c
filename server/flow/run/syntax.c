#include "server/flow/run/syntax.h"

#include "base/json.h"
#include "base/quantity.h"
#include "store/meta.h"

static const char *const option_names[] = {"start", "memory", "description", "meta"};
enum option { OPTION_START, OPTION_MEMORY, OPTION_DESCRIPTION, OPTION_META, OPTION_COUNT };

static bool set_option(struct flow_options *options, enum option option, const char *value, struct error *error)
{
    struct text text = text_of(value);

    switch (option) {
    case OPTION_START:
        options->starts_now = text_is(text, "now");
        return text_in(text, "now beginning") ||
               error_set(error, ERROR_INVALID, "\"%.*s\" is neither 'now' nor 'beginning'", TEXT_SHOWN(text));
    case OPTION_MEMORY:
        return quantity_parse_size(text, &options->memory_bytes, error) &&
               (options->memory_bytes > 0 || error_set(error, ERROR_INVALID, "it must be more than 0"));
    case OPTION_DESCRIPTION:
        options->description = value;
        return true;
    default:
        options->meta = value;
        return meta_check(text, error);
    }
}

static bool read_option(struct flow_statement *statement, struct span item, const char *values[OPTION_COUNT],
                        struct arena *arena, struct error *error)
{
    const struct token *name = item.first, *value = item.first + 2;
    enum option option = OPTION_START;

    if (item.end - item.first != 3 || !token_is_name(name) || !token_is(name + 1, "=") || value->kind == TOKEN_SYMBOL)
        return definition_expect(&statement->head, name, "an option, such as start = 'now'", error);
    while (option < OPTION_COUNT && !token_spells(name, text_of(option_names[option])))
        option++;
    if (option == OPTION_COUNT) {
        error_set(error, ERROR_INVALID, "flows have no option %.*s", TEXT_SHOWN(name->text));
        error_hint(error, "there are start, memory, description and meta; a window's options follow the window");
        return definition_blame(&statement->head, name, error);
    }
    if (values[option] != NULL) {
        error_set(error, ERROR_INVALID, "the option %s is given twice", option_names[option]);
        return definition_blame(&statement->head, name, error);
    }
    if ((values[option] = arena_copy(arena, token_unquote(value, arena))) == NULL || arena->failed)
        return error_no_memory(error);
    if (set_option(&statement->options, option, values[option], error))
        return true;
    error->code = error->code == ERROR_SYNTAX ? ERROR_INVALID : error->code;
    return error_context(error, "option %s", option_names[option]) || definition_blame(&statement->head, value, error);
}

static bool read_options(struct flow_statement *statement, struct span list, struct arena *arena, struct error *error)
{
    const char *values[OPTION_COUNT] = {0};
    struct buffer json = {0};

    for (struct span item; span_next_item(&list, &item);) {
        if (!read_option(statement, item, values, arena, error))
            return false;
    }
    buffer_append_byte(&json, '{');
    for (size_t i = 0; i < OPTION_COUNT; i++) {
        if (values[i] == NULL)
            continue;
        buffer_printf(&json, "%s\"%s\":", json.size > 1 ? "," : "", option_names[i]);
        json_append_string(&json, text_of(values[i]));
    }
    buffer_append_byte(&json, '}');
    statement->options.json = json.failed ? NULL : arena_copy(arena, buffer_text(&json));
    buffer_free(&json);
    return statement->options.json != NULL || error_no_memory(error);
}

static bool read_creation(struct flow_statement *statement, struct span rest, struct arena *arena, struct error *error)
{
    struct span options = {rest.first, rest.first};

    if (token_is(rest.first, "WITH") && token_is(rest.first + 1, "(")) {
        options = token_inside(rest.first + 1);
        rest.first = token_skip(rest.first + 1);
    }
    if (!token_is(rest.first, "AS"))
        return definition_expect(&statement->head, rest.first, "AS FROM and a stream", error);
    statement->body = (struct span){rest.first + 1, rest.end};
    return read_options(statement, options, arena, error);
}

bool flow_statement_read(struct flow_statement *statement, const char *text, struct span span, struct arena *arena,
                         struct error *error)
{
    *statement = (struct flow_statement){0};
    if (!definition_head_read(&statement->head, text, span, "flow", arena, error))
        return false;
    const struct token *token = statement->head.name_token + 1;
    if (statement->head.verb == DEFINITION_CREATE)
        return read_creation(statement, (struct span){token, span.end}, arena, error);
    statement->body = (struct span){span.end, span.end};
    if (statement->head.verb == DEFINITION_REBUILD && token_is(token, "FROM") && token + 1 < span.end)
        statement->body.first = token + 1;
    else if (token < span.end)
        return definition_expect(&statement->head, token,
                                 statement->head.verb == DEFINITION_REBUILD ? "FROM and a time, or the end" : "the end",
                                 error);
    return true;
}

void flow_statement_append(const struct flow_statement *statement, struct buffer *sql)
{
    struct text rest = span_text((struct span){statement->head.name_token, statement->head.span.end});

    buffer_append_string(sql, "CREATE FLOW ");
    buffer_append(sql, rest.bytes, rest.size);
}

bool flow_text_read(struct flow_text *text, const char *sql, struct error *error)
{
    const char *copy = arena_copy(&text->arena, text_of(sql));
    struct span all;

    if (copy == NULL)
        return error_no_memory(error);
    return tokens_scan(text_of(copy), &text->arena, &all, error) != NULL &&
           flow_statement_read(&text->statement, copy, all, &text->arena, error) &&
           flow_steps_split(&text->steps, copy, text->statement.body, error);
}

static uint64_t model_generation(const struct catalog *catalog, struct text name)
{
    const struct connector_definition *found = catalog_find_connector(catalog, CONNECTOR_MODEL, name);

    return found != NULL ? found->generation : 0;
}

bool flow_text_is_touched(const struct flow_text *text, const struct catalog *before, const struct catalog *after)
{
    struct arena arena = {0};
    bool touched = false;

    for (const struct token *token = text->statement.body.first; !touched && token < text->statement.body.end;
         token++) {
        if (!token_is_name(token) && token->kind != TOKEN_STRING)
            continue;
        struct text name = token_unquote(token, &arena);
        const struct table *table = catalog_find(before, name);
        /* What a view reads may have changed under it. */
        touched = table != catalog_find(after, name) || (table != NULL && table->kind == TABLE_VIEW) || arena.failed ||
                  (token_is(token - 1, "CALL") && model_generation(before, name) != model_generation(after, name));
    }
    arena_free(&arena);
    return touched;
}
