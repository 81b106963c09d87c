/* WHERE condition */
#include "server/flow/calculation.h"

struct where {
    struct step step;
    struct calculation *condition;
};

static bool where_build(struct step *step, struct span text, struct error *error)
{
    struct calculation *condition = ((struct where *)step)->condition = calculation_new(step, step->input);

    text.first++;
    return (condition != NULL || error_no_memory(error)) && calculation_set_condition(condition, text, error) &&
           calculation_finish(condition, error);
}

static bool where_push(struct step *step, uint32_t side, const struct batch *rows, struct error *error)
{
    const struct batch *passed = calculation_run(((struct where *)step)->condition, rows, error);

    (void)side;
    if (passed == NULL || passed->row_count == rows->row_count)
        return passed != NULL && step_emit(step, rows, error);
    for (uint32_t i = 0; i < passed->row_count; i++) {
        if (!step_copy_row(step, rows, (uint32_t)passed->ids[i], error))
            return false;
    }
    return true;
}

const struct step_type where_step = {"WHERE", sizeof(struct where), .build = where_build, .push = where_push,
                                     .takes_replacements = true};
