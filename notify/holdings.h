/* All that a collection holds of its result. It moves to a worker as one, so one thread at a time. */
#pragma once

#include "notify/answer.h"
#include "notify/operators/circuit.h"
#include "notify/passthrough.h"

/* Starts zeroed. */
struct holdings {
    struct circuit *circuit; /* of an incremental plan, whose steps it borrows */
    struct answer *answer;   /* if the plan holds rows */
    struct passthrough passthrough;
};

/* Each takes over the rows, and gives what the client must do to follow; or NULL when memory runs out. */
struct push *holdings_apply(struct holdings *holdings, struct batch *changes);
struct push *holdings_replace(struct holdings *holdings, struct batch *rows);

size_t holdings_bytes(const struct holdings *holdings);
/* Leaves them zeroed. */
void holdings_free(struct holdings *holdings);
