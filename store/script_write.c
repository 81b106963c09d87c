#include "store/script_write.h"

#include "store/checked_writes.h"
#include "store/connector_session.h"
#include "store/connector_users.h"
#include "store/flow_session.h"
#include "store/guard.h"
#include "store/journal.h"
#include "store/projects.h"
#include "store/sql/definition.h"
#include "store/stream_check.h"
#include "store/stream_ddl.h"

static bool run_change(struct session *session, const struct execution *execution, struct rewrite *rewrite,
                       struct error *error)
{
    const struct table *numbered = NULL;

    if (!checked_writes_rewrite(session->catalog, rewrite, &numbered, error) ||
        (numbered != NULL && !stream_next_rowid(session, numbered, &session->next_rowid, error)))
        return false;
    /* Inside a trigger, changes() is about the trigger's own statements, which only SQLite knows. */
    session->changes_stale = span_search(rewrite->span, "changes") != NULL;
    bool ok = execution_run(execution, rewrite, error);
    session->changes = execution->result->changes = sqlite3_changes64(session->db->sqlite);
    session->changes_stale = true;
    return ok;
}

/* What DROP TABLE or ALTER TABLE names, or NULL. */
static const struct table *object_of(const struct session *session, struct rewrite *rewrite)
{
    const struct token *verb = rewrite->span.first;
    const struct token *name =
        token_in(verb, "DROP ALTER") && token_is(verb + 1, "TABLE") ? statement_object(rewrite->span) : NULL;

    return name ? catalog_find(session->catalog, token_unquote(name, &rewrite->arena)) : NULL;
}

static bool is_transient(const struct session *session, struct rewrite *rewrite, const struct token *name)
{
    const struct table *table = catalog_find(session->catalog, token_unquote(name, &rewrite->arena));

    return token_is_name(name) && table != NULL && table->kind == TABLE_STREAM && !table->options.persists;
}

/* An index goes where its stream is. What is stored in the file cannot refer to another database at all. */
static bool follow_transient(const struct session *session, struct rewrite *rewrite, struct error *error)
{
    const struct token *verb = rewrite->span.first;
    const struct token *on = span_find(rewrite->span, "ON");

    if (token_is(verb, "CREATE") && token_in(verb + 1, "INDEX UNIQUE") && on < rewrite->span.end &&
        is_transient(session, rewrite, on + 1))
        stream_place_transient(rewrite, on - 1);
    if (!token_is(verb, "CREATE") || !token_in(verb + 1, "VIEW TRIGGER"))
        return true;
    for (const struct token *token = verb; token < rewrite->span.end; token++) {
        if ((token_in(token, "FROM JOIN INTO UPDATE") || (token == on && token_is(verb + 1, "TRIGGER"))) &&
            is_transient(session, rewrite, token + 1))
            return error_set(error, ERROR_INVALID, "views and triggers cannot use %.*s, which has persist = false",
                             TEXT_SHOWN(token[1].text));
    }
    return true;
}

/* Adding or renaming a column leaves the stored rows alone. */
static bool reshape(struct session *session, struct span statement, const struct table *object, struct error *error)
{
    const struct token *action = statement_object(statement) + 1;
    bool keeps_rows = token_is(statement.first, "ALTER") &&
                      (token_is(action, "ADD") || (token_is(action, "RENAME") && !token_is(action + 1, "TO")));

    return (keeps_rows ? session_redefine : session_reshape)(session, object->name, error);
}

/* An index or view that comes back with the same text may be another one, since columns can swap their names. */
static bool note_dropped(struct session *session, struct rewrite *rewrite, struct error *error)
{
    const struct token *verb = rewrite->span.first;

    if (session->capture.journal == NULL || !token_is(verb, "DROP") || !token_in(verb + 1, "INDEX VIEW"))
        return true;
    const struct token *object = statement_object(rewrite->span);
    if (object == NULL)
        return true;
    const char *name = arena_copy(&rewrite->arena, token_unquote(object, &rewrite->arena));
    if (name == NULL || rewrite->arena.failed)
        return error_no_memory(error);
    journal_note_remade(session->capture.journal, name);
    return true;
}

/* SQLite reads every stored definition again, and those of another program may have text in double quotes. */
static bool run_alter(const struct execution *execution, const struct rewrite *rewrite, struct error *error)
{
    bool quoted_text = db_switch(execution->db, SQLITE_DBCONFIG_DQS_DDL, true);
    bool ok = execution_run(execution, rewrite, error);

    db_switch(execution->db, SQLITE_DBCONFIG_DQS_DDL, quoted_text);
    return ok;
}

static bool run_schema_change(struct session *session, const struct execution *execution, struct rewrite *rewrite,
                              struct error *error)
{
    const struct token *verb = rewrite->span.first;
    const struct token *last = rewrite->span.end - 1;
    const struct table *object = object_of(session, rewrite);
    bool of_stream = object != NULL && object->kind == TABLE_STREAM;

    if (token_is(verb, "ALTER") && (of_stream || token_is(verb + 1, "STREAM")))
        return stream_alter(session, execution, rewrite, error);
    if (of_stream) {
        error_set(error, ERROR_INVALID, "\"%s\" is a stream", object->name);
        return error_hint(error, "use DROP STREAM");
    }
    if (token_is(last - 1, "TO") && token_is(last - 2, "RENAME") &&
        !table_check_name(token_unquote(last, &rewrite->arena), error))
        return false;
    session->schema_touched = true;
    return follow_transient(session, rewrite, error) &&
           (token_is(verb, "ALTER") ? run_alter : execution_run)(execution, rewrite, error) &&
           (object == NULL ? note_dropped(session, rewrite, error) : reshape(session, rewrite->span, object, error)) &&
           session_refresh(session, error);
}

static bool run_setting(struct session *session, const struct execution *execution, struct rewrite *rewrite,
                        struct error *error)
{
    /* Turning this off makes SQLite forget the violations that it has put off. */
    if (span_search(rewrite->span, "defer_foreign_keys") != NULL && !session_check_deferred(session, error))
        return false;
    session->db->may_set = true;
    bool ok = execution_run(execution, rewrite, error);
    session->db->may_set = false;
    return ok;
}

/* A foreign key to one of the server's tables could make its own writes fail, and its second database is its own too.
 */
static bool check_references(const struct session *session, struct rewrite *rewrite, struct error *error)
{
    for (const struct token *token = rewrite->span.first; token < rewrite->span.end; token++) {
        if ((token_is(token, "REFERENCES") || token_spells(token + 1, text_of(TRANSIENT_SCHEMA))) &&
            !table_check_name(token_unquote(token + 1, &rewrite->arena), error))
            return false;
        if (token_is(token, "REFERENCES") && is_transient(session, rewrite, token + 1))
            return error_set(error, ERROR_INVALID, "a foreign key cannot refer to a stream that has persist = false");
    }
    return true;
}

static bool run_rewritten(struct session *session, const struct execution *execution, enum statement_kind kind,
                          struct rewrite *rewrite, struct error *error)
{
    switch (kind) {
    case STATEMENT_CHANGE:
        return run_change(session, execution, rewrite, error);
    case STATEMENT_CREATE_STREAM:
        return stream_create(session, execution, rewrite, error);
    case STATEMENT_DROP_STREAM:
        return stream_drop(session, execution, rewrite, error);
    case STATEMENT_ADVANCE_STREAM:
        return stream_advance(session, execution, rewrite, error);
    case STATEMENT_SCHEMA:
    case STATEMENT_ALTER:
        return run_schema_change(session, execution, rewrite, error);
    case STATEMENT_SETTING:
        return run_setting(session, execution, rewrite, error);
    case STATEMENT_SAVEPOINT:
        return execution_run(execution, rewrite, error) &&
               (!session->schema_touched || !token_is(rewrite->span.first, "ROLLBACK") ||
                session_refresh(session, error));
    default:
        return execution_run(execution, rewrite, error);
    }
}

bool script_write_definition(struct session *session, const struct execution *execution,
                             const struct statement *statement, struct error *error)
{
    const struct flow_hooks *hooks = session->flow_hooks;
    const struct connector_hooks *connectors = session->connector_hooks;
    bool of_flow = statement->kind == STATEMENT_FLOW;

    if (of_flow ? hooks->run == NULL : connectors->run == NULL)
        return error_set(error, ERROR_UNAVAILABLE, "this store runs no %s", of_flow ? "flows" : "connectors");
    session->deadline = execution->deadline;
    bool ok = of_flow ? hooks->run(hooks->context, session, execution->script, statement->span, error)
                      : connectors->run(connectors->context, session, execution->script, statement->span,
                                        execution->result, error);
    session->deadline = NULL;
    if (!ok && error->position == 0 && execution->script->statement_count > 1)
        script_blame(execution->script, statement->span.first, error);
    return ok;
}

static bool run_statement(struct session *session, const struct execution *execution, const struct statement *statement,
                          struct error *error)
{
    struct rewrite rewrite;

    switch (statement->kind) {
    case STATEMENT_BEGIN:
        return session_begin(session, SAVEPOINT_BLOCK, error);
    case STATEMENT_COMMIT:
        return session_end(session, SAVEPOINT_BLOCK, true, error);
    case STATEMENT_ROLLBACK:
        execution->result->changes = 0;
        session_end(session, SAVEPOINT_BLOCK, false, error);
        return !session_lost(session) ||
               error_set(error, ERROR_UNAVAILABLE, "the transaction could not be rolled back");
    case STATEMENT_FOREIGN_KEYS: /* the group has seen to these two */
    case STATEMENT_VACUUM:
        return true;
    default:
        break;
    }
    if (statement->kind <= STATEMENT_ASSERT)
        return execution_read(execution, statement, error);
    result_clear_rows(execution->result);
    execution->result->changes = 0;
    if (statement->kind == STATEMENT_FLOW || statement->kind == STATEMENT_CONNECTOR)
        return script_write_definition(session, execution, statement, error);
    if (statement->kind == STATEMENT_PROJECT)
        return project_run_statement(session, execution, statement->span, error);
    struct statement shaped = *statement;
    if (shaped.kind == STATEMENT_CREATE_STREAM) /* so that the name is the third word, with OR REPLACE too */
        shaped.span.first = definition_noun(shaped.span) - 1;
    bool ok = execution_rewrite(execution, &shaped, &rewrite, error) &&
              (statement->kind < STATEMENT_SETTING || check_references(session, &rewrite, error)) &&
              run_rewritten(session, execution, statement->kind, &rewrite, error) && stream_check(session, error);
    rewrite_free(&rewrite);
    return ok;
}

static bool check_foreign_keys(struct db *db, struct error *error)
{
    sqlite3_stmt *check = db_prepare(db, error, "PRAGMA main.foreign_key_check");
    bool ok = true;

    if (db_next(db, check, &ok, error))
        ok =
            error_set(error, ERROR_CONSTRAINT, "FOREIGN KEY constraint failed: a row of \"%s\" has no parent in \"%s\"",
                      db_column_string(check, 0), db_column_string(check, 2));
    sqlite3_finalize(check);
    return ok;
}

/* The connection is everyone's, so what is TEMP lasts for one request. Virtual tables go before their own tables. */
static bool drop_temporaries(struct db *db, struct error *error)
{
    static const char sql[] =
        "SELECT printf('DROP %s temp.\"%w\"', type, name) FROM sqlite_temp_schema"
        " WHERE type <> 'index' AND name NOT GLOB 'sqlite_*' ORDER BY rootpage, rowid DESC LIMIT 1";
    sqlite3_stmt *next = db_cached(db, sql, error);
    bool ok = true;

    while (db_next(db, next, &ok, error)) {
        char *drop = sqlite3_mprintf("%s", db_column_string(next, 0));
        sqlite3_reset(next);
        ok = drop != NULL ? db_exec(db, error, "%s", drop) : error_no_memory(error);
        sqlite3_free(drop);
    }
    return ok;
}

/* At the end of a request, so that a migration may replace a table that a flow uses. */
static bool check_flows(struct session *session, struct catalog *before, struct error *error)
{
    const struct catalog *catalog = session->catalog;
    const struct flow_hooks *hooks = session->flow_hooks;

    if (catalog == before || catalog->flow_count == 0)
        return true;
    return hooks->check == NULL || hooks->check(hooks->context, session, before, error);
}

static bool run_script(struct session *session, struct execution *execution, struct error *error)
{
    const struct script *script = execution->script;
    int64_t changes = 0;

    execution->db = session->db;
    session->changes = 0;
    session->changes_stale = true;
    sqlite3_set_last_insert_rowid(session->db->sqlite, 0);
    for (execution->parameter_row = 0; execution->parameter_row < execution->parameters->row_count;
         execution->parameter_row++) {
        for (size_t i = 0; i < script->statement_count; i++) {
            execution->catalog = session->catalog;
            if (!run_statement(session, execution, &script->statements[i], error))
                return false;
        }
        changes += execution->result->changes;
    }
    execution->result->changes = changes;
    return (!session->schema_touched || drop_temporaries(session->db, error)) &&
           (!script->without_foreign_keys || check_foreign_keys(session->db, error));
}

bool script_write(struct session *session, struct execution *execution, struct error *error)
{
    struct catalog *before = catalog_retain(session->catalog);
    bool ok = run_script(session, execution, error) && connector_check_schema(session, before, error) &&
              check_flows(session, before, error);

    catalog_release(before);
    return ok;
}
