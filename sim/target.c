#include "sim/target.h"

#include "sim/failure.h"

#define QUERY_TIMEOUT_MS 600000 /* a symbol that was last seen long ago takes a scan of the history */

static struct weir_result *target_query(const struct target *target, struct buffer *sql, struct weir_value parameter,
                                        struct error *error)
{
    const struct weir_query query = {
        .sql = buffer_string(sql), .parameters = &parameter, .parameter_count = 1, .timeout_ms = QUERY_TIMEOUT_MS};
    struct weir_error cause;

    if (query.sql == NULL) {
        error_no_memory(error);
        return NULL;
    }
    struct weir_result *result = weir_client_query(target->client, &query, &cause);
    if (result == NULL)
        failure_take(error, &cause);
    return result;
}

bool target_read(const struct target *target, struct buffer *sql, struct value parameter, struct batch *rows,
                 struct error *error)
{
    if (target->client == NULL)
        return buffer_string(sql) ? target->read(target->context, sql->bytes, parameter, rows, error)
                                  : error_no_memory(error);
    struct weir_result *result = target_query(target, sql, value_to_client(parameter), error);
    if (result == NULL)
        return false;
    for (size_t row = 0; row < weir_result_row_count(result); row++) {
        for (uint32_t column = 0; column < rows->column_count; column++)
            batch_put(rows, value_of_client(weir_row_at(weir_result_row(result, row), column)));
        batch_end_row(rows, 0, 1);
    }
    weir_result_free(result);
    return !rows->failed || error_no_memory(error);
}

static bool read_columns(struct target *target, struct buffer *sql, struct error *error)
{
    buffer_append_string(sql, "SELECT * FROM ");
    buffer_append_quoted(sql, text_of(target->name), '"');
    buffer_append_string(sql, " LIMIT ?");
    struct weir_result *result = target_query(target, sql, weir_integer(0), error);
    if (result == NULL)
        return error->code == ERROR_NOT_FOUND;

    const struct weir_columns *columns = weir_result_columns(result);
    target->columns = ARENA_NEW(&target->arena, struct field, weir_columns_count(columns));
    for (size_t i = 0; target->columns != NULL && i < weir_columns_count(columns); i++) {
        const char *name = arena_copy(&target->arena, text_of(weir_columns_name(columns, i)));
        target->columns[target->column_count++] = (struct field){name, (enum type)weir_columns_type(columns, i)};
    }
    weir_result_free(result);
    return true;
}

static bool read_stream(struct target *target, struct buffer *sql, struct error *error)
{
    buffer_clear(sql);
    buffer_append_string(sql,
                         "SELECT time_column, lower(options ->> 'grow') IN ('true', '1') AS grows FROM weir_streams "
                         "WHERE name = ? COLLATE NOCASE");
    struct weir_result *result = target_query(target, sql, weir_text(target->name), error);
    if (result == NULL)
        return false;
    const struct weir_row *stream = weir_result_row(result, 0);
    if (stream != NULL)
        target->time_column = arena_copy(&target->arena, text_of(weir_row_text(stream, "time_column")));
    target->grows = weir_row_integer(stream, "grows") != 0;
    weir_result_free(result);
    return true;
}

bool target_describe(struct target *target, struct error *error)
{
    struct buffer sql = {0};

    arena_free(&target->arena);
    *target = (struct target){.client = target->client, .name = target->name, .grows = true};
    bool read = read_columns(target, &sql, error) && (target->column_count == 0 || read_stream(target, &sql, error));
    buffer_free(&sql);
    return read && (!target->arena.failed || error_no_memory(error));
}

bool target_has_column(const struct target *target, const char *name)
{
    for (uint32_t i = 0; i < target->column_count; i++) {
        if (text_is(text_of(target->columns[i].name), name))
            return true;
    }
    return false;
}

/* An empty file carries the option. */
bool target_complete(const struct target *target, struct error *error)
{
    static const struct weir_input_option complete = {"complete", "true"};
    const struct weir_load_options options = {
        .into = target->name, .input_options = &complete, .input_option_count = 1};
    struct weir_error cause;
    struct weir_load *load = weir_load_open(target->client, &options, &cause);
    bool told = load != NULL && weir_load_finish(load, &cause);

    weir_load_close(load);
    return told || failure_take(error, &cause);
}
