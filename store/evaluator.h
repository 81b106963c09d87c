/* SQLite's own judgement of expressions over rows in a batch, with the table's affinities and collations.
 * Loop thread only. */
#pragma once

#include "store/store.h"

struct evaluator;

/* `sql` is a SELECT of `table` alone that maps each row to at most one. Fails for an aggregate. Keeps a reference to
 * the parameters. `trims` is from its description. Returns NULL on failure. */
struct evaluator *evaluator_new(struct store *store, struct table *table, const char *sql, struct batch *parameters,
                                bool trims, struct error *error);
/* Adds to `output` what rows `first` up to `end` give, with their ids and weights. Fails on any error, for values too
 * long or expressions too slow for the loop, once `output` is over `max_bytes`, and if an expression reads the clock.
 */
bool evaluator_run(struct evaluator *evaluator, const struct batch *input, uint32_t first, uint32_t end,
                   struct batch *output, size_t max_bytes);
void evaluator_free(struct evaluator *evaluator); /* Accepts NULL. */

/* Appends the key (see value_append_key) that a value of `column` has just when `column = constant` is true.
 * `constant` is a literal or parameter. For NULL, which equals nothing, this fails. */
bool evaluator_append_constant(struct store *store, const char *constant, const struct batch *parameters,
                               const struct column *column, struct buffer *key);
