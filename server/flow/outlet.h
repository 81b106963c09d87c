/* A target, as the step that ends a flow writes to it. */
#pragma once

#include "server/flow/step.h"

struct outlet;

/* While the step is built. Checks that rows of `schema`, which it borrows, fit the stream or table of that name if it
 * exists. The pipeline owns it. NULL on failure. */
struct outlet *outlet_new(struct step *step, const struct token *name, bool must_be_stream, const struct schema *schema,
                          struct error *error);

/* False when memory runs out. */
bool outlet_take(struct outlet *outlet, const struct batch *rows, uint32_t row, struct error *error);
/* After every row so far. step_pass_watermark of a step that ends the flow does this for all of its outlets. */
void outlet_advance(struct outlet *outlet, struct instant watermark);
