/* Rows in order, of which only the first may be kept.
 *
 * The first row that was let go stays as the horizon. Every row before it is here, and nothing is known of the rest.
 * So the rows here are always truly the first, but when they leave, none comes up from beyond. */
#pragma once

#include "notify/operators/step.h"

struct ranked {
    struct sequence_node node;
    int64_t count; /* for a user that holds identical rows as one; starts at 1 */
    struct value values[];
};

/* Starts zeroed. Functions that take `bytes` count its memory there. */
struct ranking {
    struct sequence rows;
    struct ranked *horizon;
};

bool ranking_admits(const struct ranking *ranking, const struct row_order *order, const struct value *row);
/* NULL when memory runs out. */
struct ranked *ranking_add(struct ranking *ranking, const struct row_order *order, const struct value *row,
                           size_t *bytes);
/* An identical row, or NULL. */
struct ranked *ranking_find(const struct ranking *ranking, const struct row_order *order, const struct value *row);
/* NULL past the end. */
struct ranked *ranking_at(const struct ranking *ranking, uint64_t position);
void ranking_remove(struct ranking *ranking, struct ranked *ranked, size_t *bytes);
void ranking_trim(struct ranking *ranking, uint64_t capacity, size_t *bytes);
/* Forgets the horizon too. */
void ranking_clear(struct ranking *ranking, size_t *bytes);
