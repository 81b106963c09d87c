#include "store/stream_ddl.h"

#include "base/json.h"
#include "store/connector_users.h"
#include "store/file.h"
#include "store/guard.h"
#include "store/marks.h"
#include "store/stream_syntax.h"
#include "store/stream_versions.h"

#define TABLE_CONSTRAINT_WORDS "CONSTRAINT PRIMARY UNIQUE CHECK FOREIGN"

const struct token *statement_object(struct span statement)
{
    const struct token *name = statement.first + 2;

    if (token_is(name, "IF") && token_in(name + 1, "NOT EXISTS"))
        name += token_is(name + 1, "NOT") ? 3 : 2;
    if (token_is(name + 1, ".") && !token_spells(name, text_of("main")))
        return NULL;
    name += token_is(name + 1, ".") ? 2 : 0;
    return name < statement.end && (token_is_name(name) || name->kind == TOKEN_STRING) ? name : NULL;
}

void stream_place_transient(struct rewrite *rewrite, const struct token *name)
{
    if (token_is(name - 1, "."))
        rewrite_replace_token(rewrite, name - 2, TRANSIENT_SCHEMA);
    else
        rewrite_wrap(rewrite, (struct span){name, name + 1}, " " TRANSIENT_SCHEMA ".", "");
}

/* Sets *stream, which is NULL only for a missing one after IF EXISTS. Returns the token after the name, or NULL. */
static const struct token *find_stream(const struct execution *execution, struct rewrite *rewrite,
                                       const struct table **stream, struct error *error)
{
    const struct token *verb = rewrite->span.first;
    const struct token *name = token_in(verb + 1, "STREAM TABLE") ? statement_object(rewrite->span) : NULL;

    if (name == NULL) {
        stream_syntax_expect(execution->script, verb + 1, "STREAM and its name", error);
        return NULL;
    }
    struct text text = token_unquote(name, &rewrite->arena);
    *stream = catalog_find(execution->catalog, text);
    if (*stream != NULL ? (*stream)->kind == TABLE_STREAM : token_is(verb, "DROP") && token_is(verb + 2, "IF"))
        return name + 1;
    if (*stream != NULL) {
        error_set(error, ERROR_INVALID, "\"%s\" is not a stream", (*stream)->name);
    } else {
        error_set(error, ERROR_NOT_FOUND, "no such stream: %.*s", TEXT_SHOWN(text));
        catalog_suggest(execution->catalog, error);
    }
    script_blame(execution->script, name, error);
    return NULL;
}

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
    if (ok && existing != NULL && (existing->kind != TABLE_STREAM || !token_is(rewrite->span.first + 2, "IF"))) {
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

bool stream_drop(struct session *session, const struct execution *execution, struct rewrite *rewrite,
                 struct error *error)
{
    const struct table *stream = NULL;
    const struct token *rest = find_stream(execution, rewrite, &stream, error);

    if (rest == NULL)
        return false;
    if (rest != rewrite->span.end)
        return stream_syntax_expect(execution->script, rest, "the end", error);
    return stream == NULL ||
           (table_check_name(text_of(stream->name), error) && connector_check_unused(session->catalog, stream, error) &&
            session_reshape(session, stream->name, error) &&
            file_drop_stream(session->db, stream->schema, stream->name, error) && session_refresh(session, error));
}

static bool raise_watermark(struct session *session, const struct table *stream, struct instant time,
                            struct error *error)
{
    struct stream_state state;

    if (!stream_state_load(session->db, stream, &state, error))
        return false;
    struct instant now = session->db->clock->now(session->db->clock);
    struct mark mark = mark_begin((struct table *)stream, &state, now);
    state.watermark.reached = instant_later(mark.before, time);
    return session_save_state(session, stream, &state, error) && mark_end_in_session(&mark, &state, session, error);
}

bool stream_advance(struct session *session, const struct execution *execution, struct rewrite *rewrite,
                    struct error *error)
{
    const struct table *stream = NULL;
    const struct token *to = find_stream(execution, rewrite, &stream, error);
    struct buffer check = {0};

    if (to == NULL || stream == NULL)
        return false;
    if (!token_is(to, "TO") || to + 1 >= rewrite->span.end)
        return stream_syntax_expect(execution->script, to, "TO and a time", error);
    buffer_printf(&check, " weir_check(%d, 'ADVANCE STREAM', (", TYPE_TIMESTAMP);
    rewrite_replace(rewrite, (struct span){rewrite->span.first, to + 1}, "SELECT");
    rewrite_wrap(rewrite, (struct span){to + 1, rewrite->span.end}, buffer_string(&check), "))");
    buffer_free(&check);
    if (!execution_run(execution, rewrite, error))
        return false;
    struct instant time = stream_time_of(batch_get(execution->result->rows, 0, 0));
    result_clear_rows(execution->result);
    if (!instant_is_valid(time))
        return error_set(error, ERROR_INVALID, "ADVANCE STREAM needs a time, and got NULL");
    return raise_watermark(session, stream, time, error);
}

static bool set_options(struct session *session, const struct script *script, const struct table *stream,
                        const struct token *open, struct error *error)
{
    struct stream_options options = stream->options;
    struct arena arena = {0};
    struct buffer json = {0};
    bool ok = stream_syntax_options(script, token_inside(open), &options, &arena, &json, error);

    if (ok && !text_is(text_of(options.time), stream->options.time))
        ok = error_set(error, ERROR_INVALID, "the time column of a stream cannot be changed");
    if (ok && options.persists != stream->options.persists)
        ok = error_set(error, ERROR_INVALID, "persist is set when a stream is made, and cannot be changed");
    /* How far an idle stream had come under the old options must not be lost under the new. */
    ok = ok && raise_watermark(session, stream, INSTANT_NEVER, error) &&
         db_exec(session->db, error,
                 "UPDATE main.weir_stream_definitions SET options = json_patch(options, '{%q}') WHERE name = %Q",
                 json.bytes + (json.size > 0), stream->name);
    buffer_free(&json);
    arena_free(&arena);
    return ok && session_refresh(session, error);
}

bool stream_alter(struct session *session, const struct execution *execution, struct rewrite *rewrite,
                  struct error *error)
{
    const struct table *stream = NULL;
    const struct token *action = find_stream(execution, rewrite, &stream, error);
    const struct token *end = rewrite->span.end;
    enum type type = TYPE_ANY;

    if (action == NULL || stream == NULL)
        return false;
    if (token_is(action, "SET") && token_is(action + 1, "(") && token_skip(action + 1) == end)
        return set_options(session, execution->script, stream, action + 1, error);
    if (token_in(action, "RENAME DROP")) {
        error_set(error, ERROR_INVALID, "a stream can gain columns, but not lose or rename any, nor be renamed");
        error_hint(error, "create another stream, and fill it with INSERT ... SELECT");
        return script_blame(execution->script, action, error);
    }
    if (!token_is(action, "ADD"))
        return stream_syntax_expect(execution->script, action, "SET (options) or ADD COLUMN", error);
    rewrite_replace_token(rewrite, rewrite->span.first + 1, "TABLE");
    const char *name = arena_copy(&rewrite->arena, text_of(stream->name)); /* `stream` goes with its catalog */
    struct span definition = {MIN(action + 1 + token_is(action + 1, "COLUMN"), end), end};
    return stream_syntax_column(execution->script, rewrite, definition, &type, error) &&
           execution_run(execution, rewrite, error) && session_reshape(session, name, error) &&
           session_refresh(session, error) && session_find_stream(session, name, error) != NULL;
}
