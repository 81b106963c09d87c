/* The caller's values on their way into a batch. */
#pragma once

#include "base/batch.h"
#include "base/error.h"
#include "client/weir.h"

/* Checks values, and sets *bytes to the size of their text and blobs. */
bool values_check(const struct weir_value *values, size_t count, bool allow_absent, size_t *bytes, struct error *error);
/* Adds a row of checked values, one for each of the batch's columns. */
void values_add_row(struct batch *batch, const struct weir_value *values);
