/* RETRY DEAD LETTERS for the rows that CALL has rejected. Writer thread only, inside the statement's transaction. */
#pragma once

#include "store/flow_session.h"

#define MAX_RETRIED_BYTES ((size_t)64 << 20) /* for one flow, by one statement */

struct retry_counts {
    int64_t retried, kept;
    struct error first_trouble; /* of those that are kept */
};

/* Moves them into the state of the flow that is named, and of each that calls a model of that name, which takes only
 * that model's. The flows then put them through CALL again. Adds to *counts. */
bool flow_retry_letters(struct session *session, const char *name, struct retry_counts *counts, struct error *error);
/* Deletes those of one flow, which is about to make its results anew. */
bool flow_forget_letters(struct session *session, const struct flow_definition *flow, struct error *error);
