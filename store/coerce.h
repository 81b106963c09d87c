/* The one check that a value passes on its way into a typed column, whichever way it comes. */
#pragma once

#include "base/error.h"
#include "base/instant.h"
#include "base/type.h"
#include "base/value.h"

#include <math.h>

/* How an error names the column and its table. */
#define COLUMN_PLACE "column \"%s\" of \"%s\""

/* The time that a value compared with a TIMESTAMP column stands for: ISO 8601 text, or a number since 1973. */
bool coerce_compared_time(struct value value, struct instant *time);

/* A quick test for the commonest values that coerce_value would accept and leave as they are. False says nothing. */
static inline bool coerce_keeps(struct value value, enum type type)
{
    if (value.kind == VALUE_INTEGER)
        return type == TYPE_LONG || (type == TYPE_INT && value.integer >= INT32_MIN && value.integer <= INT32_MAX);
    if (value.kind == VALUE_REAL)
        return type == TYPE_DOUBLE && isnormal(value.real);
    return value.kind == VALUE_TEXT && type == TYPE_TEXT && text_is_utf8(value_bytes(value));
}

/* Makes *value what a column of `type` stores, or fails if that would lose or invent something. NULL fits every type.
 * The new value may lie in `scratch`, which this overwrites. */
bool coerce_value(struct value *value, enum type type, struct buffer *scratch, struct error *error);
