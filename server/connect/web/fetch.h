/* One HTTP request to a connector's address, with its credentials, through any redirects, to a whole answer. */
#pragma once

#include "server/connect/transport.h"

#define MAX_REDIRECTS 5

struct fetch;

/* Lent for the call of `done`. */
struct fetch_answer {
    struct error error;                              /* for no answer, and for a status other than 2xx and 304 */
    long status;                                     /* 0 without an answer */
    struct text body;                                /* without its Content-Encoding */
    const char *content_type, *etag, *last_modified; /* or NULL */
    int64_t wait_ms;                                 /* what Retry-After asks for */
};

struct fetch_request {
    const struct destination *destination;
    const char *method;
    struct text body;                     /* none if `bytes` is NULL. Borrowed until the fetch is over */
    const struct message_header *headers; /* copied; names end in a NUL. The connector's own replace them */
    size_t header_count;
    int64_t timeout_ms; /* for all of it; 0 for none */
    bool must_deliver;  /* a redirect that would drop the body is a failure */
    bool skips_body;    /* only the start of the answer is kept, so it may have any size */
    /* Called once, from a later event. The fetch is gone after this, and must not be cancelled in it. */
    void (*done)(void *context, const struct fetch_answer *answer);
    void *context;
};

/* NULL on failure. */
struct fetch *fetch_start(const struct fetch_request *request, struct error *error);
void fetch_cancel(struct fetch *fetch); /* Accepts NULL. */
