#include "store/stream_syntax.h"

#include "base/json.h"
#include "store/coerce.h"
#include "store/sql/type_name.h"

#define CONSTRAINT_WORDS "CONSTRAINT PRIMARY NOT NULL UNIQUE CHECK DEFAULT COLLATE REFERENCES GENERATED AS"

bool stream_syntax_expect(const struct script *script, const struct token *token, const char *expected,
                          struct error *error)
{
    error_set(error, ERROR_SYNTAX, "syntax error: expected %s", expected);
    return script_blame(script, token, error);
}

/* Rows that are there when a column is added show its default as it is written, so it must be in the stored form. */
static bool check_default(const struct script *script, struct rewrite *rewrite, const struct token *literal,
                          enum type type, struct error *error)
{
    struct value value = value_text(token_unquote(literal, &rewrite->arena));
    struct buffer scratch = {0};
    struct buffer stored = {0};

    if (literal->kind != TOKEN_STRING && (literal->kind != TOKEN_NUMBER || text_starts_with(literal->text, "0x")))
        return true;
    bool ok = coerce_value(&value, type, &scratch, error);
    if (ok && type == TYPE_TIMESTAMP) {
        buffer_append_quoted(&stored, value_bytes(value), '\'');
    } else if (ok && type == TYPE_BOOL) {
        buffer_printf(&stored, "%d", (int)value.integer);
    } else if (ok && type == TYPE_SAMPLES) {
        buffer_append_string(&stored, "x'");
        for (uint32_t i = 0; i < value.size; i++)
            buffer_printf(&stored, "%02x", (unsigned char)value.bytes[i]);
        buffer_append_byte(&stored, '\'');
    }
    if (stored.size > 0 || stored.failed)
        rewrite_replace_token(rewrite, literal, buffer_string(&stored));
    buffer_free(&scratch);
    buffer_free(&stored);
    return ok || error_context(error, "DEFAULT") || script_blame(script, literal, error);
}

bool stream_syntax_column(const struct script *script, struct rewrite *rewrite, struct span definition, enum type *type,
                          struct error *error)
{
    if (span_empty(definition))
        return stream_syntax_expect(script, definition.first, "a column", error);
    struct span words = {definition.first + 1, definition.end};
    words.end = span_find(words, CONSTRAINT_WORDS);
    if (!type_name_read(words, type)) {
        error_set(error, ERROR_INVALID, "column %.*s has %s", TEXT_SHOWN(definition.first->text),
                  span_empty(words) ? "no type" : "a type that streams do not have");
        error_hint(error, "the types are TEXT, INT, LONG, FLOAT, DOUBLE, BOOL, BLOB, JSON, TIMESTAMP, INT[] and ANY");
        return script_blame(script, span_empty(words) ? definition.first : words.first, error);
    }
    rewrite_replace(rewrite, words, type_declaration(*type));
    const struct token *literal = span_find(definition, "DEFAULT") + 1;
    return literal >= definition.end || check_default(script, rewrite, literal, *type, error);
}

static bool read_option(const struct script *script, struct span item, struct stream_options *options,
                        struct arena *arena, struct buffer *json, struct error *error)
{
    const struct token *value = item.first + 2;

    if (item.end - item.first != 3 || item.first->kind != TOKEN_WORD || !token_is(item.first + 1, "=") ||
        value->kind == TOKEN_SYMBOL || value->kind == TOKEN_PARAMETER)
        return stream_syntax_expect(script, item.first, "an option, such as keep = '30d'", error);
    char *name = arena_copy(arena, item.first->text);
    struct text text = token_is(value, "NULL") ? text_of("off") : token_unquote(value, arena);
    if (name == NULL)
        return error_no_memory(error);
    for (char *c = name; *c != '\0'; c++)
        *c = text_lower(*c);
    if (!stream_options_set(options, text_of(name), text, arena, error)) {
        error->code = error->code == ERROR_SYNTAX ? ERROR_INVALID : error->code;
        return script_blame(script, item.first, error);
    }
    if (strcmp(name, "persist") == 0) /* start-up finds such streams by this one spelling */
        text = text_of(options->persists ? "true" : "false");
    buffer_printf(json, ",\"%s\":", name);
    json_append_string(json, text);
    return true;
}

bool stream_syntax_options(const struct script *script, struct span list, struct stream_options *options,
                           struct arena *arena, struct buffer *json, struct error *error)
{
    for (struct span item; span_next_item(&list, &item);) {
        if (!read_option(script, item, options, arena, json, error))
            return false;
    }
    return (buffer_string(json) != NULL && !arena->failed) || error_no_memory(error);
}
