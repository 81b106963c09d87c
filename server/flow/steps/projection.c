#include "server/flow/steps/projection.h"

#include "store/sql/select.h"

bool projection_begin(struct projection *projection, struct span *text, struct error *error)
{
    struct step *step = &projection->step;

    text->first++;
    step->schema.count = 0;
    projection->later = text->end;
    projection->carried = ARENA_NEW(step->arena, bool, step->input->count);
    projection->calculation = calculation_new(step, &projection->input);
    if (!schema_copy(&projection->input, step->input, step->arena) || step->arena->failed)
        return error_no_memory(error);
    return !span_empty(*text) || step_expect(step, text->first - 1, "a column after this", error);
}

/* Only the first copy that needs no qualifier stands for the column. The arena remembers a failure. */
static void add_copy(struct projection *projection, uint32_t source, struct flow_column column)
{
    struct step *step = &projection->step;

    if (projection->carried[source] || column.shadowed)
        column.role = ROLE_PLAIN;
    else if (source == step->input->time)
        step->schema.time = step->schema.count;
    projection->carried[source] = projection->carried[source] || !column.shadowed;
    calculation_add_column(projection->calculation, source);
    schema_add(&step->schema, column, step->arena);
}

void projection_keep(struct projection *projection, uint32_t column)
{
    if (!projection->input.columns[column].hidden)
        add_copy(projection, column, projection->input.columns[column]);
}

void projection_show(struct projection *projection, uint32_t column, const char *name)
{
    struct flow_column shown = projection->input.columns[column];

    shown.shadowed = false;
    if (name != NULL) {
        shown.name = name;
        shown.qualifier = NULL;
    }
    add_copy(projection, column, shown);
}

void projection_retire(struct projection *projection, uint32_t column)
{
    struct flow_column retired = projection->input.columns[column];

    retired.shadowed = true;
    for (const struct token *token = projection->later; retired.qualifier && token->kind != TOKEN_END; token++) {
        if (token_is(token + 1, ".") && token_spells(token, text_of(retired.qualifier)) &&
            (token_is(token + 2, "*") || token_spells(token + 2, text_of(retired.name)))) {
            add_copy(projection, column, retired);
            return;
        }
    }
}

bool projection_add(struct projection *projection, struct span expression, const char *name, struct error *error)
{
    struct step *step = &projection->step;
    const struct token *qualifier = NULL;
    const struct token *plain = select_column_name(expression, &qualifier);
    struct flow_column result;
    uint32_t column = 0;

    if (plain != NULL && calculation_find_column(step, step->input, qualifier, plain, &column, error)) {
        projection_show(projection, column, name);
        return true;
    }
    if (!calculation_add(projection->calculation, expression, &result, error))
        return false;
    result.name = name ? name : result.name;
    return schema_add(&step->schema, result, step->arena) || error_no_memory(error);
}

bool projection_add_item(struct projection *projection, struct span item, struct error *error)
{
    struct select_column column = {.expression = item};

    select_next_column(&item, &column);
    return projection_add(projection, column.expression,
                          column.alias ? step_keep_name(&projection->step, column.alias) : NULL, error);
}

bool projection_finish(struct projection *projection, struct error *error)
{
    struct step *step = &projection->step;
    bool shows_any = false;

    if (token_is(projection->later - 1, ","))
        return step_expect(step, projection->later - 1, "a column after the comma", error);
    for (uint32_t i = 0; i < step->input->count; i++) {
        struct flow_column column = step->input->columns[i];
        column.hidden = true;
        if (!projection->carried[i] && (i == step->input->time || column.role != ROLE_PLAIN))
            add_copy(projection, i, column);
    }
    for (uint32_t i = 0; i < step->schema.count; i++)
        shows_any = shows_any || column_is_shown(&step->schema.columns[i]);
    if (step->arena->failed)
        return error_no_memory(error);
    return (shows_any || error_set(error, ERROR_INVALID, "it leaves no column")) &&
           calculation_finish(projection->calculation, error);
}

bool projection_push(struct step *step, uint32_t side, const struct batch *rows, struct error *error)
{
    const struct batch *results = calculation_run(((struct projection *)step)->calculation, rows, error);

    (void)side;
    return results != NULL && step_emit(step, results, error);
}

bool projection_take_name(const struct step *step, struct span *rest, const struct token **qualifier,
                          const struct token **name, struct error *error)
{
    *qualifier = NULL;
    if (!step_take_name(step, rest, name, error))
        return false;
    if (!span_take(rest, "."))
        return true;
    *qualifier = *name;
    return step_take_name(step, rest, name, error);
}

bool projection_take_column(const struct step *step, struct span *rest, uint32_t *column, struct error *error)
{
    const struct token *qualifier = NULL;
    const struct token *name = NULL;

    return projection_take_name(step, rest, &qualifier, &name, error) &&
           calculation_find_column(step, step->input, qualifier, name, column, error);
}

bool projection_check_name(const struct step *step, uint32_t column, const struct token *place, const char *hint,
                           struct error *error)
{
    const struct flow_column *columns = step->schema.columns;

    if (step->arena->failed)
        return error_no_memory(error);
    for (uint32_t i = 0; i < step->schema.count; i++) {
        if (i != column && column_is_shown(&columns[i]) && text_is(text_of(columns[i].name), columns[column].name)) {
            step_fail(step, place, error, "there is a column \"%s\" already", columns[i].name);
            return error_hint(error, "%s", hint);
        }
    }
    return true;
}
