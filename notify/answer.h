/* A collection's current result, held row by row. One thread at a time. After a failure it can only be freed. */
#pragma once

#include "notify/push.h"
#include "notify/row.h"

struct answer;

/* Copies the shape. Only an `incremental` one can have changes applied. NULL when memory runs out. */
struct answer *answer_new(const struct shape *shape, bool incremental);
void answer_free(struct answer *answer); /* Accepts NULL. */

/* Each adds to the push what the client must do to follow, and fails only when memory runs out. */

/* The result is now these rows. */
bool answer_replace(struct answer *answer, const struct batch *rows, struct push *push);
/* These rows leave and enter, in this order. Hidden columns must leave few of them identical. */
bool answer_apply(struct answer *answer, const struct batch *changes, struct push *push);

/* The whole result as inserts, under the ids that earlier pushes gave. NULL, or a push that has failed, when memory
 * runs out; the answer is unharmed. */
struct push *answer_snapshot(const struct answer *answer);

const struct shape *answer_shape(const struct answer *answer);
/* Whether a row has left that it did not hold, so that only replacing its rows makes it right again. */
bool answer_is_astray(const struct answer *answer);
size_t answer_row_count(const struct answer *answer);
size_t answer_bytes(const struct answer *answer);
