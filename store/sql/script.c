#include "store/sql/script.h"

#include "base/bounds.h"
#include "store/sql/definition.h"
#include "store/sql/parameters.h"

const struct token *statement_verb(struct span statement)
{
    if (!token_is(statement.first, "WITH"))
        return statement.first;
    const struct token *token = statement.first;
    while (token < statement.end &&
           !(token_is(token - 1, ")") && token_in(token, "SELECT VALUES INSERT REPLACE UPDATE DELETE")))
        token = token_skip(token);
    return token;
}

static const struct token *pragma_name(struct span span)
{
    return span.first + (token_is(span.first + 2, ".") ? 3 : 1);
}

static enum statement_kind pragma_kind(struct span span)
{
    const struct token *name = pragma_name(span);

    if (token_is(name, "optimize")) /* it may run ANALYZE */
        return STATEMENT_SCHEMA;
    if (name + 1 >= span.end)
        return STATEMENT_OTHER;
    if (token_is(name, "foreign_keys"))
        return STATEMENT_FOREIGN_KEYS;
    return token_in(name, "user_version application_id defer_foreign_keys legacy_alter_table recursive_triggers")
               ? STATEMENT_SETTING
               : STATEMENT_OTHER;
}

static enum statement_kind kind_of(struct span span)
{
    static const struct {
        const char *verbs;
        const char *objects;
        enum statement_kind kind;
    } kinds[] = {
        {"SELECT VALUES", NULL, STATEMENT_SELECT},
        {"INSERT REPLACE UPDATE DELETE", NULL, STATEMENT_CHANGE},
        {"EXPLAIN", "WATCH", STATEMENT_EXPLAIN_WATCH},
        {"ASSERT", NULL, STATEMENT_ASSERT},
        {"BEGIN", NULL, STATEMENT_BEGIN},
        {"COMMIT END", NULL, STATEMENT_COMMIT},
        {"SAVEPOINT RELEASE", NULL, STATEMENT_SAVEPOINT},
        {"VACUUM", NULL, STATEMENT_VACUUM},
        {"ALTER", NULL, STATEMENT_ALTER},
        {"DROP", "STREAM", STATEMENT_DROP_STREAM},
        {"ADVANCE", NULL, STATEMENT_ADVANCE_STREAM},
        {"CREATE DROP", "FLOW", STATEMENT_FLOW},
        {"CREATE DROP PAUSE RESUME", "SOURCE SINK MODEL", STATEMENT_CONNECTOR},
        {"DROP PAUSE RESUME STOP", "PROJECT", STATEMENT_PROJECT},
        {"RETRY", NULL, STATEMENT_CONNECTOR},
        {"PAUSE RESUME REBUILD", NULL, STATEMENT_FLOW},
        {"CREATE DROP ANALYZE REINDEX", NULL, STATEMENT_SCHEMA},
    };
    const struct token *verb = statement_verb(span);

    if (token_is(verb, "PRAGMA"))
        return pragma_kind(span);
    if (token_is(span.first, "CREATE") && token_in(definition_noun(span), "FLOW SOURCE SINK MODEL"))
        return token_is(definition_noun(span), "FLOW") ? STATEMENT_FLOW : STATEMENT_CONNECTOR;
    if (token_is(span.first, "CREATE") && token_in(definition_noun(span), "STREAM PROJECT"))
        return token_is(definition_noun(span), "STREAM") ? STATEMENT_CREATE_STREAM : STATEMENT_PROJECT;
    if (token_is(verb, "ROLLBACK"))
        return span_find(span, "TO") == span.end ? STATEMENT_ROLLBACK : STATEMENT_SAVEPOINT;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (token_in(verb, kinds[i].verbs) && (kinds[i].objects == NULL || token_in(verb + 1, kinds[i].objects)))
            return kinds[i].kind;
    }
    return STATEMENT_OTHER;
}

/* A trigger's body holds semicolons. It ends at the END that follows one. */
static const struct token *statement_end(struct span rest)
{
    const struct token *token = rest.first;

    if (token_is(token, "EXPLAIN"))
        token += token_is(token + 1, "QUERY") ? 3 : 1;
    bool trigger = token_is(token, "CREATE") && token_is(token + 1 + token_in(token + 1, "TEMP TEMPORARY"), "TRIGGER");
    const struct token *end = span_find(rest, ";");
    while (trigger && end < rest.end && !(token_is(end - 1, "END") && token_is(end - 2, ";")))
        end = span_find((struct span){end + 1, rest.end}, ";");
    return end;
}

static bool split(struct script *script, struct span rest, struct error *error)
{
    size_t most = 1;

    for (const struct token *token = rest.first; token < rest.end; token++)
        most += token_is(token, ";");
    script->statements = ARENA_NEW(&script->arena, struct statement, most);
    if (script->statements == NULL)
        return error_no_memory(error);
    while (!span_empty(rest)) {
        struct span span = {rest.first, statement_end(rest)};
        if (!span_empty(span))
            script->statements[script->statement_count++] = (struct statement){span, kind_of(span)};
        rest.first = span.end + 1;
    }
    return script->statement_count > 0 || error_set(error, ERROR_SYNTAX, "the request holds no SQL statement");
}

bool script_blame(const struct script *script, const struct token *token, struct error *error)
{
    error->position = (uint32_t)(token->text.bytes - script->text.bytes) + 1;
    return false;
}

static bool check_transaction_words(const struct script *script, struct span span, struct error *error)
{
    const struct token *token = span.first + 1;

    token += token_is(span.first, "BEGIN") && token_in(token, "DEFERRED IMMEDIATE EXCLUSIVE");
    if (token_is(token, "TRANSACTION"))
        token += 1 + token_is_name(token + 1);
    if (token >= span.end)
        return true;
    error_set(error, ERROR_SYNTAX, "near \"%.*s\": syntax error", TEXT_SHOWN(token->text));
    return script_blame(script, token, error);
}

static bool check_transactions(const struct script *script, struct error *error)
{
    const struct token *open = NULL;
    const struct token *stray = NULL;

    for (size_t i = 0; i < script->statement_count && stray == NULL; i++) {
        const struct statement *statement = &script->statements[i];
        if (statement->kind < STATEMENT_BEGIN || statement->kind > STATEMENT_ROLLBACK)
            continue;
        if (!check_transaction_words(script, statement->span, error))
            return false;
        if ((statement->kind == STATEMENT_BEGIN) == (open != NULL))
            stray = open ? open : statement->span.first;
        open = open ? NULL : statement->span.first;
    }
    stray = stray ? stray : open;
    if (stray == NULL)
        return true;
    error_set(error, ERROR_INVALID, "this %.*s has no %s in the same request", TEXT_SHOWN(stray->text),
              token_is(stray, "BEGIN") ? "COMMIT" : "BEGIN");
    error_hint(error, "one request is one transaction: send all of its statements together");
    return script_blame(script, stray, error);
}

static bool check_foreign_keys(struct script *script, size_t index, struct error *error)
{
    struct span span = script->statements[index].span;
    const struct token *value = pragma_name(span) + 2;
    struct text word = token_unquote(value, &script->arena);

    if (value < span.end && text_in(word, "ON TRUE YES 1"))
        return true;
    bool first = index == 0 || (index == 1 && script->statements[0].kind == STATEMENT_BEGIN);
    if (value < span.end && text_in(word, "OFF FALSE NO 0") && first && index + 1 < script->statement_count) {
        script->without_foreign_keys = true;
        return true;
    }
    error_set(error, ERROR_INVALID, "foreign keys can be turned off only at the start of a migration");
    error_hint(error, "send PRAGMA foreign_keys = OFF first, and the migration's statements in the same request");
    return script_blame(script, span.first, error);
}

static bool check_vacuum(const struct script *script, struct span span, struct error *error)
{
    if (span_find(span, "INTO") != span.end)
        error_set(error, ERROR_DENIED, "VACUUM INTO is not allowed: SQL cannot reach other files");
    else if (script->statement_count > 1 || span.first + 1 + token_is(span.first + 1, "main") != span.end)
        error_set(error, ERROR_INVALID, "VACUUM must be all that a request holds");
    else
        return true;
    return script_blame(script, span.first, error);
}

struct script script_explained(const struct script *script, struct statement *statement)
{
    struct script explained = *script;

    statement->span = (struct span){script->statements[0].span.first + 2, script->statements[0].span.end};
    statement->kind = kind_of(statement->span);
    explained.arena = (struct arena){0};
    explained.statements = statement;
    return explained;
}

/* Plans are made on the loop, which cannot see what other statements of a transaction have done. */
static bool check_explain_watch(const struct script *script, struct span span, struct error *error)
{
    if (script->statement_count > 1) {
        error_set(error, ERROR_INVALID, "EXPLAIN WATCH must be all that a request holds");
        return script_blame(script, span.first, error);
    }
    if (token_in(span.first + 2, "SELECT VALUES WITH") &&
        kind_of((struct span){span.first + 2, span.end}) <= STATEMENT_OTHER)
        return true;
    error_set(error, ERROR_SYNTAX, "syntax error: write EXPLAIN WATCH SELECT ...");
    return script_blame(script, span.first + 2, error);
}

bool script_check_readable(struct text table, struct error *error)
{
    if (!text_in(table, PRIVATE_TABLES " " INDEX_SAMPLES " sqlite_dbpage sqlite_stmt"))
        return true;
    error_set(error, ERROR_DENIED, "%.*s holds secrets, so SQL cannot read it", TEXT_SHOWN(table));
    return text_is(table, CONNECTOR_DEFINITIONS) && error_hint(error, "read weir_connectors");
}

/* The private table that a token names, or an empty text. A string names one where SQLite would take it for a table. A
 * virtual table's module writes SQL of its own with its arguments, so there the name counts inside a token too. */
static struct text private_name(const struct token *token, bool is_argument)
{
    if (token->text.size < strlen("weir_users") ||
        (token->kind == TOKEN_STRING && !is_argument && !token_in(token - 1, "FROM JOIN IN , ( .")))
        return (struct text){0};
    for (const char *names = PRIVATE_TABLES " " INDEX_SAMPLES; *names != '\0'; names += strspn(names, " ")) {
        struct text name = {names, strcspn(names, " ")};
        if (token->text.size >= name.size && token_spells(token, name))
            return name;
        for (size_t at = 0; is_argument && at + name.size <= token->text.size; at++) {
            if (text_equal_nocase((struct text){token->text.bytes + at, name.size}, name))
                return name;
        }
        names += name.size;
    }
    return (struct text){0};
}

/* SQLite does not ask the authorizer about the columns of a USING join, nor about a table that it copies whole. */
static bool check_readable(const struct script *script, struct span all, struct error *error)
{
    bool is_argument = false;

    for (const struct token *token = all.first; token < all.end; token++) {
        if (token_is(token, ";"))
            is_argument = false;
        else if (token_is(token, "VIRTUAL") && token_is(token + 1, "TABLE"))
            is_argument = true;
        struct text name = private_name(token, is_argument);
        if (name.size > 0)
            return script_check_readable(name, error) || script_blame(script, token, error);
    }
    return true;
}

/* A kind that is not listed changes definitions. */
static enum role role_of(const struct script *script, const struct statement *statement)
{
    switch (statement->kind) {
    case STATEMENT_CHANGE:
    case STATEMENT_SAVEPOINT:
    case STATEMENT_ADVANCE_STREAM:
        return ROLE_WRITE;
    case STATEMENT_FOREIGN_KEYS:
        return script->without_foreign_keys ? ROLE_DESIGN : ROLE_WRITE;
    case STATEMENT_SETTING:
        return token_is(pragma_name(statement->span), "defer_foreign_keys") ? ROLE_WRITE : ROLE_DESIGN;
    default:
        return statement->kind < STATEMENT_CHANGE ? ROLE_READ : ROLE_DESIGN;
    }
}

static bool classify(struct script *script, struct error *error)
{
    for (size_t i = 0; i < script->statement_count; i++) {
        enum statement_kind kind = script->statements[i].kind;
        if (kind == STATEMENT_FOREIGN_KEYS && !check_foreign_keys(script, i, error))
            return false;
        if (kind == STATEMENT_VACUUM && !check_vacuum(script, script->statements[i].span, error))
            return false;
        if (kind == STATEMENT_EXPLAIN_WATCH && !check_explain_watch(script, script->statements[i].span, error))
            return false;
        script->role = MAX(script->role, role_of(script, &script->statements[i]));
        script->writes = script->writes || kind >= STATEMENT_CHANGE;
        script->alone = script->alone || kind == STATEMENT_SETTING || kind == STATEMENT_VACUUM;
    }
    script->alone = script->alone || script->without_foreign_keys;
    return true;
}

bool script_parse(struct script *script, struct text sql, struct error *error)
{
    struct span all;

    if (sql.size > MAX_SQL_BYTES) {
        error_too_large(error, "SQL text of %zu bytes is over the limit of 1 MiB", sql.size);
        return error_hint(error, "send values as parameters, or load rows as a file");
    }
    if (!text_is_utf8(sql))
        return error_set(error, ERROR_SYNTAX, "the SQL text is not UTF-8");
    script->text = (struct text){arena_copy(&script->arena, sql), sql.size};
    if (script->text.bytes == NULL)
        return error_no_memory(error);
    struct token *tokens = tokens_scan(script->text, &script->arena, &all, error);
    return tokens != NULL && parameters_number(script, tokens, error) && split(script, all, error) &&
           check_transactions(script, error) && check_readable(script, all, error) && classify(script, error);
}

void script_free(struct script *script)
{
    arena_free(&script->arena);
    *script = (struct script){0};
}
