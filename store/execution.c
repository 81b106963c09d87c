#include "store/execution.h"

#include "base/bounds.h"
#include "store/arrival_order.h"
#include "store/budget.h"
#include "store/guard.h"
#include "store/time_literals.h"

#include <assert.h>

#define SPOOLED_BATCH_BYTES MIB
#define MAX_SPOOL_BYTES (INT64_C(16) << 30)

bool execution_rewrite(const struct execution *execution, const struct statement *statement, struct rewrite *rewrite,
                       struct error *error)
{
    *rewrite = (struct rewrite){.span = statement->span, .number_parameters = execution->script->statement_count > 1};
    if (!time_literals_normalise(execution->catalog, rewrite, error))
        return false;
    arrival_order_rewrite(execution->catalog, rewrite);
    return true;
}

static bool read_columns(const struct execution *execution, sqlite3_stmt *statement, struct error *error)
{
    struct result *result = execution->result;
    uint32_t count = (uint32_t)sqlite3_column_count(statement) - execution->last_column_is_id;

    result_clear_rows(execution->result);
    result->columns = ARENA_NEW(&result->arena, struct field, count);
    result->rows = batch_new(count);
    if (result->columns == NULL || result->rows == NULL)
        return error_no_memory(error);
    for (; result->column_count < count; result->column_count++) {
        struct field *column = &result->columns[result->column_count];
        const char *name = sqlite3_column_name(statement, (int)result->column_count);
        const char *declared = sqlite3_column_decltype(statement, (int)result->column_count);
        if (name == NULL || (column->name = arena_copy(&result->arena, text_of(name))) == NULL)
            return error_no_memory(error);
        if (declared != NULL)
            type_parse(text_of(declared), &column->type);
    }
    return true;
}

/* SQLite gives no place for a missing table, so look for its name. */
static const struct token *missing_table(const struct rewrite *rewrite, const struct error *error)
{
    static const char words[] = "no such table: ";

    if (!text_starts_with(text_of(error->message), words))
        return NULL;
    for (const struct token *token = rewrite->span.first; token < rewrite->span.end; token++) {
        if (token_is_name(token) && token_spells(token, text_of(error->message + strlen(words))))
            return token;
    }
    return NULL;
}

static void explain_refusal(const struct execution *execution, const struct rewrite *rewrite, struct error *error)
{
    int offset = sqlite3_error_offset(execution->db->sqlite);

    db_fill_error(execution->db, error);
    catalog_suggest(execution->catalog, error);
    const struct token *token = offset >= 0 ? rewrite_token_at(rewrite, (size_t)offset) : missing_table(rewrite, error);
    if (token == NULL && error->code == ERROR_SYNTAX)
        token = rewrite->span.end;
    if (token == NULL)
        return;
    script_blame(execution->script, token, error);
    if (error->hint[0] == '\0' && token->kind == TOKEN_QUOTED && strstr(error->message, "no such column") != NULL)
        error_fill_hint(error, "double quotes are for names; put text in single quotes");
}

static bool compile(const struct execution *execution, const struct rewrite *rewrite, const struct buffer *sql,
                    sqlite3_stmt **statement, struct error *error)
{
    const char *rest = "";

    if ((*statement = shelf_take(execution->shelf, buffer_text(sql))) != NULL)
        return true;
    budget_begin(execution->max_prepare_bytes);
    int status = sqlite3_prepare_v2(execution->db->sqlite, sql->bytes, (int)sql->size + 1, statement, &rest);
    if (budget_end()) {
        error_set(error, ERROR_LIMIT, "the statement is too complex: planning it takes over %zu MiB",
                  execution->max_prepare_bytes / MIB);
        return error_hint(error, "nested views and CTEs multiply; AS MATERIALIZED keeps one from being expanded");
    }
    if (status != SQLITE_OK) {
        explain_refusal(execution, rewrite, error);
        return false;
    }
    return (*statement != NULL && *rest == '\0') ||
           error_set(error, ERROR_SYNTAX, "syntax error: cannot tell where the statement ends");
}

sqlite3_stmt *execution_prepare(const struct execution *execution, const struct rewrite *rewrite, struct error *error)
{
    struct buffer sql = {0};
    sqlite3_stmt *statement = NULL;
    bool ok = false;

    rewrite_render(rewrite, rewrite->span, &sql);
    if (buffer_string(&sql) == NULL)
        error_no_memory(error);
    else
        ok = compile(execution, rewrite, &sql, &statement, error) && read_columns(execution, statement, error);
    buffer_free(&sql);
    if (ok)
        return statement;
    sqlite3_finalize(statement);
    return NULL;
}

/* If the disk has no room, the rows stay in memory, and it is tried again when they have doubled. */
static void spool_rows(const struct execution *execution, size_t *threshold_bytes)
{
    struct result *result = execution->result;
    struct error ignored;

    if (execution->spool_beside == NULL || batch_bytes(result->rows) < *threshold_bytes || result->rows->row_count == 0)
        return;
    if (result->spool == NULL)
        result->spool = spool_new(execution->spool_beside, NULL, &ignored);
    if (result->spool != NULL && result->spool->size < MAX_SPOOL_BYTES &&
        spool_write_batch(result->spool, result->rows))
        batch_clear(result->rows);
    else
        *threshold_bytes *= 2;
}

static bool add_row(const struct execution *execution, sqlite3_stmt *statement, struct error *error)
{
    struct batch *rows = execution->result->rows;
    size_t heap_before = rows->heap.size;

    db_copy_row(statement, rows,
                execution->last_column_is_id ? sqlite3_column_int64(statement, (int)rows->column_count) : 0, 1);
    if (rows->failed)
        return error_no_memory(error);
    if (rows->heap.size - heap_before > MAX_ROW_BYTES)
        return error_too_large(error, "a row of the result is over the limit of 16 MiB");
    if (batch_bytes(rows) <= execution->max_result_bytes)
        return true;
    error_set(error, ERROR_LIMIT, "the result is over the limit of %zu bytes set by --result-memory",
              execution->max_result_bytes);
    return error_hint(error, "ask for fewer rows, or raise the limit%s",
                      execution->spool_beside ? "; up to 16 GiB more can wait on disk if there is room" : "");
}

bool execution_run(const struct execution *execution, const struct rewrite *rewrite, struct error *error)
{
    struct db *db = execution->db;

    if (execution->deadline != NULL && !deadline_check(execution->deadline, error))
        return false;
    db->read_clock = false;
    guard_enter(db, execution->deadline);
    db->rows_only = execution->script->role == ROLE_WRITE;
    sqlite3_stmt *statement = execution_prepare(execution, rewrite, error);
    db->running = true;
    bool ok = statement != NULL && db_bind_row(db, statement, execution->parameters, execution->parameter_row, error);
    size_t threshold_bytes = MIN(SPOOLED_BATCH_BYTES, execution->max_result_bytes / 2);
    while (ok && db_next(db, statement, &ok, error)) {
        spool_rows(execution, &threshold_bytes);
        ok = add_row(execution, statement, error);
    }
    shelf_put(ok ? execution->shelf : NULL, statement);
    guard_leave(db);
    execution->result->read_clock = execution->result->read_clock || db->read_clock;
    return ok;
}

static bool run_assertion(const struct execution *execution, struct rewrite *rewrite, struct error *error)
{
    struct span operands = {rewrite->span.first + 1, rewrite->span.end};
    struct span condition = {operands.first, span_find(operands, ",")};
    struct span message = {condition.end + 1, operands.end};

    if (span_empty(condition) || span_item_count(operands) > 2) {
        error_set(error, ERROR_SYNTAX, "syntax error: write ASSERT condition [, 'message']");
        return script_blame(execution->script, rewrite->span.first, error);
    }
    rewrite_replace_token(rewrite, rewrite->span.first, "SELECT");
    rewrite_wrap(rewrite, condition, " iif((", "), 1, 0)");
    rewrite_wrap(rewrite, message, " CAST((", ") AS TEXT)");
    if (!execution_run(execution, rewrite, error))
        return false;
    const struct batch *rows = execution->result->rows;
    assert(rows != NULL);
    if (batch_get(rows, 0, 0).integer == 1) {
        result_clear_rows(execution->result);
        return true;
    }
    struct value words = span_empty(message) ? value_null() : batch_get(rows, 0, 1);
    struct text source = span_text(condition);
    if (words.kind == VALUE_TEXT)
        error_set(error, ERROR_CONSTRAINT, "%.*s", (int)words.size, words.bytes);
    else
        error_set(error, ERROR_CONSTRAINT, "ASSERT failed: %.*s", TEXT_SHOWN(source));
    return script_blame(execution->script, rewrite->span.first, error);
}

bool execution_read(const struct execution *execution, const struct statement *statement, struct error *error)
{
    struct rewrite rewrite;
    bool ok = execution_rewrite(execution, statement, &rewrite, error);

    if (statement->kind == STATEMENT_ASSERT) {
        ok = ok && run_assertion(execution, &rewrite, error);
    } else {
        ok = ok && execution_run(execution, &rewrite, error);
        execution->result->changes = 0;
    }
    rewrite_free(&rewrite);
    return ok;
}

bool execution_read_script(const struct execution *execution, struct error *error)
{
    for (size_t i = 0; i < execution->script->statement_count; i++) {
        const struct statement *statement = &execution->script->statements[i];
        if (statement->kind <= STATEMENT_ASSERT && !execution_read(execution, statement, error))
            return false;
    }
    return true;
}
