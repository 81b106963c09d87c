/* A connection to the client port of another Weir. libweir is not used, because it waits for name lookups, holds each
 * push whole, and keeps resume tokens to itself. */
#pragma once

#include "protocol/rows.h"
#include "server/connect/transport.h"

struct remote_link;

/* Neither is called from inside a call to the link. */
struct remote_listener {
    /* Gets the Welcome, and each later reply that is no Error. False loses the link, with that error. It may not close
     * the link. */
    bool (*replied)(void *context, const Weir__Wire__Reply *reply, struct error *error);
    /* Nothing follows this, and it may close the link. */
    void (*lost)(void *context, const struct error *why);
    /* Unless NULL, asked before each reply. After false, nothing is read until remote_link_resume. */
    bool (*has_room)(void *context);
    void *context;
};

/* Dials, and says hello with the address's password as the token. NULL on failure. */
struct remote_link *remote_link_open(const struct destination *destination, struct remote_listener listener,
                                     struct error *error);
/* Only after the Welcome. */
bool remote_link_send(struct remote_link *link, const Weir__Wire__Request *request, struct error *error);
void remote_link_resume(struct remote_link *link);
void remote_link_close(struct remote_link *link); /* Accepts NULL. */

/* Whether it is a weirs:// address, which asks for TLS. */
bool remote_link_is_secure(const struct address *address);
