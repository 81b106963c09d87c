/* Opens the transport of a source that is not saved, and waits for its first message. Nothing is stored or
 * acknowledged, and no session, group or queue of a broker is joined. Loop thread only. */
#pragma once

#include "server/connect/site.h"

#define MAX_PREVIEWS 16 /* at once */

struct preview;

/* Has the JSON of docs/protocol.md, or else a failure, for the call. It must not free the preview. */
typedef void preview_done_fn(void *context, struct text json, const struct error *failure);

/* `sql` is one CREATE SOURCE. `done` is called once and later, unless it is freed first. NULL on failure. */
struct preview *preview_start(struct site *site, struct text sql, bool restricted, int64_t wait_ms,
                              preview_done_fn *done, void *context, struct error *error);
/* Ends the wait now. */
void preview_hurry(struct preview *preview);
void preview_free(struct preview *preview);
