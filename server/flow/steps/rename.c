/* RENAME name [AS] new_name [, ...]. All happen at once, so two columns can swap names. */
#include "server/flow/steps/projection.h"

struct renaming {
    const struct token *name; /* or NULL */
    uint32_t result;
};

static bool read_item(const struct step *step, struct span item, struct renaming *renamings, struct error *error)
{
    const struct token *place = item.first;
    uint32_t column = 0;

    if (!projection_take_column(step, &item, &column, error))
        return false;
    if (renamings[column].name != NULL)
        return step_fail(step, place, error, "it renames \"%s\" twice", step->input->columns[column].name);
    span_take(&item, "AS");
    return step_take_name(step, &item, &renamings[column].name, error) && step_take_end(step, item, error);
}

static bool rename_build(struct step *step, struct span text, struct error *error)
{
    struct projection *projection = (struct projection *)step;
    struct renaming *renamings = ARENA_NEW(step->arena, struct renaming, step->input->count);

    if (!(renamings != NULL || error_no_memory(error)) || !projection_begin(projection, &text, error))
        return false;
    for (struct span item; span_next_item(&text, &item);) {
        if (!read_item(step, item, renamings, error))
            return false;
    }
    for (uint32_t i = 0; i < step->input->count; i++) {
        renamings[i].result = step->schema.count;
        if (renamings[i].name != NULL)
            projection_show(projection, i, step_keep_name(step, renamings[i].name));
        (renamings[i].name ? projection_retire : projection_keep)(projection, i);
    }
    for (uint32_t i = 0; i < step->input->count; i++) {
        if (renamings[i].name != NULL &&
            !projection_check_name(step, renamings[i].result, renamings[i].name, "DROP or RENAME that one too", error))
            return false;
    }
    return projection_finish(projection, error);
}

const struct step_type rename_step = {"RENAME", sizeof(struct projection), .build = rename_build,
                                      .push = projection_push, .takes_replacements = true};
