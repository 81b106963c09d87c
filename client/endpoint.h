/* The addresses behind "[tls://]HOST:PORT[,...]". */
#pragma once

#include "base/error.h"

#include <netinet/in.h>

#define TLS_SCHEME "tls://"
#define MAX_HOST_BYTES 256
#define ENDPOINT_LABEL_BYTES (MAX_HOST_BYTES + 16)

struct endpoint {
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } address;
    socklen_t address_size;
    char label[ENDPOINT_LABEL_BYTES]; /* "[tls://]HOST:PORT", with the host as the user wrote it */
    char host[MAX_HOST_BYTES];        /* which a certificate must name */
};

/* Starts zeroed. The caller frees `items`, also after a failure. */
struct endpoint_list {
    struct endpoint *items;
    size_t count, capacity;
    bool secure; /* an entry asks for TLS, which then holds for all, so that fail-over never gives it up */
};

/* Adds every address of every host, in order. Fails for wrong syntax, and when no host at all can be found. */
bool endpoint_resolve(const char *servers, struct endpoint_list *list, struct error *error);
/* The next of the list, and after its last the first. */
const struct endpoint *endpoint_after(const struct endpoint_list *list, const struct endpoint *endpoint);
void endpoint_set_port(struct endpoint *endpoint, uint16_t port);
