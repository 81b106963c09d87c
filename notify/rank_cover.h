/* A fixed set of 64-bit numbers, as sorted runs, that is quick to ask. A directory cuts the span of the runs into equal
 * slots, about one for each run, so that a lookup mostly reads two cache lines and at worst is a binary search. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct rank_cover;

/* Has room for `most_runs` calls of rank_cover_add, and holds just 0. NULL when memory runs out. Free it with free().
 */
struct rank_cover *rank_cover_new(size_t most_runs);
/* Adds `first` to `last`, both included, in order of `first`. */
void rank_cover_add(struct rank_cover *cover, uint64_t first, uint64_t last);
/* Ends the adding, and returns the cover, which may have moved. NULL, with the cover freed, when memory runs out. */
struct rank_cover *rank_cover_finish(struct rank_cover *cover);

bool rank_cover_has(const struct rank_cover *cover, uint64_t rank);
