#include "server/flow/run/form.h"

#include "base/json.h"
#include "protocol/formats/json_reader.h"
#include "store/sql/definition_form.h"

#define MAX_FORM_ITEMS 4096
/* What GET adds to the form. */
#define REPORTED_MEMBERS \
    "sql state watermark lag lag_rows late_rows state_bytes last_error inputs targets description meta"
#define REPORTED_STEP_MEMBERS "rows_in rows_out state_bytes"

static struct text between(const char *start, const char *end)
{
    return (struct text){start, (size_t)(end - start)};
}

static const char *token_end(const struct token *token)
{
    return token->text.bytes + token->text.size;
}

void flow_form_append_step(struct span step, struct buffer *json)
{
    const struct token *first = step.first;
    struct buffer text = {0};

    for (const struct token *end = token_is(first, "LEFT") ? span_find(step, "JOIN") : first;
         first <= end && first < step.end; first++) {
        buffer_append_string(&text, first > step.first ? " " : "");
        for (size_t i = 0; i < first->text.size; i++)
            buffer_append_byte(&text, text_lower(first->text.bytes[i]));
    }
    buffer_append_string(json, "\"step\":");
    json_append_string(json, buffer_text(&text));
    text.size = 0;
    for (const struct token *token = first; token < step.end; token++) {
        struct text gap = token > first ? between(token_end(token - 1), token->text.bytes) : text_of("");
        gap = text_trim(gap).size > 0 ? text_of(" ") : gap;
        buffer_append(&text, gap.bytes, gap.size);
        buffer_append(&text, token->text.bytes, token->text.size);
    }
    buffer_append_string(json, ",\"text\":");
    json_append_string(json, buffer_text(&text));
    json->failed = json->failed || text.failed;
    buffer_free(&text);
}

/* Checks that the text can neither end its step nor hide what follows it. */
static bool check_one_step(struct text text, struct arena *arena, struct error *error)
{
    const char *at = text.bytes;
    struct span all;

    if (tokens_scan(text, arena, &all, error) == NULL)
        return false;
    for (const struct token *token = all.first; token <= all.end; at = token_end(token++)) {
        if (text_trim(between(at, token->text.bytes)).size > 0)
            return error_set(error, ERROR_INVALID, "its text cannot hold a comment");
        if (token_is(token, ";") || (token_is(token, "|") && text_starts_with(token[1].text, ">"))) {
            error_set(error, ERROR_INVALID, "its text cannot hold %s", token_is(token, ";") ? "a semicolon" : "|>");
            return error_hint(error, "give each step an element of its own");
        }
    }
    return true;
}

static bool append_step(struct json_reader *reader, const struct json_item *step, struct buffer *sql,
                        struct error *error)
{
    struct text keyword = text_of(""), text = text_of("");

    if (step->kind != JSON_OBJECT)
        return error_set(error, ERROR_INVALID,
                         "it must be an object such as {\"step\": \"where\", \"text\": \"n > 0\"}");
    JSON_EACH_PART(member, reader, step) {
        if (text_in(member->key, "step text") && member->kind == JSON_STRING)
            *(text_is(member->key, "step") ? &keyword : &text) = member->text;
        else if (!text_in(member->key, REPORTED_STEP_MEMBERS))
            return error_set(error, ERROR_INVALID, "it takes the strings \"step\" and \"text\"; check \"%.*s\"",
                             TEXT_SHOWN(member->key));
    }
    bool is_words = text_trim(keyword).size > 0;
    for (size_t i = 0; i < keyword.size; i++) {
        char c = text_lower(keyword.bytes[i]);
        is_words = is_words && (c == ' ' || (c >= 'a' && c <= 'z'));
        buffer_append_byte(sql, (char)(c == ' ' ? c : c - 'a' + 'A'));
    }
    if (!is_words)
        return error_set(error, ERROR_INVALID, "\"step\" must be its keyword, such as \"where\"");
    buffer_append_string(sql, text.size > 0 ? " " : "");
    buffer_append(sql, text.bytes, text.size);
    return check_one_step(text, &reader->arena, error);
}

static bool append_steps(struct json_reader *reader, const struct json_item *steps, struct buffer *sql,
                         struct error *error)
{
    unsigned number = 0;

    if (steps == NULL || steps->kind != JSON_ARRAY || json_item_after(reader, steps) == steps + 1)
        return error_set(error, ERROR_INVALID, "a flow needs \"steps\", an array with an element for each step");
    JSON_EACH_PART(step, reader, steps) {
        buffer_append_string(sql, ++number == 1 ? " AS\n" : "\n|> ");
        if (!append_step(reader, step, sql, error))
            return error_context(error, "step %u", number);
    }
    return true;
}

static bool append_options(const struct json_reader *reader, const struct json_item *options, struct buffer *sql,
                           struct error *error)
{
    bool any = false;

    if (options->kind != JSON_OBJECT && options->kind != JSON_NULL)
        return error_set(error, ERROR_INVALID, "\"options\" must be an object");
    JSON_EACH_PART(option, reader, options) {
        if (option->kind == JSON_NULL)
            continue;
        buffer_append_string(sql, any ? ", " : " WITH (");
        if (text_in(option->key, "start memory description meta"))
            buffer_append(sql, option->key.bytes, option->key.size);
        else
            buffer_append_quoted(sql, option->key, '"');
        buffer_append_string(sql, " = ");
        buffer_append_quoted(sql, option->text, '\'');
        any = true;
    }
    buffer_append_string(sql, any ? ")" : "");
    return true;
}

static bool read_json(struct json_reader *reader, struct text name, struct text given, struct buffer *sql,
                      struct error *error)
{
    const struct json_item *steps = NULL, *options = NULL;

    if (json_read(reader, given, error) != JSON_OK)
        return false;
    if (reader->overflowed)
        return error_set(error, ERROR_LIMIT, "a flow's JSON may have %d parts at most", MAX_FORM_ITEMS);
    JSON_EACH_PART(member, reader, reader->items) {
        if (text_is(member->key, "steps"))
            steps = member;
        else if (text_is(member->key, "options"))
            options = member;
        else if (text_is(member->key, "name") && !form_check_name("flow", name, member->text, error))
            return false;
        else if (!text_in(member->key, "name " REPORTED_MEMBERS))
            return error_set(error, ERROR_INVALID, "a flow has \"name\", \"options\" and \"steps\", and no \"%.*s\"",
                             TEXT_SHOWN(member->key));
    }
    return (options == NULL || append_options(reader, options, sql, error)) && append_steps(reader, steps, sql, error);
}

bool flow_form_read(struct text name, struct text given, struct buffer *sql, struct error *error)
{
    struct json_reader reader = {.listed_depth = 3, .max_items = MAX_FORM_ITEMS};

    form_append_opening(sql, "CREATE OR REPLACE", "flow", "", name);
    bool ok = read_json(&reader, name, given, sql, error);
    json_reader_free(&reader);
    return ok;
}
