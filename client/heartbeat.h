/* Notices a server that has fallen silent, and ends the link to it.
 *
 * It counts ticks in which nothing came, and not the time since something did. So a program that leaves the library
 * alone for long, or dwells in a callback, does not take its own absence for the server's. */
#pragma once

#include "client/link.h"

struct heartbeat {
    struct link *link;
    uint32_t silence_ms;
    unsigned quiet_ticks;
    struct watch tick;
};

/* It must not move. */
void heartbeat_init(struct heartbeat *heartbeat, struct link *link, uint32_t silence_ms);
/* Needs an open link. Does nothing if it is running. */
void heartbeat_start(struct heartbeat *heartbeat);
void heartbeat_stop(struct heartbeat *heartbeat);
