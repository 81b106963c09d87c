/* Opens a TCP connection without blocking: it looks the host up, and tries each of its addresses in turn. */
#pragma once

#include "server/connect/site.h"

#define DIAL_ADDRESS_MS 5000 /* for each address but the last, which has twice that */

struct dial;

/* Called once, from a later event, with a non-blocking socket for the callee to keep; or with -1 and the reason. The
 * dial is gone after this. */
typedef void dial_done_fn(void *context, int fd, const struct error *error);

/* Borrows `host`. NULL on failure. */
struct dial *dial_start(struct site *site, const char *host, uint16_t port, dial_done_fn *done, void *context,
                        struct error *error);
/* `done` is not called after this. Accepts NULL. */
void dial_cancel(struct dial *dial);
