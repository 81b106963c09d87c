#include "client/statement.h"

#include "base/bounds.h"
#include "client/report.h"
#include "client/values.h"
#include "protocol/rows.h"

#include <assert.h>

/* protobuf-c's messages have no const members, but packing only reads them. That is the reason for the casts here. */

static void begin(struct statement *statement, Weir__Wire__Request__BodyCase body, uint32_t timeout_ms)
{
    *statement = (struct statement){
        .request = WEIR__WIRE__REQUEST__INIT, .sql = WEIR__WIRE__SQL__INIT, .filter = WEIR__WIRE__FILTER__INIT};
    statement->request.body_case = body;
    statement->request.timeout_ms = timeout_ms;
}

void statement_free(struct statement *statement)
{
    for (size_t i = 0; i < statement->rows_count; i++)
        batch_release(statement->batches[i]);
    arena_free(&statement->arena);
}

static bool check_names(const char *const *names, size_t count, const char *what, struct error *error)
{
    for (size_t i = 0; i < count; i++) {
        if (!report_check_name(names ? names[i] : NULL, what, error))
            return false;
    }
    return true;
}

/* Leaves *rows as it is when there are no values. */
static bool pack(struct statement *statement, const struct weir_value *values, size_t column_count, size_t row_count,
                 Weir__Wire__Rows **rows, struct error *error)
{
    size_t count = 0, bytes = 0;

    if (__builtin_mul_overflow(column_count, row_count, &count) || count > MAX_FRAME_BYTES)
        return error_too_large(error, "so many values are over a frame's limit of 64 MiB");
    if (count == 0)
        return true;
    if (!values_check(values, count, false, &bytes, error))
        return false;
    if (bytes > MAX_FRAME_BYTES)
        return error_too_large(error, "values of %zu bytes are over a frame's limit of 64 MiB", bytes);

    assert(statement->rows_count < STATEMENT_MAX_ROWS_MESSAGES);
    struct batch *batch = statement->batches[statement->rows_count] = batch_new((uint32_t)column_count);
    *rows = &statement->rows[statement->rows_count++];
    if (batch == NULL || !batch_reserve(batch, row_count, bytes))
        return error_no_memory(error);
    for (size_t row = 0; row < row_count; row++)
        values_add_row(batch, values + row * column_count);
    return (!batch->failed && rows_pack(batch, 0, batch->row_count, &statement->arena, *rows)) ||
           error_no_memory(error);
}

static bool fill_filter(struct statement *statement, const struct weir_condition *where, size_t count,
                        struct error *error)
{
    Weir__Wire__Filter *filter = &statement->filter;

    if (count == 0)
        return true;
    if (where == NULL)
        return error_set(error, ERROR_INVALID, "the conditions are missing");
    struct weir_value *values = ARENA_NEW(&statement->arena, struct weir_value, count);
    filter->columns = ARENA_NEW(&statement->arena, char *, count);
    filter->comparisons = ARENA_NEW(&statement->arena, Weir__Wire__Filter__Comparison, count);
    if (values == NULL || filter->columns == NULL || filter->comparisons == NULL)
        return error_no_memory(error);
    filter->n_columns = filter->n_comparisons = count;
    for (size_t i = 0; i < count; i++) {
        if (!report_check_name(where[i].column, "a condition's column", error))
            return false;
        if ((unsigned)where[i].comparison > WEIR_GREATER_OR_EQUAL)
            return error_set(error, ERROR_INVALID, "condition %zu has no known comparison", i + 1);
        filter->columns[i] = (char *)where[i].column;
        filter->comparisons[i] = (Weir__Wire__Filter__Comparison)where[i].comparison;
        values[i] = where[i].value;
    }
    return pack(statement, values, count, 1, &filter->values, error);
}

static bool fill_sql(struct statement *statement, const struct weir_query *query, struct error *error)
{
    Weir__Wire__Sql *sql = &statement->sql;

    if (query->sql == NULL)
        return error_set(error, ERROR_INVALID, "the SQL is missing");
    sql->text = (ProtobufCBinaryData){strlen(query->sql), (uint8_t *)query->sql};
    sql->parameter_names = (char **)query->parameter_names;
    sql->n_parameter_names = query->parameter_names ? query->parameter_count : 0;
    return CHECK_RESERVED(query, error) &&
           check_names(query->parameter_names, sql->n_parameter_names, "a parameter", error) &&
           pack(statement, query->parameters, query->parameter_count, 1, &sql->parameters, error);
}

bool statement_query(struct statement *statement, const struct weir_query *query, struct error *error)
{
    begin(statement, WEIR__WIRE__REQUEST__BODY_SQL, query->timeout_ms);
    statement->request.sql = &statement->sql;
    return fill_sql(statement, query, error);
}

bool statement_open(struct statement *statement, const struct weir_query *query, struct error *error)
{
    begin(statement, WEIR__WIRE__REQUEST__BODY_OPEN, query->timeout_ms);
    statement->request.open = &statement->open;
    statement->open = (Weir__Wire__Open)WEIR__WIRE__OPEN__INIT;
    statement->open.query = &statement->sql;
    return fill_sql(statement, query, error);
}

static bool check_written_columns(const char *table, const char *const *columns, size_t count, struct error *error)
{
    return report_check_name(table, "the table", error) && check_names(columns, count, "a column", error) &&
           (count > 0 || error_set(error, ERROR_INVALID, "there are no columns to write"));
}

bool statement_insert(struct statement *statement, const struct weir_insert *insert, struct error *error)
{
    Weir__Wire__Insert *message = &statement->insert;

    begin(statement, WEIR__WIRE__REQUEST__BODY_INSERT, insert->timeout_ms);
    statement->request.insert = message;
    *message = (Weir__Wire__Insert)WEIR__WIRE__INSERT__INIT;
    message->table = (char *)insert->table;
    message->columns = (char **)insert->columns;
    message->n_columns = insert->column_count;
    return CHECK_RESERVED(insert, error) &&
           check_written_columns(insert->table, insert->columns, insert->column_count, error) &&
           pack(statement, insert->values, insert->column_count, insert->row_count, &message->rows, error);
}

bool statement_update(struct statement *statement, const struct weir_update *update, struct error *error)
{
    Weir__Wire__Update *message = &statement->update;

    begin(statement, WEIR__WIRE__REQUEST__BODY_UPDATE, update->timeout_ms);
    statement->request.update = message;
    *message = (Weir__Wire__Update)WEIR__WIRE__UPDATE__INIT;
    message->table = (char *)update->table;
    message->columns = (char **)update->columns;
    message->n_columns = update->column_count;
    message->filter = &statement->filter;
    return CHECK_RESERVED(update, error) &&
           check_written_columns(update->table, update->columns, update->column_count, error) &&
           pack(statement, update->values, update->column_count, 1, &message->values, error) &&
           fill_filter(statement, update->where, update->where_count, error);
}

bool statement_delete(struct statement *statement, const struct weir_delete *deletion, struct error *error)
{
    Weir__Wire__Remove *message = &statement->remove;

    begin(statement, WEIR__WIRE__REQUEST__BODY_REMOVE, deletion->timeout_ms);
    statement->request.remove = message;
    *message = (Weir__Wire__Remove)WEIR__WIRE__REMOVE__INIT;
    message->table = (char *)deletion->table;
    message->filter = &statement->filter;
    return CHECK_RESERVED(deletion, error) && report_check_name(deletion->table, "the table", error) &&
           fill_filter(statement, deletion->where, deletion->where_count, error);
}

bool statement_retrieve(struct statement *statement, const struct weir_retrieve *retrieve, struct error *error)
{
    Weir__Wire__Retrieve *message = &statement->retrieve;

    begin(statement, WEIR__WIRE__REQUEST__BODY_RETRIEVE, retrieve->timeout_ms);
    statement->request.retrieve = message;
    *message = (Weir__Wire__Retrieve)WEIR__WIRE__RETRIEVE__INIT;
    message->table = (char *)retrieve->table;
    message->columns = (char **)retrieve->columns;
    message->n_columns = retrieve->column_count;
    message->filter = &statement->filter;
    if (retrieve->order_by != NULL)
        message->order_by = (char *)retrieve->order_by;
    message->descending = retrieve->descending;
    message->limit = retrieve->limit;
    return CHECK_RESERVED(retrieve, error) && report_check_name(retrieve->table, "the table", error) &&
           check_names(retrieve->columns, retrieve->column_count, "a column", error) &&
           fill_filter(statement, retrieve->where, retrieve->where_count, error);
}
