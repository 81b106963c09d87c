#include "notify/plan/planner.h"

#include "base/bounds.h"

#define MAX_EFFORT 32000000 /* about a tenth of a second */
#define CONSTANTS_MS 20
#define ALL_CONSTANTS_NS (200 * NS_PER_MS)
#define MAX_CONSTANTS_BYTES (8 * MIB)

void planner_init(struct planner *planner, struct store *store, struct batch *parameters)
{
    *planner = (struct planner){.store = store, .parameters = parameters};
    planner->stand_in = (struct term){TERM_CONSTANT, text_of("NULL"), .variable = &planner->stand_in_variable};
}

struct term *planner_refuse(struct planner *planner, const char *reason)
{
    if (planner->refusal == NULL)
        planner->refusal = reason;
    return &planner->stand_in;
}

bool planner_spend(struct planner *planner, uint64_t effort)
{
    if ((planner->effort += effort) > MAX_EFFORT)
        planner_refuse(planner, "it is too large to plan quickly");
    return planner_ok(planner);
}

/* A list has room for a power of two. */
bool planner_grow(struct planner *planner, void *items, uint32_t count, size_t item_size)
{
    void *old = NULL;

    if ((count & (count - 1)) != 0)
        return true;
    void *grown = arena_array(&planner->arena, MAX((size_t)count * 2, 1), item_size);
    if (grown == NULL)
        return false;
    memcpy(&old, items, sizeof old);
    if (count > 0)
        memcpy(grown, old, count * item_size);
    memcpy(items, &grown, sizeof grown);
    return true;
}

struct text planner_keep(struct planner *planner, struct buffer *text)
{
    struct text kept = {text->failed ? NULL : arena_copy(&planner->arena, buffer_text(text)), text->size};

    planner->arena.failed = planner->arena.failed || kept.bytes == NULL;
    planner_spend(planner, kept.size);
    buffer_free(text);
    return kept.bytes ? kept : text_of("");
}

struct span planner_scan(struct planner *planner, struct buffer *sql)
{
    struct span span = {0};
    struct error ignored;

    if (tokens_scan(planner_keep(planner, sql), &planner->arena, &span, &ignored) != NULL)
        return span;
    planner_refuse(planner, "it is nested too deeply");
    return (struct span){0};
}

struct batch *planner_evaluate(struct planner *planner, const struct term_list *constants)
{
    struct evaluator *evaluator = store_evaluator(planner->store);
    struct batch *values = batch_new(1);
    struct variable_list none = {0};
    struct buffer sql = {0};
    struct error ignored;
    int64_t started_ns = clock_steady_ns();

    for (uint32_t i = 0; i < constants->count; i++) {
        buffer_append_string(&sql, i == 0 ? "VALUES (" : ", (");
        term_render(planner, constants->items[i], &none, &sql);
        buffer_append_byte(&sql, ')');
    }
    struct formula formula = {buffer_string(&sql), .parameters = planner->parameters, .trims = true};
    evaluator_begin(evaluator, (struct instant){0}, CONSTANTS_MS + constants->count / 100);
    planner->arena.failed = planner->arena.failed || values == NULL || formula.select == NULL;
    bool ok = planner_ok(planner) && planner->evaluating_ns < ALL_CONSTANTS_NS &&
              (constants->count == 0 ||
               evaluator_run(evaluator, &formula, NULL, NULL, values, MAX_CONSTANTS_BYTES, &ignored)) &&
              values->row_count == constants->count;
    evaluator_forget(evaluator, &formula);
    buffer_free(&sql);
    planner->evaluating_ns += clock_steady_ns() - started_ns;
    if (ok)
        return values;
    batch_release(values);
    return NULL;
}

uint32_t variable_position(struct planner *planner, struct variable_list *list, struct variable *variable)
{
    uint32_t position = 0;

    while (position < list->count && list->items[position] != variable)
        position++;
    planner_spend(planner, position / 2);
    if (position == list->count)
        PLAN_ADD(planner, *list, variable);
    return position;
}

void sorts_append(struct planner *planner, struct sort_list *list, const struct sort_list *more)
{
    for (uint32_t i = 0; i < more->count; i++)
        PLAN_ADD(planner, *list, more->items[i]);
}
