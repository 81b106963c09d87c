#include "store/stream_ddl.h"

#include "base/stored_time.h"
#include "store/connector_users.h"
#include "store/file.h"
#include "store/guard.h"
#include "store/marks.h"
#include "store/stream_syntax.h"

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
    struct instant time = stored_time_of(batch_get(execution->result->rows, 0, 0));
    result_clear_rows(execution->result);
    if (!instant_is_valid(time))
        return error_set(error, ERROR_INVALID, "ADVANCE STREAM needs a time, and got NULL");
    return raise_watermark(session, stream, time, error);
}

bool stream_set_options(struct session *session, const struct script *script, const struct table *stream,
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

bool stream_add_column(struct session *session, const struct execution *execution, struct rewrite *rewrite,
                       const struct table *stream, struct span definition, struct error *error)
{
    const char *name = arena_copy(&rewrite->arena, text_of(stream->name)); /* `stream` goes with its catalog */
    enum type type = TYPE_ANY;

    return (name != NULL || error_no_memory(error)) &&
           stream_syntax_column(execution->script, rewrite, definition, &type, error) &&
           execution_run(execution, rewrite, error) && session_redefine(session, name, error) &&
           session_refresh(session, error) && session_find_stream(session, name, error) != NULL;
}

bool stream_alter(struct session *session, const struct execution *execution, struct rewrite *rewrite,
                  struct error *error)
{
    const struct table *stream = NULL;
    const struct token *action = find_stream(execution, rewrite, &stream, error);
    const struct token *end = rewrite->span.end;

    if (action == NULL || stream == NULL)
        return false;
    if (token_is(action, "SET") && token_is(action + 1, "(") && token_skip(action + 1) == end)
        return stream_set_options(session, execution->script, stream, action + 1, error);
    if (token_in(action, "RENAME DROP")) {
        error_set(error, ERROR_INVALID, "a stream can gain columns, but not lose or rename any, nor be renamed");
        error_hint(error, "create another stream, and fill it with INSERT ... SELECT");
        return script_blame(execution->script, action, error);
    }
    if (!token_is(action, "ADD"))
        return stream_syntax_expect(execution->script, action, "SET (options) or ADD COLUMN", error);
    rewrite_replace_token(rewrite, rewrite->span.first + 1, "TABLE");
    struct span definition = {MIN(action + 1 + token_is(action + 1, "COLUMN"), end), end};
    return stream_add_column(session, execution, rewrite, stream, definition, error);
}
