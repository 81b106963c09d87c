/* All of a client's sockets and timers behind one epoll descriptor, which is what a caller's event loop watches. */
#pragma once

#include "base/error.h"
#include "base/sequence.h"

#include <sys/epoll.h>

/* Something that waits for a socket, a time or both. Starts zeroed but for `ready`. */
struct watch {
    /* `events` are epoll's, or 0 when the time has come. */
    void (*ready)(struct watch *watch, uint32_t events);
    uint32_t events;          /* those asked for */
    struct poller *scheduler; /* NULL unless it waits for a time */
    struct sequence_node timed;
    int64_t due_ns; /* by the steady clock */
};

struct poller {
    int descriptor;
    int timer;
    int64_t armed_ns;      /* when the timer fires, which is never after the first watch is due */
    struct sequence timed; /* the earliest first */
};

/* The poller must not move. It needs poller_close after a failure too. */
bool poller_open(struct poller *poller, struct error *error);
/* May be called again. */
void poller_close(struct poller *poller);

/* Replaces the events that `watch` waits for on `socket`; 0 is none. On failure errno says why. */
bool poller_watch(struct poller *poller, struct watch *watch, int socket, uint32_t events);
/* Replaces the time at which `watch` is called once. */
void poller_schedule(struct poller *poller, struct watch *watch, int64_t due_ns);
void poller_unschedule(struct watch *watch);
bool poller_is_scheduled(const struct watch *watch);

/* Calls the watches that are ready, which must stay allocated until it returns. False if the time ran out with none
 * ready and no signal. */
bool poller_run(struct poller *poller, int timeout_ms);
