/* Reads the keys and the aggregates, and works out the columns of the results. */
#include "base/number.h"
#include "server/flow/steps/aggregate/aggregate.h"

static const struct function {
    const char *names;
    enum tally_kind kind;
    uint32_t argument_count;
} functions[] = {
    {"count", TALLY_COUNT, 1},
    {"sum", TALLY_SUM, 1},
    {"total", TALLY_TOTAL, 1},
    {"avg", TALLY_AVG, 1},
    {"stddev stddev_samp stddev_pop variance var_samp var_pop", TALLY_SPREAD, 1},
    {"min", TALLY_MIN, 1},
    {"max", TALLY_MAX, 1},
    {"first", TALLY_FIRST, 1},
    {"last", TALLY_LAST, 1},
    {"median", TALLY_PERCENTILE, 1},
    {"percentile percentile_cont", TALLY_PERCENTILE, 2},
    {"json_group_array", TALLY_JSON, 1},
};

/* NULL for a call that is no aggregate. */
static const struct function *function_of(const struct expression *call)
{
    if (token_in(call->token, "min max") && call->operand_count - call->filtered > 1)
        return NULL;
    for (size_t i = 0; !call->windowed && i < COUNT_OF(functions); i++) {
        if (token_in(call->token, functions[i].names))
            return &functions[i];
    }
    return NULL;
}

static bool read_fraction(struct step *step, const struct expression *call, double *fraction, struct error *error)
{
    struct span given = call->operands->next->span;
    double whole = token_is(call->token, "percentile") ? 100 : 1;

    if (given.first + 1 != given.end || !number_parse_real(given.first->text, fraction) || *fraction > whole)
        return step_fail(step, given.first, error, "expected a number from 0 to %g", whole);
    if (whole > 1 && *fraction > 0 && *fraction < 1) {
        step_fail(step, given.first, error, "percentile() counts from 0 to 100, so this may not be what you mean");
        return error_hint(error, "write %g, or use percentile_cont(), which counts from 0 to 1", *fraction * 100);
    }
    *fraction /= whole;
    return true;
}

static bool check_form(struct step *step, const struct expression *call, const struct function *function,
                       struct error *error)
{
    uint32_t count = call->operand_count - call->filtered;

    if (count != function->argument_count && (function->kind != TALLY_COUNT || count > 0 || call->distinct))
        return step_fail(step, call->token, error, "%.*s() takes %s", TEXT_SHOWN(call->token->text),
                         function->argument_count == 1 ? "one argument" : "two arguments");
    return !call->distinct || token_in(call->token, "count min max") ||
           step_fail(step, call->token, error, "DISTINCT goes only with count()");
}

/* An argument is not evaluated for a row that fails the filter. */
static bool add_inputs(struct aggregation *aggregation, const struct expression *expression, struct call *call,
                       struct flow_column *argument, struct error *error)
{
    const struct expression *filter = expression->operands;

    while (filter != NULL && (!expression->filtered || filter->next != NULL))
        filter = filter->next;
    if (expression->operands != filter) {
        call->argument = aggregation->input_count++;
        if (!(filter
                  ? calculation_add_if(aggregation->inputs, filter->span, expression->operands->span, argument, error)
                  : calculation_add(aggregation->inputs, expression->operands->span, argument, error)))
            return false;
    }
    call->type = argument->type;
    call->collation = argument->collation;
    if (filter == NULL || (call->argument != NO_COLUMN && call->kind != TALLY_JSON))
        return true; /* the others skip a NULL */
    call->filter = aggregation->input_count++;
    return calculation_add_choice(aggregation->inputs, &filter->span, 1, error);
}

/* False if the function does not take that type. */
static bool result_type(const struct call *call, enum type *type)
{
    enum type given = call->type;

    if (call_keeps_value(call)) {
        *type = given == TYPE_SAMPLES && call->kind <= TALLY_MAX ? TYPE_INT : given;
        return true;
    }
    *type = call->kind == TALLY_JSON ? TYPE_JSON : TYPE_LONG;
    if (call->kind == TALLY_COUNT || call->kind == TALLY_DISTINCT || call->kind == TALLY_JSON)
        return true;
    if (call->kind != TALLY_SUM)
        *type = TYPE_DOUBLE;
    else if (given != TYPE_SAMPLES)
        schema_unite_types(given, TYPE_LONG, type);
    return given != TYPE_TIMESTAMP && given != TYPE_BLOB && (given != TYPE_SAMPLES || call->kind != TALLY_PERCENTILE);
}

static bool add_call(struct aggregation *aggregation, const struct expression *expression, struct call call,
                     const struct flow_column *argument, struct error *error)
{
    struct step *step = &aggregation->step;
    struct flow_column column = {arena_copy(step->arena, span_text(expression->span)),
                                 .hidden = call.kind == TALLY_SQUARES};

    if (!result_type(&call, &column.type))
        return step_fail(step, expression->token, error, "%.*s() does not take %s", TEXT_SHOWN(expression->token->text),
                         type_name(call.type));
    if (call.kind != TALLY_COUNT && call.kind != TALLY_DISTINCT && call.kind != TALLY_JSON && !call.squared)
        schema_unite_units(&column, argument);
    aggregation->calls[aggregation->call_count++] = call;
    return (column.name != NULL && schema_add(&aggregation->fired_schema, column, step->arena)) ||
           error_no_memory(error);
}

static bool on_call(void *context, const struct expression *expression, int *column, struct error *error)
{
    struct aggregation *aggregation = context;
    const struct function *function = function_of(expression);

    if (function == NULL && token_in(expression->token, "group_concat json_group_object")) {
        step_fail(&aggregation->step, expression->token, error, "a window has no such aggregate");
        return error_hint(error, "json_group_array() gathers values");
    }
    if (function == NULL)
        return true;
    struct call call = {function->kind == TALLY_COUNT && expression->distinct ? TALLY_DISTINCT : function->kind,
                        NO_COLUMN,
                        NO_COLUMN,
                        .of_population = token_in(expression->token, "stddev_pop var_pop"),
                        .squared = token_in(expression->token, "variance var_samp var_pop"),
                        .fraction = 0.5};
    struct flow_column argument = {0};
    *column = (int)aggregation->fired_schema.count;
    if (!check_form(&aggregation->step, expression, function, error) ||
        (function->argument_count == 2 && !read_fraction(&aggregation->step, expression, &call.fraction, error)) ||
        !add_inputs(aggregation, expression, &call, &argument, error) ||
        !add_call(aggregation, expression, call, &argument, error))
        return false;
    call.kind = TALLY_SQUARES;
    return function->kind != TALLY_SPREAD || add_call(aggregation, expression, call, &argument, error);
}

static bool add_result(struct aggregation *aggregation, struct flow_column column, const struct token *token,
                       struct error *error)
{
    struct step *step = &aggregation->step;
    bool taken = aggregation->has_panes && text_is(text_of(column.name), "pane");

    for (uint32_t i = 0; i < step->schema.count; i++)
        taken = taken || text_is(text_of(column.name), step->schema.columns[i].name);
    if (!taken)
        return schema_add(&step->schema, column, step->arena) || error_no_memory(error);
    step_fail(step, token, error, "the results have a column \"%s\" already", column.name);
    return error_hint(error, "they hold window_start, window_end and the keys by themselves; name others with AS");
}

static bool read_keys(struct aggregation *aggregation, struct span keys, struct error *error)
{
    struct flow_column column;
    bool named = false;

    for (struct span item; span_next_item(&keys, &item); aggregation->key_count = ++aggregation->input_count) {
        if (item.first->kind == TOKEN_NUMBER && item.first + 1 == item.end)
            return step_fail(&aggregation->step, item.first, error, "GROUP BY takes expressions, not positions");
        if (!calculation_add_named(aggregation->inputs, item, &column, &named, error))
            return false;
        column.role = ROLE_KEY;
        if (!add_result(aggregation, column, item.first, error))
            return false;
    }
    return true;
}

static bool read_items(struct aggregation *aggregation, struct span items, struct error *error)
{
    struct flow_column column;
    bool named = false;

    calculation_on_call(aggregation->results, on_call, aggregation);
    for (struct span item; span_next_item(&items, &item);) {
        if (!calculation_add_named(aggregation->results, item, &column, &named, error))
            return error->hint[0] == '\0' && text_starts_with(text_of(error->message), "no such column") &&
                   error_hint(error, "outside an aggregate, only keys, window_start and window_end can be named");
        column.role = ROLE_PLAIN;
        if (!add_result(aggregation, column, item.first, error))
            return false;
    }
    return true;
}

static bool begin_schema(struct aggregation *aggregation)
{
    struct step *step = &aggregation->step;
    bool replaces = aggregation->has_panes && aggregation->mode != MODE_DISCARDING;

    step->schema = (struct schema){.time = FIRED_START,
                                   .windowed = aggregation->size_rows == 0,
                                   .late_ms = aggregation->late_ms,
                                   .replaces = replaces,
                                   .shows_retractions = replaces && aggregation->mode == MODE_RETRACTING};
    return schema_add(&step->schema, (struct flow_column){"window_start", .type = TYPE_TIMESTAMP}, step->arena) &&
           schema_add(&step->schema,
                      (struct flow_column){"window_end", .type = TYPE_TIMESTAMP, .role = ROLE_WINDOW_END}, step->arena);
}

bool aggregation_read_columns(struct aggregation *aggregation, struct span items, struct span keys, struct error *error)
{
    struct step *step = &aggregation->step;
    struct flow_column pane = {"pane", .type = TYPE_TEXT, .role = ROLE_PANE, .hidden = !aggregation->has_panes};

    /* A call takes three tokens or more, and makes one or two of these. */
    aggregation->calls = ARENA_NEW(step->arena, struct call, (size_t)(items.end - items.first) * 2 / 3 + 1);
    aggregation->inputs = calculation_new(step, step->input);
    aggregation->results = calculation_new(step, &aggregation->fired_schema);
    if (step->arena->failed || !begin_schema(aggregation))
        return error_no_memory(error);
    if (!read_keys(aggregation, keys, error))
        return false;
    if (!schema_copy(&aggregation->fired_schema, &step->schema, step->arena) ||
        !schema_add(&aggregation->fired_schema, pane, step->arena))
        return error_no_memory(error);
    for (uint32_t i = 0; i < step->schema.count; i++)
        calculation_add_column(aggregation->results, i);
    if (!read_items(aggregation, items, error))
        return false;
    if (aggregation->has_panes) {
        calculation_add_column(aggregation->results, FIRED_KEYS + aggregation->key_count);
        if (!schema_add(&step->schema, pane, step->arena))
            return error_no_memory(error);
    }
    aggregation->trigger = span_empty(aggregation->early_when) ? NO_COLUMN : aggregation->input_count++;
    return (aggregation->trigger == NO_COLUMN ||
            calculation_add_choice(aggregation->inputs, &aggregation->early_when, 1, error)) &&
           calculation_finish(aggregation->inputs, error) && calculation_finish(aggregation->results, error);
}
