/* CREATE [OR REPLACE] STREAM, with columns or from JSON. */
#include "base/json.h"
#include "store/file.h"
#include "store/stream_ddl.h"
#include "store/stream_syntax.h"
#include "store/stream_versions.h"

#define TABLE_CONSTRAINT_WORDS "CONSTRAINT PRIMARY UNIQUE CHECK FOREIGN"

struct creation {
    const struct script *script;
    struct rewrite *rewrite;
    struct stream_options options;
    struct buffer json; /* members that each start with a comma */
    const char *time_column;
};

/* Edits the types, and finds or adds the time column. */
static bool read_columns(struct creation *creation, const struct token *open, struct error *error)
{
    struct rewrite *rewrite = creation->rewrite;
    const char *wanted = creation->options.time;
    struct span last = {open, open};
    bool has_ts = false;

    for (struct span list = token_inside(open), item;
         span_next_item(&list, &item) && !token_in(item.first, TABLE_CONSTRAINT_WORDS); last = item) {
        enum type type = TYPE_ANY;
        if (!stream_syntax_column(creation->script, rewrite, item, &type, error))
            return false;
        has_ts = has_ts || token_spells(item.first, text_of("ts"));
        if (type == TYPE_TIMESTAMP && creation->time_column == NULL &&
            (!wanted || token_spells(item.first, text_of(wanted))))
            creation->time_column = arena_copy(&rewrite->arena, token_unquote(item.first, &rewrite->arena));
    }
    if (span_empty(last))
        return stream_syntax_expect(creation->script, open + 1, "a column", error);
    if (creation->time_column != NULL)
        return true;
    if (has_ts || (wanted != NULL && !text_is(text_of(wanted), "ts"))) {
        error_set(error, ERROR_INVALID, "the time column \"%s\" must be a TIMESTAMP column", wanted ? wanted : "ts");
        return script_blame(creation->script, open, error);
    }
    creation->time_column = "ts";
    rewrite_wrap(rewrite, last, "", ", ts TIMESTAMP TEXT");
    return true;
}

/* Edits the statement into a CREATE TABLE. */
static bool read_creation(struct creation *creation, const struct token *open, struct error *error)
{
    struct rewrite *rewrite = creation->rewrite;

    if (!token_is(open, "("))
        return stream_syntax_expect(creation->script, open, "the stream's columns in parentheses", error);
    struct span rest = {token_skip(open), rewrite->span.end};
    if (!span_empty(rest) &&
        !(token_is(rest.first, "WITH") && token_is(rest.first + 1, "(") && token_skip(rest.first + 1) == rest.end))
        return stream_syntax_expect(creation->script, rest.first, "WITH (options), or the end", error);
    if (!span_empty(rest) && !stream_syntax_options(creation->script, token_inside(rest.first + 1), &creation->options,
                                                    &rewrite->arena, &creation->json, error))
        return false;
    if (!creation->options.persists && span_search(token_inside(open), "REFERENCES") != NULL)
        return error_set(error, ERROR_INVALID, "a stream that has persist = false cannot have a foreign key");
    rewrite_replace_token(rewrite, rewrite->span.first + 1, "TABLE");
    rewrite_replace(rewrite, rest, "");
    if (!read_columns(creation, open, error))
        return false;
    if (creation->options.time == NULL) {
        buffer_append_string(&creation->json, ",\"time\":");
        json_append_string(&creation->json, text_of(creation->time_column));
    }
    buffer_append_byte(&creation->json, '}');
    if (buffer_string(&creation->json) == NULL)
        return error_no_memory(error);
    creation->json.bytes[0] = '{';
    return true;
}

static bool create_from_json(struct session *session, const struct execution *execution, struct rewrite *rewrite,
                             struct error *error)
{
    const struct token *given = rewrite->span.first + 3;
    struct value json = value_null();

    if (given->kind == TOKEN_STRING)
        json = value_text(token_unquote(given, &rewrite->arena));
    else if (given->kind == TOKEN_PARAMETER)
        json = batch_get(execution->parameters, execution->parameter_row, given->parameter - 1);
    if (json.kind != VALUE_TEXT || given + 1 != rewrite->span.end)
        return stream_syntax_expect(execution->script, given, "a stream's definition as a string of JSON", error);
    return stream_versions_define(session, value_bytes(json), error) || script_blame(execution->script, given, error);
}

static bool keep_or_add_column(struct session *session, const struct execution *execution, const char *name,
                               struct span definition, struct error *error)
{
    const struct table *stream = catalog_find(session->catalog, text_of(name));
    struct rewrite rewrite = {.span = definition};
    struct buffer opening = {0};
    int column = table_find_column(stream, token_unquote(definition.first, &rewrite.arena));
    enum type type = TYPE_ANY;
    bool ok = true;

    if (column < 0) {
        buffer_printf(&opening, "ALTER TABLE %s ADD COLUMN ", stream->qualified);
        rewrite_wrap(&rewrite, definition, buffer_string(&opening), "");
        ok = stream_add_column(session, execution, &rewrite, stream, definition, error);
    } else if ((ok = stream_syntax_column(execution->script, &rewrite, definition, &type, error)) &&
               type != stream->columns[column].type) {
        error_set(error, ERROR_CONFLICT, "column \"%s\" is %s, and its type cannot be changed",
                  stream->columns[column].name, type_name(stream->columns[column].type));
        ok = script_blame(execution->script, definition.first, error);
    }
    buffer_free(&opening);
    rewrite_free(&rewrite);
    return ok;
}

/* OR REPLACE of a stream that exists. It loses nothing: it gains the columns that it lacks, and takes the options. */
static bool extend(struct session *session, const struct execution *execution, const char *name, struct span rest,
                   struct error *error)
{
    const struct token *with = token_skip(rest.first);
    bool ok = table_check_name(text_of(name), error);

    for (struct span list = token_inside(rest.first), item;
         ok && span_next_item(&list, &item) && !token_in(item.first, TABLE_CONSTRAINT_WORDS);)
        ok = keep_or_add_column(session, execution, name, item, error);
    return ok &&
           (with == rest.end || stream_set_options(session, execution->script,
                                                   catalog_find(session->catalog, text_of(name)), with + 1, error));
}

bool stream_create(struct session *session, const struct execution *execution, struct rewrite *rewrite,
                   struct error *error)
{
    const struct token *token = statement_object(rewrite->span);
    struct creation creation = {execution->script, rewrite, .options = stream_options_default()};

    if (token_is(rewrite->span.first + 2, "FROM"))
        return create_from_json(session, execution, rewrite, error);
    if (token == NULL)
        return stream_syntax_expect(execution->script, rewrite->span.first + 2, "the stream's name", error);
    const char *name = arena_copy(&rewrite->arena, token_unquote(token, &rewrite->arena));
    if (name == NULL)
        return error_no_memory(error);
    const struct table *existing = catalog_find(session->catalog, text_of(name));
    bool ok = read_creation(&creation, token + 1, error);
    bool replaces = token_is(rewrite->span.first, "REPLACE");
    if (replaces)
        rewrite_replace_token(rewrite, rewrite->span.first, "CREATE");
    if (ok && replaces && existing != NULL && existing->kind == TABLE_STREAM) {
        ok = extend(session, execution, name, (struct span){token + 1, rewrite->span.end}, error);
    } else if (ok && existing != NULL && (existing->kind != TABLE_STREAM || !token_is(rewrite->span.first + 2, "IF"))) {
        error_set(error, ERROR_CONFLICT, "\"%s\" already exists%s", existing->name,
                  existing->kind == TABLE_STREAM ? "" : ", and is not a stream");
        ok = script_blame(execution->script, token, error);
    } else if (ok && existing == NULL) {
        if (!creation.options.persists)
            stream_place_transient(rewrite, token);
        ok = execution_run(execution, rewrite, error) &&
             file_add_stream(session->db, creation.options.persists ? "main" : TRANSIENT_SCHEMA, name,
                             creation.time_column, creation.json.bytes, error) &&
             session_refresh(session, error) && session_find_stream(session, name, error) != NULL;
    }
    buffer_free(&creation.json);
    return ok;
}
