/* DROP name [, ...]. A name without a qualifier drops every column that has it. */
#include "server/flow/steps/projection.h"

static bool mark(const struct step *step, struct span item, bool *dropped, struct error *error)
{
    const struct token *qualifier = NULL;
    const struct token *name = NULL;
    uint32_t column = 0;
    bool found = false;

    if (!projection_take_name(step, &item, &qualifier, &name, error) || !step_take_end(step, item, error))
        return false;
    for (uint32_t i = 0; qualifier == NULL && i < step->input->count; i++) {
        if (column_is_shown(&step->input->columns[i]) && token_spells(name, text_of(step->input->columns[i].name)))
            found = dropped[i] = true;
    }
    if (found || !calculation_find_column(step, step->input, qualifier, name, &column, error))
        return found;
    dropped[column] = true;
    return true;
}

static bool drop_build(struct step *step, struct span text, struct error *error)
{
    struct projection *projection = (struct projection *)step;
    bool *dropped = ARENA_NEW(step->arena, bool, step->input->count);

    if (!(dropped != NULL || error_no_memory(error)) || !projection_begin(projection, &text, error))
        return false;
    for (struct span item; span_next_item(&text, &item);) {
        if (!mark(step, item, dropped, error))
            return false;
    }
    for (uint32_t i = 0; i < step->input->count; i++)
        (dropped[i] ? projection_retire : projection_keep)(projection, i);
    return projection_finish(projection, error);
}

const struct step_type drop_step = {"DROP", sizeof(struct projection), .build = drop_build, .push = projection_push,
                                    .takes_replacements = true};
