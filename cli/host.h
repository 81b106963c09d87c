/* A server that runs on a thread of its own, leaving the calling thread free. */
#pragma once

#include "server/server.h"

#include <pthread.h>

struct host {
    struct server *server;
    pthread_t thread;
    int ended_fd; /* readable once the server has ended by itself */
    bool succeeded;
    struct error failure;
};

/* Once this succeeds the server listens, and *host must stay in place until host_stop. */
bool host_start(struct host *host, const struct server_options *options, struct error *error);
/* Waits until every row is on disk, and frees the server. Fails if the server did. */
bool host_stop(struct host *host, struct error *error);
