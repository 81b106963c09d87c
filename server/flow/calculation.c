#include "server/flow/calculation.h"

#include "base/bounds.h"
#include "server/flow/internal.h"
#include "store/sql/select.h"

#include <stdlib.h>

#define MAX_RESULT_BYTES (1024 * MIB) /* of one run */

struct calculation {
    struct list link;
    struct binding binding;
    const struct token *first; /* of its first expression */
    struct buffer select, where, columns;
    uint32_t *sources; /* of each result, while all are plain columns */
    size_t count, capacity;
    bool evaluates;
    struct formula formula;
    struct batch *parameters, *results;
};

static void write_column(void *context, uint32_t column, struct buffer *sql)
{
    (void)context;
    buffer_printf(sql, "c%u", column);
}

struct calculation *calculation_new(struct step *step, const struct schema *input)
{
    struct calculation *calculation = ARENA_NEW(step->arena, struct calculation, 1);

    if (calculation == NULL)
        return NULL;
    calculation->binding = (struct binding){step, input, .write_column = write_column};
    list_append(&step->pipeline->calculations, &calculation->link);
    return calculation;
}

void calculation_on_call(struct calculation *calculation, calculation_call_fn *on_call, void *context)
{
    calculation->binding.on_call = on_call;
    calculation->binding.call_context = context;
}

static void add_source(struct calculation *calculation, int column)
{
    if (ARRAY_RESERVE(calculation->sources, calculation->capacity, calculation->count + 1))
        calculation->sources[calculation->count++] = (uint32_t)column;
    else
        calculation->select.failed = true;
    calculation->evaluates = calculation->evaluates || column < 0;
}

static bool write_expression(struct calculation *calculation, struct span span, struct buffer *sql,
                             struct flow_column *result, int *column, struct error *error)
{
    const struct expression *expression = calculation_parse(calculation->binding.step, span, error);

    calculation->first = calculation->first ? calculation->first : span.first;
    calculation->binding.sql = sql;
    if (expression == NULL || !binding_write(&calculation->binding, expression, result, column, error))
        return false;
    if (expression->kind == EXPRESSION_COLUMN && *column >= 0)
        return true;
    *result =
        (struct flow_column){arena_copy(calculation->binding.step->arena, span_text(span)), .type = result->type,
                             .collation = result->collation, .unit = result->unit, .other_unit = result->other_unit};
    return result->name != NULL || error_no_memory(error);
}

bool calculation_add(struct calculation *calculation, struct span expression, struct flow_column *result,
                     struct error *error)
{
    int column = -1;

    buffer_append_string(&calculation->select, calculation->count == 0 ? "SELECT " : ", ");
    if (!write_expression(calculation, expression, &calculation->select, result, &column, error))
        return false;
    add_source(calculation, column);
    return true;
}

bool calculation_add_named(struct calculation *calculation, struct span item, struct flow_column *result, bool *named,
                           struct error *error)
{
    struct select_column column = {.expression = item};
    const struct token *qualifier = NULL;

    select_next_column(&item, &column);
    if (!calculation_add(calculation, column.expression, result, error))
        return false;
    *named = column.alias != NULL || select_column_name(column.expression, &qualifier) != NULL;
    result->shadowed = false;
    if (column.alias != NULL) {
        result->name = step_keep_name(calculation->binding.step, column.alias);
        result->qualifier = NULL;
    }
    return true;
}

bool calculation_add_if(struct calculation *calculation, struct span condition, struct span expression,
                        struct flow_column *result, struct error *error)
{
    int column = -1;

    buffer_append_string(&calculation->select, calculation->count == 0 ? "SELECT CASE WHEN (" : ", CASE WHEN (");
    bool ok = write_expression(calculation, condition, &calculation->select, result, &column, error);
    buffer_append_string(&calculation->select, ") THEN (");
    ok = ok && write_expression(calculation, expression, &calculation->select, result, &column, error);
    buffer_append_string(&calculation->select, ") END");
    add_source(calculation, -1);
    return ok;
}

bool calculation_add_wrapped(struct calculation *calculation, const char *pattern, struct span expression,
                             struct error *error)
{
    struct flow_column result;
    int column = -1;

    buffer_append_string(&calculation->select, calculation->count == 0 ? "SELECT " : ", ");
    for (; *pattern != '\0'; pattern++) {
        if (*pattern != '$')
            buffer_append_byte(&calculation->select, *pattern);
        else if (!write_expression(calculation, expression, &calculation->select, &result, &column, error))
            return false;
    }
    add_source(calculation, -1);
    return true;
}

bool calculation_add_choice(struct calculation *calculation, const struct span *conditions, uint32_t count,
                            struct error *error)
{
    struct flow_column result;
    int column = -1;

    buffer_append_string(&calculation->select, calculation->count == 0 ? "SELECT CASE" : ", CASE");
    for (uint32_t i = 0; i < count; i++) {
        buffer_append_string(&calculation->select, " WHEN (");
        if (!write_expression(calculation, conditions[i], &calculation->select, &result, &column, error))
            return false;
        buffer_printf(&calculation->select, ") THEN %u", i);
    }
    buffer_printf(&calculation->select, " ELSE %u END", count);
    add_source(calculation, -1);
    return true;
}

void calculation_add_column(struct calculation *calculation, uint32_t column)
{
    buffer_printf(&calculation->select, "%s c%u", calculation->count == 0 ? "SELECT" : ",", column);
    add_source(calculation, (int)column);
}

bool calculation_set_condition(struct calculation *calculation, struct span condition, struct error *error)
{
    struct flow_column result;
    int column = -1;

    calculation->evaluates = true;
    buffer_append_string(&calculation->where, calculation->where.size == 0 ? "WHERE (" : " AND (");
    bool ok = write_expression(calculation, condition, &calculation->where, &result, &column, error);
    buffer_append_byte(&calculation->where, ')');
    return ok;
}

bool calculation_finish(struct calculation *calculation, struct error *error)
{
    const struct step *step = calculation->binding.step;
    const struct schema *input = calculation->binding.schema;
    uint32_t next = 0;

    buffer_append_string(&calculation->select, calculation->count == 0 ? "SELECT 0" : "");
    for (uint32_t i = 0; i < input->count; i++) {
        const struct flow_column *column = &input->columns[i];
        buffer_printf(&calculation->columns, "%sc%u %s COLLATE %s", i == 0 ? "" : ", ", i,
                      column->type == TYPE_ANY ? "BLOB" : type_declaration(column->type),
                      table_collation_name(column->collation));
    }
    buffer_append_string(&calculation->columns, input->count == 0 ? "c0" : "");
    calculation->formula = (struct formula){buffer_string(&calculation->select),
                                            buffer_string(&calculation->columns),
                                            buffer_string(&calculation->where),
                                            calculation->parameters = batch_new(0),
                                            .may_read_clock = true,
                                            .numbers_rows = true};
    calculation->results = batch_new((uint32_t)calculation->count);
    if (calculation->select.failed || calculation->columns.failed || calculation->where.failed ||
        calculation->parameters == NULL || calculation->results == NULL)
        return error_no_memory(error);
    if (!calculation->evaluates || evaluator_run(step->pipeline->evaluator, &calculation->formula,
                                                 calculation->parameters, &next, calculation->results, SIZE_MAX, error))
        return true;
    return calculation->first != NULL && step_blame(step, calculation->first, error);
}

static void copy_columns(struct calculation *calculation, const struct batch *rows)
{
    batch_reserve(calculation->results, rows->row_count, 0);
    for (uint32_t row = 0; row < rows->row_count; row++) {
        for (size_t i = 0; i < calculation->count; i++)
            batch_put(calculation->results, batch_get(rows, row, calculation->sources[i]));
        batch_end_row(calculation->results, row, rows->weights[row]);
    }
}

/* After a failure, the rest of the rows go one at a time. */
static bool evaluate(struct calculation *calculation, const struct batch *rows, struct error *error)
{
    struct step *step = calculation->binding.step;
    struct evaluator *evaluator = step->pipeline->evaluator;
    bool searching = false;

    for (uint32_t next = 0; next < rows->row_count;) {
        struct error reason;
        if (batch_bytes(calculation->results) >= MAX_RESULT_BYTES)
            return error_set(error, ERROR_LIMIT, "step %u gives over 1 GiB for a batch of rows", step->index + 1);
        if (evaluator_run_until(evaluator, &calculation->formula, rows, &next, searching ? next + 1 : rows->row_count,
                                calculation->results, MAX_RESULT_BYTES, &reason))
            continue;
        *error = reason;
        if (reason.code == ERROR_UNAVAILABLE || !evaluator_in_time(evaluator, error))
            return false;
        if (searching)
            step_reject(step, calculation->binding.schema, rows, next++, reason.message);
        searching = true;
    }
    return true;
}

const struct batch *calculation_run(struct calculation *calculation, const struct batch *rows, struct error *error)
{
    batch_clear(calculation->results);
    if (!calculation->evaluates)
        copy_columns(calculation, rows);
    else if (!evaluate(calculation, rows, error))
        return NULL;
    return !calculation->results->failed || error_no_memory(error) ? calculation->results : NULL;
}

const uint32_t *calculation_plain_columns(const struct calculation *calculation)
{
    return calculation->evaluates ? NULL : calculation->sources;
}

void calculations_free(struct list *calculations)
{
    LIST_EACH(link, calculations) {
        struct calculation *calculation = CONTAINER_OF(link, struct calculation, link);
        buffer_free(&calculation->select);
        buffer_free(&calculation->where);
        buffer_free(&calculation->columns);
        free(calculation->sources);
        batch_release(calculation->parameters);
        batch_release(calculation->results);
    }
}
