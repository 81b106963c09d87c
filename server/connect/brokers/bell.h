/* Lets another thread have a function called on the loop. Loop thread only, unless it says so. */
#pragma once

#include "base/error.h"

#include <event2/event.h>

/* Starts zeroed. */
struct bell {
    struct event *event;
    int fd; /* an eventfd, which a library may write to by itself */
    void (*rung)(void *context);
    void *context;
};

bool bell_open(struct bell *bell, struct event_base *base, void (*rung)(void *context), void *context,
               struct error *error);
/* Any thread. Rung from the loop, it is heard in the next turn. */
void bell_ring(const struct bell *bell);
/* `rung` is not called after this, but it may still be rung. */
void bell_mute(struct bell *bell);
/* Any thread, once it is muted. Does nothing to one that was never opened. */
void bell_close(struct bell *bell);
