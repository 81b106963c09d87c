/* Runs libcurl's transfers on the event loop. A server has one pool, so its connectors share open connections. */
#pragma once

#include "server/connect/site.h"

#include <curl/curl.h>

struct web_pool;

/* Lives inside its owner. */
struct web_transfer {
    CURL *easy;
    /* Called once the transfer is over and has left the pool. */
    void (*ended)(struct web_transfer *transfer, CURLcode result);
};

/* NULL on failure. */
struct web_pool *web_pool_of(struct site *site, struct error *error);
bool web_pool_add(struct web_pool *pool, struct web_transfer *transfer, struct error *error);
/* Does nothing to a transfer that is not in the pool. */
void web_pool_remove(struct web_pool *pool, struct web_transfer *transfer);
