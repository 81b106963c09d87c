/* FROM a [AS x] [, b]: reads streams, united by column name. Their time columns are one, whatever their names. */
#include "server/flow/step.h"

#define NO_SOURCE UINT32_MAX

struct from {
    struct step step;
    struct schema sides[MAX_STEP_INPUTS];
    uint32_t *sources[MAX_STEP_INPUTS]; /* for each column, that of the side */
};

static uint32_t place_of(const struct schema *schema, const char *name)
{
    uint32_t at = 0;

    while (at < schema->count && !text_is(text_of(schema->columns[at].name), name))
        at++;
    return at;
}

static bool unite(struct step *step, const struct token *name, const struct schema *side, struct error *error)
{
    struct schema *united = &step->schema;

    united->from_panes = united->from_panes || side->from_panes;
    for (uint32_t i = 0; i < side->count; i++) {
        const struct flow_column *column = &side->columns[i];
        uint32_t at = i == side->time ? united->time : place_of(united, column->name);
        if (at == united->count && !schema_add(united, *column, step->arena))
            return error_no_memory(error);
        schema_unite_units(&united->columns[at], column);
        enum type before = united->columns[at].type;
        if (at == united->time && i != side->time)
            return step_fail(step, name, error, "\"%s\" is the time of one stream, and not of this one", column->name);
        if (!schema_unite_types(before, column->type, &united->columns[at].type))
            return step_fail(step, name, error, "\"%s\" is %s in one stream and %s in another", column->name,
                             type_name(before), type_name(column->type));
    }
    for (uint32_t i = 0; i < united->count; i++)
        united->columns[i].qualifier = NULL;
    return true;
}

static bool map_sides(struct from *from, struct error *error)
{
    const struct schema *united = &from->step.schema;

    for (uint32_t side = 0; side < from->step.side_count; side++) {
        const struct schema *schema = &from->sides[side];
        if ((from->sources[side] = ARENA_NEW(from->step.arena, uint32_t, united->count)) == NULL)
            return error_no_memory(error);
        for (uint32_t i = 0; i < united->count; i++) {
            uint32_t at = i == united->time ? schema->time : place_of(schema, united->columns[i].name);
            from->sources[side][i] = at < schema->count ? at : NO_SOURCE;
        }
    }
    return true;
}

static bool from_build(struct step *step, struct span text, struct error *error)
{
    struct from *from = (struct from *)step;

    text.first++;
    do {
        const struct token *name = NULL;
        struct schema side;
        if (!step_take_name(step, &text, &name, error))
            return false;
        const struct token *alias = name;
        bool renamed = span_take(&text, "AS") || (text.first + 1 == text.end && token_is_name(text.first));
        if ((renamed && !step_take_name(step, &text, &alias, error)) ||
            !step_add_input(step, name, alias, &side, error))
            return false;
        from->sides[step->side_count - 1] = side;
        if (step->side_count > 1 ? !unite(step, name, &side, error)
                                 : !schema_copy(&step->schema, &side, step->arena) && !error_no_memory(error))
            return false;
    } while (span_take(&text, ","));
    return step_take_end(step, text, error) && map_sides(from, error);
}

static bool from_push(struct step *step, uint32_t side, const struct batch *rows, struct error *error)
{
    const uint32_t *sources = ((struct from *)step)->sources[side];

    if (step->side_count == 1)
        return step_emit(step, rows, error);
    for (uint32_t row = 0; row < rows->row_count; row++) {
        for (uint32_t i = 0; i < step->schema.count; i++) {
            struct value value = sources[i] == NO_SOURCE ? value_null() : batch_get(rows, row, sources[i]);
            bool widened = value.kind == VALUE_INTEGER && step->schema.columns[i].type == TYPE_DOUBLE;
            batch_put(step_row(step), widened ? value_real((double)value.integer) : value);
        }
        if (!step_end_row(step, 1, error))
            return false;
    }
    return true;
}

const struct step_type from_step = {"FROM", sizeof(struct from), .build = from_build, .push = from_push};
