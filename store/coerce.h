/* The one check that a value passes on its way into a typed column, whichever way it comes. */
#pragma once

#include "base/error.h"
#include "base/type.h"
#include "base/value.h"

/* How an error names the column and its table. */
#define COLUMN_PLACE "column \"%s\" of \"%s\""

/* Makes *value what a column of `type` stores, or fails if that would lose or invent something. NULL fits every type.
 * The new value may lie in `scratch`, which this overwrites. */
bool coerce_value(struct value *value, enum type type, struct buffer *scratch, struct error *error);
