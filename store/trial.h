/* The reply to a statement that defines a source or a model: one row of `name`, `answered` and `message`. */
#pragma once

#include "store/result.h"
#include "store/store.h"

enum trial_column { TRIAL_NAME, TRIAL_ANSWERED, TRIAL_MESSAGE };

/* On the writer: fills the empty result, with no outcome yet. */
bool trial_await(struct result *result, const struct connector_definition *definition, struct error *error);
/* On the loop: puts the outcome in the result, or returns false if it is still worth waiting for. */
bool trial_conclude(struct store *store, struct result *result, int64_t since_ns);
