/* Between the values of weir.h and those of base/. */
#pragma once

#include "base/batch.h"
#include "base/error.h"
#include "client/weir.h"

/* The two have the same kinds, and in both the integer spans the whole union. */
static inline struct value value_of_client(struct weir_value value)
{
    return (struct value){(enum value_kind)value.kind, (uint32_t)value.size, {value.integer}};
}

static inline struct weir_value value_to_client(struct value value)
{
    return (struct weir_value){(enum weir_kind)value.kind, value.size, {value.integer}};
}

/* Checks values, and sets *bytes to the size of their text and blobs. */
bool values_check(const struct weir_value *values, size_t count, bool allow_absent, size_t *bytes, struct error *error);
/* Adds a row of checked values, one for each of the batch's columns. */
void values_add_row(struct batch *batch, const struct weir_value *values);
