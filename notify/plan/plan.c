#include "notify/operators/operator.h"
#include "notify/plan/planning.h"
#include "store/time_literals.h"

#include <stdlib.h>

void *plan_keep(struct plan *plan, const void *items, size_t size)
{
    void *kept = arena_take(&plan->arena, size);

    return kept && size > 0 ? memcpy(kept, items, size) : kept;
}

const char *plan_keep_text(struct plan *plan, struct buffer *text)
{
    const char *kept = text->failed ? NULL : arena_copy(&plan->arena, buffer_text(text));

    plan->arena.failed = plan->arena.failed || kept == NULL;
    buffer_free(text);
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

/* Those of SELECT * are the table's own. */
static const struct field *keep_columns(struct plan *plan, const struct field *columns, uint32_t count)
{
    const struct table *table = plan->table_count > 0 ? plan->tables[0] : NULL;
    bool same = table != NULL && table->column_count == count;

    for (uint32_t i = 0; same && i < count; i++)
        same = columns[i].type == table->fields[i].type && strcmp(columns[i].name, table->fields[i].name) == 0;
    if (same)
        return table->fields;
    struct field *kept = ARENA_NEW(&plan->arena, struct field, count);
    for (uint32_t i = 0; kept != NULL && i < count; i++)
        kept[i] = (struct field){arena_copy(&plan->arena, text_of(columns[i].name)), columns[i].type};
    return kept;
}

/* Replaces the plan with one that has just what both kinds have. */
static bool begin_plan(struct planning *planning)
{
    const struct description *description = &planning->description;
    uint32_t count = description->result.column_count;

    plan_release(planning->plan);
    struct plan *plan = planning->plan = malloc(sizeof *plan);
    if (plan == NULL)
        return false;
    *plan = (struct plan){.references = 1,
                          .holds_rows = true,
                          .opaque = description->opaque,
                          .shape = {count, count, .ordered = !span_empty(planning->select.order_by)},
                          .summary = "rerun",
                          .seq = description->result.seq,
                          .arena.sparing = true};
    plan->tables = ARENA_NEW(&plan->arena, struct table *, description->table_count);
    for (; !plan->arena.failed && plan->table_count < description->table_count; plan->table_count++)
        plan->tables[plan->table_count] = table_retain(description->tables[plan->table_count]);
    plan->columns = keep_columns(plan, description->result.columns, count);
    return !plan->arena.failed;
}

static void summarise(struct plan *plan)
{
    struct buffer names = {0};

    for (uint32_t i = 0; plan->step_count > 1 && i < plan->step_count; i++)
        buffer_printf(&names, "%s%s", i == 0 ? "" : " ", plan->steps[i].type->name);
    plan->summary = plan->step_count > 1 ? plan_keep_text(plan, &names) : scan_operator.name;
}

static void plan_incrementally(struct planning *planning)
{
    struct planner *planner = &planning->planner;
    struct selection selection = {0};
    struct buffer sql = {0};

    rewrite_render(&planning->rewrite, planning->rewrite.span, &sql);
    if (!select_build(planner, planner_scan(planner, &sql), (struct select_context){.use = SELECT_ANSWERS}, &selection))
        return;
    if (selection.columns.count == planning->plan->shape.visible)
        steps_build(planning, &selection);
    else
        planner_refuse(planner, "the planner cannot read its columns");
    if (planner_ok(planner))
        summarise(planning->plan);
}

static bool choose(struct planning *planning)
{
    struct planner *planner = &planning->planner;

    if (planning->description.opaque)
        planner_refuse(planner, "it reads a virtual or system table, or a UTF-16 file, whose rows cannot be followed");
    if (!begin_plan(planning))
        return false;
    if (planner->refusal == NULL)
        plan_incrementally(planning);
    if (planner->arena.failed || planning->plan->arena.failed || planner->refusal == NULL)
        return !planner->arena.failed && !planning->plan->arena.failed;
    if (!begin_plan(planning))
        return false;
    planning->plan->fallback = arena_copy(&planning->plan->arena, text_of(planner->refusal));
    rerun_build(planning);
    return !planning->plan->arena.failed;
}

/* A column without an alias is named by its text, which changes when its parameters are numbered. A rerun whose
 * columns differ for that reason would start again for ever. */
static bool check_numbered(const struct planning *planning, struct error *error)
{
    const struct plan *plan = planning->plan;
    const struct planner *planner = &planning->planner;

    if (plan->steps != NULL || planner->parameters->column_count == 0 ||
        span_search(planning->rewrite.span, "NATURAL") == NULL ||
        rerun_is_accepted(planner->store, plan->rerun_sql, plan->shape.width))
        return true;
    error_set(error, ERROR_INVALID, "a collection cannot join on a column that is named after a parameter");
    return error_hint(error, "give the column a name with AS");
}

bool planning_run(struct planning *planning, const struct plan_request *request, struct error *error)
{
    const struct script *script = request->script;

    *planning = (struct planning){.rewrite = {.span = script->statements[0].span, .number_parameters = true}};
    planner_init(&planning->planner, request->store, request->parameters);
    planning->planner.refusal = request->fallback;
    if (!check_statement(script, error) || !store_describe(request->store, script, &planning->description, error) ||
        !check_repeatable(&planning->description, error) ||
        !time_literals_normalise(store_catalog(request->store), &planning->rewrite, error))
        return false;
    select_parse(planning->rewrite.span, &planning->select);
    return (choose(planning) || error_no_memory(error)) && check_numbered(planning, error);
}

void planning_free(struct planning *planning)
{
    plan_release(planning->plan);
    rewrite_free(&planning->rewrite);
    description_free(&planning->description);
    arena_free(&planning->planner.arena);
}

static bool add_feed(struct plan *plan, const struct plan_request *request, const struct table *table,
                     const struct condition *condition, uint32_t step)
{
    struct plan_feed *feed = &plan->feeds[plan->feed_count++];

    *feed = (struct plan_feed){request->owner, router_add(request->router, table->name, condition, feed), step};
    return feed->route != NULL;
}

static bool add_feeds(const struct planning *planning, const struct plan_request *request)
{
    struct plan *plan = planning->plan;
    bool ok = (plan->feeds = ARENA_NEW(&plan->arena, struct plan_feed,
                                       plan->steps ? plan->step_count : plan->table_count)) != NULL;

    for (uint32_t i = 0; ok && plan->steps == NULL && i < plan->table_count; i++)
        ok = add_feed(plan, request, plan->tables[i], &(struct condition){0}, NO_STEP);
    for (uint32_t i = 0; ok && i < plan->step_count; i++) {
        const struct built_step *built = &planning->built.items[i];
        ok = built->step.type != &scan_operator ||
             add_feed(plan, request, built->relation->table, &built->scan.condition, i);
    }
    return ok;
}

struct plan *plan_new(const struct plan_request *request, struct error *error)
{
    struct planning planning;
    struct plan *plan = NULL;

    if (planning_run(&planning, request, error)) {
        bool routed = request->router == NULL || add_feeds(&planning, request);
        plan = planning.plan;
        planning.plan = NULL;
        if (!routed) {
            plan_retire(plan, request->store, request->router);
            plan = NULL;
            error_no_memory(error);
        }
    }
    planning_free(&planning);
    return plan;
}

void plan_retire(struct plan *plan, struct store *store, struct router *router)
{
    for (uint32_t i = 0; plan != NULL && i < plan->feed_count; i++)
        router_remove(router, plan->feeds[i].route);
    for (uint32_t i = 0; plan != NULL && i < plan->step_count; i++)
        evaluator_forget(store_evaluator(store), plan->steps[i].formula);
    plan_release(plan);
}

struct plan *plan_retain(struct plan *plan)
{
    plan->references++;
    return plan;
}

void plan_release(struct plan *plan)
{
    if (plan == NULL || --plan->references > 0)
        return;
    for (uint32_t i = 0; i < plan->table_count; i++)
        table_release(plan->tables[i]);
    free(plan->filter_sql);
    batch_release(plan->parameters);
    arena_free(&plan->arena);
    free(plan);
}
