/* Checks an expression's names against a schema, and writes it out for SQLite. */
#include "server/flow/calculation.h"
#include "server/flow/internal.h"

#define MAX_DEPTH 500
#define AGGREGATES "count sum total avg group_concat json_group_array json_group_object first last stddev percentile"

static bool answers_to(const struct flow_column *column, const struct token *qualifier, const struct token *name)
{
    if (column->hidden || !token_spells(name, text_of(column->name)))
        return false;
    return qualifier ? column->qualifier != NULL && token_spells(qualifier, text_of(column->qualifier))
                     : !column->shadowed;
}

static bool refuse_name(const struct step *step, const struct schema *schema, const struct token *qualifier,
                        const struct token *name, struct error *error)
{
    struct suggestion suggestion = {.wanted = token_unquote(name, step->arena)};
    struct text before = qualifier ? qualifier->text : text_of("");

    for (uint32_t i = 0; i < schema->count; i++) {
        if (!schema->columns[i].hidden)
            suggestion_offer(&suggestion, schema->columns[i].name);
    }
    step_fail(step, qualifier ? qualifier : name, error, "no such column: %.*s%s%.*s", TEXT_SHOWN(before),
              qualifier ? "." : "", TEXT_SHOWN(suggestion.wanted));
    for (uint32_t i = 0; qualifier == NULL && i < schema->count; i++) {
        const struct flow_column *column = &schema->columns[i];
        if (!column->hidden && column->qualifier != NULL && token_spells(name, text_of(column->name)))
            return error_hint(error, "did you mean %s.%s?", column->qualifier, column->name);
    }
    if (suggestion.best != NULL)
        return error_hint(error, "did you mean \"%s\"?", suggestion.best);
    return name->kind == TOKEN_QUOTED && error_hint(error, "double quotes are for names; put text in single quotes");
}

bool calculation_find_column(const struct step *step, const struct schema *schema, const struct token *qualifier,
                             const struct token *name, uint32_t *column, struct error *error)
{
    bool found = false;
    bool bare = false; /* one without a qualifier goes first, since there is no other way to name it */

    for (uint32_t i = 0; i < schema->count; i++)
        bare = bare || (schema->columns[i].qualifier == NULL && answers_to(&schema->columns[i], qualifier, name));
    for (uint32_t i = 0; i < schema->count; i++) {
        if (!answers_to(&schema->columns[i], qualifier, name) || (bare && schema->columns[i].qualifier != NULL))
            continue;
        if (found) {
            step_fail(step, name, error, "two columns are named \"%s\"", schema->columns[i].name);
            return schema->columns[i].qualifier != NULL &&
                   error_hint(error, "say which, as in %s.%s", schema->columns[i].qualifier, schema->columns[i].name);
        }
        found = true;
        *column = i;
    }
    return found || refuse_name(step, schema, qualifier, name, error);
}

const struct expression *calculation_parse(const struct step *step, struct span span, struct error *error)
{
    const struct expression *expression = expression_parse(span, step->arena);

    if (expression == NULL)
        step_expect(step, span.first, "one whole expression", error);
    return expression;
}

static bool is_time_column(const struct binding *binding, const struct expression *operand)
{
    uint32_t column = 0;
    struct error ignored;

    return operand->kind == EXPRESSION_COLUMN &&
           calculation_find_column(binding->step, binding->schema, operand->qualifier, operand->token, &column,
                                   &ignored) &&
           binding->schema->columns[column].type == TYPE_TIMESTAMP;
}

static bool compares_time(const struct binding *binding, const struct expression *expression)
{
    if (expression->kind == EXPRESSION_BETWEEN || expression->kind == EXPRESSION_IN_LIST)
        return is_time_column(binding, expression->operands);
    return expression->kind == EXPRESSION_OPERATOR && token_in(expression->token, "= == != <> < <= > >= IS") &&
           (is_time_column(binding, expression->operands) || is_time_column(binding, expression->operands->next));
}

/* Times are compared as text, so a literal takes the stored form first. */
static bool write_time(const struct binding *binding, const struct expression *operand)
{
    struct text text = operand->token->text;

    if (operand->kind != EXPRESSION_CONSTANT ||
        (operand->token->kind != TOKEN_STRING && operand->token->kind != TOKEN_NUMBER))
        return false;
    buffer_printf(binding->sql, " weir_time(%.*s)", (int)text.size, text.bytes);
    return true;
}

static bool check_call(const struct binding *binding, const struct expression *call, struct error *error)
{
    bool extreme = token_in(call->token, "min max") && call->operand_count - call->filtered == 1;

    if (!call->windowed && !extreme && !token_in(call->token, AGGREGATES))
        return true;
    step_fail(binding->step, call->token, error, "%.*s()%s cannot be used here", TEXT_SHOWN(call->token->text),
              call->windowed ? " with OVER" : "");
    return error_hint(error, "aggregates belong in AGGREGATE, and lag() in EXTEND");
}

/* Sets *column, or leaves it at -1 for an expression that is no column. */
static bool resolve(struct binding *binding, const struct expression *expression, int *column, struct error *error)
{
    uint32_t found = 0;

    if (expression->kind == EXPRESSION_IN_SELECT || expression->kind == EXPRESSION_EXISTS ||
        expression->kind == EXPRESSION_SUBQUERY) {
        step_fail(binding->step, expression->span.first, error, "a flow's expression cannot read a table");
        return error_hint(error, "JOIN the table first");
    }
    if (expression->kind == EXPRESSION_CALL) {
        return (binding->on_call == NULL || binding->on_call(binding->call_context, expression, column, error)) &&
               (*column >= 0 || check_call(binding, expression, error));
    }
    if (expression->kind != EXPRESSION_COLUMN)
        return true;
    if (!calculation_find_column(binding->step, binding->schema, expression->qualifier, expression->token, &found,
                                 error))
        return expression->qualifier == NULL && token_in(expression->token, "TRUE FALSE");
    *column = (int)found;
    return true;
}

static void write_between(const struct binding *binding, const char *from, const char *to)
{
    buffer_append(binding->sql, from, (size_t)(to - from));
}

static const char *end_of(struct span span)
{
    return span.end[-1].text.bytes + span.end[-1].text.size;
}

// NOLINTBEGIN(misc-no-recursion): MAX_DEPTH bounds it

static bool write_operands(struct binding *binding, const struct expression *expression, struct flow_column *result,
                           struct error *error)
{
    enum type *types = ARENA_NEW(binding->step->arena, enum type, expression->operand_count);
    const char *written = expression->span.first->text.bytes;
    bool of_time = compares_time(binding, expression);
    uint32_t count = 0;

    if (types == NULL)
        return error_no_memory(error);
    for (const struct expression *operand = expression->operands; operand != NULL; operand = operand->next) {
        struct flow_column part = {0};
        int column = -1;
        write_between(binding, written, operand->span.first->text.bytes);
        if (!(of_time && write_time(binding, operand)) && !binding_write(binding, operand, &part, &column, error))
            return false;
        written = end_of(operand->span);
        types[count++] = part.type;
        if (expression->kind == EXPRESSION_PARENTHESES || expression->kind == EXPRESSION_CAST) {
            result->collation = part.collation;
            schema_unite_units(result, &part);
        }
    }
    write_between(binding, written, end_of(expression->span));
    result->type = expression->kind == EXPRESSION_COLUMN ? TYPE_BOOL : typing_of(expression, types, count);
    if (expression->kind == EXPRESSION_COLLATE)
        table_parse_collation(token_unquote(expression->token, binding->step->arena), &result->collation);
    return true;
}

bool binding_write(struct binding *binding, const struct expression *expression, struct flow_column *result,
                   int *column, struct error *error)
{
    *column = -1;
    *result = (struct flow_column){0};
    if (binding->depth == MAX_DEPTH)
        return step_fail(binding->step, expression->token, error, "the expression is nested too deeply");
    if (!resolve(binding, expression, column, error))
        return false;
    if (*column >= 0) {
        *result = binding->schema->columns[*column];
        buffer_append_byte(binding->sql, ' ');
        binding->write_column(binding->column_context, (uint32_t)*column, binding->sql);
        buffer_append_byte(binding->sql, ' ');
        return true;
    }
    binding->depth++;
    bool ok = write_operands(binding, expression, result, error);
    binding->depth--;
    return ok;
}

// NOLINTEND(misc-no-recursion)

bool calculation_render(struct step *step, const struct schema *schema, struct span expression,
                        calculation_column_fn *write_column, void *context, struct buffer *sql, struct error *error)
{
    struct binding binding = {step, schema, .write_column = write_column, .column_context = context, .sql = sql};
    const struct expression *parsed = calculation_parse(step, expression, error);
    struct flow_column result;
    int column = -1;

    return parsed != NULL && binding_write(&binding, parsed, &result, &column, error);
}
