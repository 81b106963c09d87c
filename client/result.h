/* Gathers the pieces of a request's result. */
#pragma once

#include "client/row.h"

/* NULL when memory runs out. */
struct weir_result *result_new(void);
bool result_add_piece(struct weir_result *result, const Weir__Wire__Result *piece, struct error *error);
/* Forgets the rows so far, and keeps the columns. */
void result_drop_rows(struct weir_result *result);
