/* The value of --cluster:  SCHEME://[LOGIN@]HOST[:PORT][,[SCHEME://][LOGIN@]HOST[:PORT]].../NAME
 *
 * SCHEME is nats or tls, and LOGIN is USER:PASSWORD or a token, percent-encoded. A server without its own scheme or
 * login has the first one's. Any thread. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

#define MAX_NATS_SERVERS 16

struct nats_server {
    const char *host;            /* without the brackets of IPv6 */
    const char *place;           /* HOST:PORT, with them */
    const char *user, *password; /* NULL if not given; a token is in `user` */
    bool tls;
};

struct nats_address {
    struct nats_server servers[MAX_NATS_SERVERS];
    size_t server_count;
    const char *name;
};

/* The strings are put in the arena. An address that is malformed may have its secrets anywhere, so no error quotes it.
 */
bool nats_address_parse(const char *written, struct arena *arena, struct nats_address *address, struct error *error);
