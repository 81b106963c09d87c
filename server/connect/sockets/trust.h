/* Reads a connector's `ca` on a worker: a file of many certificates takes a tenth of a second. Loop thread only. */
#pragma once

#include "server/connect/site.h"

struct trust;

/* Called once, from a later event. The callee owns `tls`; if that is NULL, `error` says why. The trust is then gone. */
typedef void trust_done_fn(void *context, struct tls_context *tls, const struct error *error);

/* Copies `ca`, which is NULL for the system's certificates. NULL on failure. */
struct trust *trust_load(struct site *site, const char *ca, trust_done_fn *done, void *context, struct error *error);
/* `done` is not called after this. Accepts NULL. */
void trust_cancel(struct trust *trust);
