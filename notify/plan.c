#include "notify/plan.h"

#include "store/time_literals.h"

#include <stdlib.h>

const char *plan_keep(struct plan *plan, struct buffer *sql)
{
    const char *kept = sql->failed ? NULL : arena_copy(&plan->arena, buffer_text(sql));

    plan->arena.failed = plan->arena.failed || kept == NULL;
    buffer_free(sql);
    return kept;
}

static bool check_statement(const struct script *script, struct error *error)
{
    if (script->statement_count == 1 && script->statements[0].kind <= STATEMENT_OTHER &&
        !token_in(script->statements[0].span.first, "PRAGMA EXPLAIN"))
        return true; /* for what is no statement at all, SQLite has the better message */
    return error_set(error, ERROR_INVALID, "a collection must be one SELECT");
}

static bool check_repeatable(const struct description *description, struct error *error)
{
    if (description->unrepeatable[0] == '\0')
        return true;
    error_set(error, ERROR_INVALID, "a collection cannot use %s(): its answer would differ each time",
              description->unrepeatable);
    return error_hint(error, "work the value out first, and pass it as a parameter");
}

/* Only a first guess: a query is known to read the clock once it has done so. */
static bool mentions_clock(struct span span)
{
    for (const struct token *token = span.first; token < span.end; token++) {
        if ((token->kind == TOKEN_STRING && token_spells(token, text_of("now"))) ||
            token_in(token, "CURRENT_TIME CURRENT_DATE CURRENT_TIMESTAMP"))
            return true;
    }
    return false;
}

static bool choose(struct planning *planning, enum plan_limit limit, struct error *error)
{
    struct plan *plan = planning->plan;

    if (!time_literals_normalise(store_catalog(planning->store), &planning->rewrite, error))
        return false;
    select_parse(planning->rewrite.span, &planning->select);
    struct shape visible = {.visible = plan->description.result.column_count,
                            .ordered = !span_empty(planning->select.order_by)};
    visible.width = visible.visible;
    plan->shape = visible;
    if (limit == PLAN_RERUN_ONLY || mentions_clock(planning->rewrite.span) || !plan_filter(planning)) {
        plan->shape = visible;
        plan->condition = (struct condition){0};
        plan_rerun(planning);
    }
    plan->holds_rows = plan->table == NULL || plan->shape.ordered || plan->shape.key_count > 0 || limit != PLAN_ANY;
    return !plan->arena.failed || error_no_memory(error);
}

struct plan *plan_new(struct store *store, const struct script *script, struct batch *parameters, enum plan_limit limit,
                      struct error *error)
{
    struct plan *plan = calloc(1, sizeof *plan);
    struct planning planning = {
        store, parameters, {.span = script->statements[0].span, .number_parameters = true}, .plan = plan};
    bool ok = (plan != NULL || error_no_memory(error)) && check_statement(script, error) &&
              store_describe(store, script, &plan->description, error) && check_repeatable(&plan->description, error) &&
              choose(&planning, limit, error);

    rewrite_free(&planning.rewrite);
    if (ok)
        return plan;
    plan_release(plan);
    return NULL;
}

void plan_release(struct plan *plan)
{
    if (plan == NULL)
        return;
    evaluator_free(plan->evaluator);
    description_free(&plan->description);
    arena_free(&plan->arena);
    free(plan);
}

bool plan_map(const struct plan *plan, const struct batch *rows, uint32_t first, uint32_t end, struct batch *output,
              size_t max_bytes)
{
    if (plan->evaluator != NULL)
        return evaluator_run(plan->evaluator, rows, first, end, output, max_bytes);
    for (uint32_t row = first; row < end; row++) {
        if (output->heap.size > max_bytes)
            return false;
        for (uint32_t i = 0; i < plan->shape.width; i++)
            batch_put(output, plan->sources[i] == SOURCE_ROWID ? value_integer(rows->ids[row])
                                                               : batch_get(rows, row, plan->sources[i]));
        batch_end_row(output, rows->ids[row], rows->weights[row]);
    }
    return true;
}
