/* Runs the flows that a store's catalog lists, and gives SQL their statements and weir_flows. Loop thread only;
 * the flows themselves run on the store's workers. */
#pragma once

#include "server/flow/model_call.h"
#include "store/store.h"

struct flow_runtime;

/* Borrows the store, which must have had no write yet. Returns NULL on failure. */
struct flow_runtime *flow_runtime_new(struct store *store, struct error *error);

/* Call about ten times a second, for idle streams, clock triggers and retries. They go by the store's clock. */
void flow_runtime_tick(struct flow_runtime *runtime);

/* Lets flows call a model, until list_remove on the port's link. The model then gives back each call that it has. */
void flow_runtime_add_model(struct flow_runtime *runtime, struct model_port *port);

/* Appends what pipeline_append_samples does, or [] while the flow is not loaded. Fails if there is no such flow, or
 * another node runs it. */
bool flow_runtime_append_samples(const struct flow_runtime *runtime, struct text name, struct buffer *json,
                                 struct error *error);

/* Polls the workers until no flow has anything to do but wait for rows, the clock, a model or a retry. */
void flow_runtime_settle(struct flow_runtime *runtime);
/* Lets live flows finish for a few seconds, and stops them all. What is left is done after the next start. */
void flow_runtime_stop(struct flow_runtime *runtime);
/* Stops first, and drains the store. Accepts NULL. */
void flow_runtime_free(struct flow_runtime *runtime);
