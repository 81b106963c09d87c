/* What server.c and loop.c share. */
#pragma once

#include "server/cluster/node_table.h"
#include "server/net/hub.h"

enum { WORKERS_EVENT, STOP_EVENT, TIMER_EVENT, EVENT_COUNT };

struct server {
    struct server_options options;
    struct hub hub;
    struct workers *workers;
    struct manager *manager;
    struct node_table node_table;
    struct listener *listeners[PORT_END];
    struct event *events[EVENT_COUNT]; /* they only end the wait; each turn looks at everything */
    int stop_fd, ready_fd;
    bool ready;
    struct error refusal; /* why the cluster will not have this file, if it has a code */
    atomic_bool stopping;
    struct tls_context *_Atomic reloaded; /* on its way to the hub */
    int64_t tick_due_ns;
    int64_t timer_due_ns;
};

/* Each may be called again. */
void server_stop_listening(struct server *server);
void server_free_peers(struct server *server);
