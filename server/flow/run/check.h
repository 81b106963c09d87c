/* A dry run of CREATE OR REPLACE FLOW, which reads only the catalog. Any thread. */
#pragma once

#include "base/buffer.h"
#include "store/catalog.h"

/* `given` is what PUT takes. Appends the JSON object that docs/flows.md describes, also for a flow with a mistake.
 * Fails only when memory runs out. */
bool flow_check(struct catalog *catalog, struct text name, struct text given, struct buffer *json, struct error *error);
