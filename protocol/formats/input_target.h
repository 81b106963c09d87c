/* What formats ask about the target of their rows. */
#pragma once

#include "base/fields.h"
#include "protocol/formats/decoder.h"

static inline bool input_target_has(const struct input_target *target, struct text column)
{
    return fields_find(target->columns, target->column_count, column) >= 0;
}

/* Whether values without names, as in an array or in CSV without a header, stand for its columns in order. They do not
 * where such values made the target, since its columns are then named after their places. */
static inline bool input_target_takes_values(const struct input_target *target)
{
    return target->column_count > 0 && !input_target_has(target, text_of("column1"));
}
