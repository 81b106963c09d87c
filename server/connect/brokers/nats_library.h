/* What connectors and the cluster both need around libnats. Any thread. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#include <nats/nats.h>

/* The library's own words for the failure that this thread has just had. They last until its next call. */
const char *nats_explain(natsStatus status);
/* Fills the error with those, unless the status is NATS_OK. */
bool nats_check(natsStatus status, const char *doing, struct error *error);
natsStatus nats_first_failure(const natsStatus *outcomes, size_t count);

/* A user or a password alone is a token. Those two and `ca_file` may be NULL. */
struct nats_security {
    const char *user, *password, *host, *ca_file;
    bool tls;
};

natsStatus nats_set_security(natsOptions *options, const struct nats_security *security);

/* Borrows from the message. */
struct text nats_body(const natsMsg *message);
