/* A reply that a worker writes from the catalog, so that the loop is not held however long that takes. */
#pragma once

#include "server/http/exchange.h"

struct catalog_call {
    /* On the worker: fills `text`, or else `error`. */
    void (*write)(struct catalog_call *call);
    const char *content_type;
    struct arena arena; /* for what `write` needs of the request, which may be gone by then */
    void *context;

    struct catalog *catalog;
    struct buffer body; /* taken over from the request */
    struct buffer text;
    struct error error;

    struct task task;
    struct exchange *exchange; /* NULL once it is released */
    bool running;
};

/* Makes a call the exchange's state, with a zeroed context of that size. NULL when memory runs out. */
struct catalog_call *catalog_call_new(struct exchange *exchange, size_t context_bytes);
/* Call once `write` and `content_type` are set. */
void catalog_call_start(struct catalog_call *call);
/* The route's `release`. */
void catalog_call_release(void *state);
