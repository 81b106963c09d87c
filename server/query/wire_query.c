#include "server/query/wire_query.h"

#include "protocol/rows.h"

#include <inttypes.h>

static bool read_sql(const Weir__Wire__Sql *sql, struct query *query, struct error *error)
{
    if (sql == NULL)
        return error_set(error, ERROR_INVALID, "the request has no query");
    query->sql = (struct text){sql->text.len > 0 ? (const char *)sql->text.data : "", sql->text.len};
    if ((query->parameters = rows_unpack(sql->parameters, error)) == NULL)
        return false;
    if (query->parameters->row_count > 1)
        return error_set(error, ERROR_INVALID, "parameters must be one row, not %u", query->parameters->row_count);
    if (sql->n_parameter_names == 0)
        return true;
    query->parameter_names = (const char *const *)sql->parameter_names;
    return sql->n_parameter_names == query->parameters->column_count ||
           error_set(error, ERROR_INVALID, "%zu names are given for %u parameters", sql->n_parameter_names,
                     query->parameters->column_count);
}

static void append_names(struct buffer *sql, char *const *names, size_t count, const char *after_each)
{
    for (size_t i = 0; i < count; i++) {
        buffer_append_string(sql, i == 0 ? "" : ", ");
        buffer_append_name(sql, names[i]);
        buffer_append_string(sql, after_each);
    }
}

static void append_target(struct buffer *sql, const char *before, const char *table)
{
    buffer_append_string(sql, before);
    buffer_append_name(sql, table);
}

static bool open_one_row(struct rows_reader *reader, const Weir__Wire__Rows *rows, size_t column_count,
                         struct error *error)
{
    if (!rows_reader_init(reader, rows, error))
        return false;
    return ((size_t)reader->row_count * reader->column_count == column_count && reader->row_count <= 1) ||
           error_set(error, ERROR_INVALID, "there must be one row, with a value for each of the %zu columns named",
                     column_count);
}

/* Appends the WHERE clause. The parameters are the `leading_count` values of `leading`, and then the filter's. */
static bool read_filter(const Weir__Wire__Filter *filter, const Weir__Wire__Rows *leading, size_t leading_count,
                        struct wire_query *read, struct error *error)
{
    static const char *const operators[] = {"IS", "IS NOT", "<", "<=", ">", ">="};
    size_t count = filter ? filter->n_columns : 0;
    struct rows_reader first, second;

    if (!open_one_row(&first, leading, leading_count, error) ||
        !open_one_row(&second, filter ? filter->values : NULL, count, error))
        return false;
    if (filter != NULL && filter->n_comparisons != count)
        return error_set(error, ERROR_INVALID, "a filter needs one comparison for each column");
    for (size_t i = 0; i < count; i++) {
        if ((size_t)filter->comparisons[i] >= COUNT_OF(operators))
            return error_set(error, ERROR_INVALID, "a filter has the unknown comparison %d",
                             (int)filter->comparisons[i]);
        append_target(&read->sql, i == 0 ? " WHERE " : " AND ", filter->columns[i]);
        buffer_printf(&read->sql, " %s ?", operators[filter->comparisons[i]]);
    }
    struct batch *parameters = read->query.parameters = batch_new((uint32_t)(leading_count + count));
    if (parameters == NULL)
        return error_no_memory(error);
    for (size_t i = 0; i < leading_count + count; i++)
        batch_put(parameters, rows_reader_next(i < leading_count ? &first : &second));
    batch_end_row(parameters, 1, 1);
    return !parameters->failed || error_no_memory(error);
}

static bool read_insert(const Weir__Wire__Insert *insert, struct wire_query *read, struct error *error)
{
    const struct batch *rows = read->query.parameters = rows_unpack(insert->rows, error);

    if (rows == NULL)
        return false;
    if (rows->row_count == 0 || rows->column_count != insert->n_columns)
        return error_set(error, ERROR_INVALID, "an insert needs rows with a value for each of the %zu columns named",
                         insert->n_columns);
    append_target(&read->sql, "INSERT INTO ", insert->table);
    buffer_append_string(&read->sql, " (");
    append_names(&read->sql, insert->columns, insert->n_columns, "");
    for (size_t i = 0; i < insert->n_columns; i++)
        buffer_append_string(&read->sql, i == 0 ? ") VALUES (?" : ", ?");
    buffer_append_byte(&read->sql, ')');
    return true;
}

static bool read_update(const Weir__Wire__Update *update, struct wire_query *read, struct error *error)
{
    if (update->n_columns == 0)
        return error_set(error, ERROR_INVALID, "an update needs a column to set");
    append_target(&read->sql, "UPDATE ", update->table);
    buffer_append_string(&read->sql, " SET ");
    append_names(&read->sql, update->columns, update->n_columns, " = ?");
    return read_filter(update->filter, update->values, update->n_columns, read, error);
}

static bool read_retrieve(const Weir__Wire__Retrieve *retrieve, struct wire_query *read, struct error *error)
{
    buffer_append_string(&read->sql, retrieve->n_columns == 0 ? "SELECT *" : "SELECT ");
    append_names(&read->sql, retrieve->columns, retrieve->n_columns, "");
    append_target(&read->sql, " FROM ", retrieve->table);
    if (!read_filter(retrieve->filter, NULL, 0, read, error))
        return false;
    if (retrieve->order_by[0] != '\0') {
        append_target(&read->sql, " ORDER BY ", retrieve->order_by);
        buffer_append_string(&read->sql, retrieve->descending ? " DESC" : "");
    }
    if (retrieve->limit > 0)
        buffer_printf(&read->sql, " LIMIT %" PRIu64, MIN(retrieve->limit, (uint64_t)INT64_MAX));
    return true;
}

bool wire_query_read(const Weir__Wire__Request *request, struct wire_query *read, struct error *error)
{
    bool ok = false;

    read->query.timeout_ms = request->timeout_ms;
    switch (request->body_case) {
    case WEIR__WIRE__REQUEST__BODY_SQL:
        return read_sql(request->sql, &read->query, error);
    case WEIR__WIRE__REQUEST__BODY_OPEN:
        return read_sql(request->open->query, &read->query, error);
    case WEIR__WIRE__REQUEST__BODY_INSERT:
        ok = read_insert(request->insert, read, error);
        break;
    case WEIR__WIRE__REQUEST__BODY_UPDATE:
        ok = read_update(request->update, read, error);
        break;
    case WEIR__WIRE__REQUEST__BODY_REMOVE:
        append_target(&read->sql, "DELETE FROM ", request->remove->table);
        ok = read_filter(request->remove->filter, NULL, 0, read, error);
        break;
    default:
        ok = read_retrieve(request->retrieve, read, error);
    }
    read->query.sql = buffer_text(&read->sql);
    return ok && (!read->sql.failed || error_no_memory(error));
}

void wire_query_free(struct wire_query *read)
{
    batch_release(read->query.parameters);
    buffer_free(&read->sql);
}
