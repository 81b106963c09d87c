#include "store/sql/connector.h"

#include "base/bounds.h"
#include "store/sql/type_name.h"

struct reader {
    const struct definition_head *head;
    struct connector_spec *spec;
    const struct token *token; /* the next one. At the statement's end it is a semicolon or TOKEN_END */
    struct arena *arena;
    struct error *error;
};

static bool expect(const struct reader *reader, const struct token *token, const char *what)
{
    return definition_expect(reader->head, token, what, reader->error);
}

static bool take(struct reader *reader, const char *word)
{
    bool there = token_is(reader->token, word);

    reader->token += there;
    return there;
}

static bool keep(const struct reader *reader, struct text text, const char **kept)
{
    *kept = arena_copy(reader->arena, text);
    return (*kept != NULL && !reader->arena->failed) || error_no_memory(reader->error);
}

static bool take_name(struct reader *reader, const char *what, const char **name)
{
    const struct token *token = reader->token++;

    if (!token_is_name(token) || token_is(token, "WITH"))
        return expect(reader, token, what);
    return keep(reader, token_unquote(token, reader->arena), name) && (**name != '\0' || expect(reader, token, what));
}

/* Takes a list in parentheses, and makes room for its items. */
static void *take_list(struct reader *reader, const char *what, size_t most, size_t item_size, struct span *list)
{
    const struct token *open = reader->token;

    if (!token_is(open, "(")) {
        expect(reader, open, what);
        return NULL;
    }
    *list = token_inside(open);
    reader->token = token_skip(open);
    size_t count = span_item_count(*list);
    if (count > most) {
        error_set(reader->error, ERROR_LIMIT, "this list is over the limit of %zu items", most);
        definition_blame(reader->head, open, reader->error);
        return NULL;
    }
    void *items = arena_array(reader->arena, count + 1, item_size);
    if (items == NULL)
        error_no_memory(reader->error);
    return items;
}

static bool refuse_repeat(const struct reader *reader, const struct token *token, const char *name)
{
    error_set(reader->error, ERROR_INVALID, "%.80s is given twice", name);
    return definition_blame(reader->head, token, reader->error);
}

static bool read_addresses(struct reader *reader)
{
    struct connector_spec *spec = reader->spec;

    do {
        if (reader->token->kind != TOKEN_STRING)
            return expect(reader, reader->token, "an address in single quotes, such as 'https://example.org/feed'");
        if (spec->address_count == MAX_CONNECTOR_ADDRESSES) {
            error_set(reader->error, ERROR_LIMIT, "the limit is %d addresses", MAX_CONNECTOR_ADDRESSES);
            return definition_blame(reader->head, reader->token, reader->error);
        }
        if (!keep(reader, token_unquote(reader->token++, reader->arena), &spec->addresses[spec->address_count++]))
            return false;
    } while (take(reader, ","));
    return true;
}

static bool read_value(const struct reader *reader, struct span span, const char **value)
{
    const struct token *token = span.first;
    bool is_signed = token_in(token, "+ -") && token[1].kind == TOKEN_NUMBER;
    struct text text = is_signed && token_is(token, "-") ? span_text((struct span){token, token + 2})
                                                         : token_unquote(token + is_signed, reader->arena);

    if (token + 1 + is_signed != span.end || (!is_signed && (token->kind == TOKEN_SYMBOL || token->kind == TOKEN_BLOB)))
        return expect(reader, token, "one value: text in single quotes, a number or a word");
    return keep(reader, text, value);
}

/* Its parts touch, as in header.X-Key, and any of them may be quoted. */
static bool read_option_name(const struct reader *reader, struct span span, const char **name)
{
    char *joined = arena_array(reader->arena, span_text(span).size + 1, 1);
    size_t size = 0;

    if (joined == NULL)
        return error_no_memory(reader->error);
    for (const struct token *token = span.first; token < span.end; token++) {
        struct text part = token_unquote(token, reader->arena);
        if ((token->kind == TOKEN_SYMBOL && !token_in(token, ". -")) ||
            (token > span.first && token[-1].text.bytes + token[-1].text.size != token->text.bytes))
            return expect(reader, token, "\"=\", or the option's name in double quotes");
        memcpy(joined + size, part.bytes, part.size);
        size += part.size;
    }
    for (char *c = joined; *c != '\0' && *c != '.'; c++)
        *c = text_lower(*c);
    *name = joined;
    return (size > 0 && joined[size - 1] != '.') || expect(reader, span.first, "an option's name");
}

static bool read_options(struct reader *reader)
{
    struct connector_spec *spec = reader->spec;
    struct span list;

    spec->options = take_list(reader, "options in parentheses", MAX_CONNECTOR_OPTIONS, sizeof *spec->options, &list);
    for (struct span item; spec->options != NULL && span_next_item(&list, &item); spec->option_count++) {
        struct connector_option *option = &spec->options[spec->option_count];
        const struct token *equals = span_find(item, "=");
        if (equals == item.first || equals == item.end)
            return expect(reader, item.first, "an option, such as format = 'json'");
        if (!read_option_name(reader, (struct span){item.first, equals}, &option->name) ||
            !read_value(reader, (struct span){equals + 1, item.end}, &option->value))
            return false;
        if (connector_option(spec, option->name) != NULL)
            return refuse_repeat(reader, item.first, option->name);
        option->position = (uint32_t)(item.first->text.bytes - reader->head->text) + 1;
    }
    return spec->options != NULL;
}

static bool read_field_type(const struct reader *reader, struct span words, enum type *type)
{
    return type_name_read(words, type) ||
           expect(reader, words.first, "a type: TEXT, INT, LONG, FLOAT, DOUBLE, BOOL, BLOB, JSON or TIMESTAMP");
}

static bool read_fields(struct reader *reader, size_t most, struct field **fields, uint32_t *count)
{
    struct span list;

    *fields = take_list(reader, "names and types in parentheses", most, sizeof **fields, &list);
    for (struct span item; *fields != NULL && span_next_item(&list, &item); ++*count) {
        struct field *field = &(*fields)[*count];
        struct reader inner = {reader->head, reader->spec, item.first, reader->arena, reader->error};
        if (!take_name(&inner, "a name and a type", &field->name) ||
            !read_field_type(reader, (struct span){item.first + 1, item.end}, &field->type))
            return false;
        for (uint32_t i = 0; i < *count; i++) {
            if (text_is(text_of(field->name), (*fields)[i].name))
                return refuse_repeat(reader, item.first, field->name);
        }
    }
    return *fields != NULL;
}

static bool read_call(struct reader *reader)
{
    struct connector_spec *spec = reader->spec;
    struct span list;

    if (!take_name(reader, "an address in single quotes, or a source type", &spec->source_type))
        return false;
    if (!token_is(reader->token, "("))
        return true;
    spec->arguments = (const char **)take_list(reader, "arguments", MAX_SOURCE_PARAMETERS, sizeof(char *), &list);
    for (struct span item; spec->arguments != NULL && span_next_item(&list, &item);) {
        if (!read_value(reader, item, &spec->arguments[spec->argument_count++]))
            return false;
    }
    return spec->arguments != NULL;
}

static bool read_source(struct reader *reader)
{
    if (!take(reader, "FROM"))
        return expect(reader, reader->token, "FROM and an address");
    bool calls =
        token_is_name(reader->token) && memchr(reader->token->text.bytes, ':', reader->token->text.size) == NULL;
    return (calls ? read_call(reader) : read_addresses(reader)) &&
           (!take(reader, "INTO") || take_name(reader, "a stream or table", &reader->spec->into));
}

static bool read_source_type(struct reader *reader)
{
    struct connector_spec *spec = reader->spec;

    return (!token_is(reader->token, "(") ||
            read_fields(reader, MAX_SOURCE_PARAMETERS, &spec->inputs, &spec->input_count)) &&
           (take(reader, "FROM") || expect(reader, reader->token, "FROM and an address")) && read_addresses(reader);
}

static bool read_sink(struct reader *reader)
{
    static const char what[] = "a stream, or a SELECT in parentheses";

    if (!take(reader, "FROM"))
        return expect(reader, reader->token, "FROM and a stream");
    if (token_is(reader->token, "(")) {
        struct span query = token_inside(reader->token);
        reader->token = token_skip(reader->token);
        if (!span_is_select(query) || span_search(query, ";") != NULL)
            return expect(reader, query.first, what);
        if (!keep(reader, span_text(query), &reader->spec->query))
            return false;
    } else if (token_is(reader->token, "SELECT")) {
        return expect(reader, reader->token, what);
    } else if (!take_name(reader, what, &reader->spec->stream)) {
        return false;
    }
    return (take(reader, "TO") || expect(reader, reader->token, "TO and an address")) && read_addresses(reader);
}

static bool read_model(struct reader *reader)
{
    struct connector_spec *spec = reader->spec;

    return (take(reader, "AT") || expect(reader, reader->token, "AT and an address")) && read_addresses(reader) &&
           (take(reader, "INPUT") || expect(reader, reader->token, "INPUT and the fields that the model takes")) &&
           read_fields(reader, MAX_COLUMNS, &spec->inputs, &spec->input_count) &&
           (take(reader, "OUTPUT") || expect(reader, reader->token, "OUTPUT and the fields that the model gives")) &&
           read_fields(reader, MAX_COLUMNS, &spec->outputs, &spec->output_count);
}

static bool read_creation(struct reader *reader)
{
    static bool (*const bodies[])(struct reader *) = {read_source, read_source_type, read_sink, read_model};

    return bodies[reader->spec->kind](reader) && (!take(reader, "WITH") || read_options(reader));
}

static enum connector_kind kind_of(struct span span)
{
    const struct token *noun = definition_noun(span);

    if (!token_is(noun, "SOURCE"))
        return token_is(noun, "MODEL") ? CONNECTOR_MODEL : CONNECTOR_SINK;
    /* A source may be named "type". */
    return token_is(noun + 1, "TYPE") && noun + 2 < span.end && !token_is(noun + 2, "FROM") ? CONNECTOR_SOURCE_TYPE
                                                                                            : CONNECTOR_SOURCE;
}

static bool read_retry(struct definition_head *head, struct arena *arena, struct error *error)
{
    const struct token *token = head->span.first + 1;

    if (!token_is(token, "DEAD") || !token_is(token + 1, "LETTERS") || !token_is(token + 2, "FROM"))
        return definition_expect(head, token, "DEAD LETTERS FROM and a sink", error);
    token += 3;
    token += token_is(token, "SINK") && token + 1 < head->span.end;
    return definition_name_read(head, token, "sink", arena, error);
}

bool connector_statement_read(struct connector_statement *statement, const char *text, struct span span,
                              struct arena *arena, struct error *error)
{
    struct definition_head *head = &statement->head;
    bool retries = token_is(span.first, "RETRY");
    enum connector_kind kind = retries ? CONNECTOR_SINK : kind_of(span);

    *statement = (struct connector_statement){{.text = text, .span = span}, {.kind = kind}, retries};
    if (retries ? !read_retry(head, arena, error)
                : !definition_head_read(head, text, span, connector_kind_name(kind), arena, error))
        return false;
    statement->spec.name = head->name;
    struct reader reader = {head, &statement->spec, head->name_token + 1, arena, error};
    bool creates = !retries && head->verb == DEFINITION_CREATE;
    return (!creates || read_creation(&reader)) &&
           (reader.token >= span.end ||
            expect(&reader, reader.token,
                   creates && !statement->spec.options ? "WITH and options, or the end" : "the end"));
}

bool connector_spec_read(struct connector_spec *spec, struct text sql, struct arena *arena, struct error *error)
{
    struct arena tokens = {0};
    struct connector_statement statement;
    struct span all;
    bool ok = tokens_scan(sql, &tokens, &all, error) != NULL;

    while (ok && !span_empty(all) && token_is(all.end - 1, ";"))
        all.end--;
    ok = ok && (token_is(all.first, "CREATE") || error_set(error, ERROR_SYNTAX, "syntax error: expected CREATE")) &&
         connector_statement_read(&statement, sql.bytes, all, arena, error);
    if (ok)
        *spec = statement.spec;
    arena_free(&tokens);
    return ok;
}
