/* SET name = expression [, ...]. Every expression sees the row as it came. */
#include "server/flow/steps/projection.h"

static bool set_build(struct step *step, struct span text, struct error *error)
{
    struct projection *projection = (struct projection *)step;
    struct span *values = ARENA_NEW(step->arena, struct span, step->input->count);

    if (!(values != NULL || error_no_memory(error)) || !projection_begin(projection, &text, error))
        return false;
    for (struct span item; span_next_item(&text, &item);) {
        const struct token *place = item.first;
        uint32_t column = 0;
        if (!projection_take_column(step, &item, &column, error) || !step_take_word(step, &item, "=", error))
            return false;
        if (values[column].first != NULL)
            return step_fail(step, place, error, "it sets \"%s\" twice", step->input->columns[column].name);
        values[column] = item;
    }
    for (uint32_t i = 0; i < step->input->count; i++) {
        if (values[i].first == NULL) {
            projection_keep(projection, i);
            continue;
        }
        /* A column that is set to the time, or to a key, does not become that. */
        struct flow_column result;
        if (!calculation_add(projection->calculation, values[i], &result, error))
            return false;
        result = (struct flow_column){step->input->columns[i].name, .type = result.type, .collation = result.collation,
                                      .unit = result.unit, .other_unit = result.other_unit};
        schema_add(&step->schema, result, step->arena);
        projection_retire(projection, i);
    }
    return projection_finish(projection, error);
}

const struct step_type set_step = {"SET", sizeof(struct projection), .build = set_build, .push = projection_push,
                                   .takes_replacements = true};
