/* Tells a node that is slow to store rows from one that has stopped. The data port may read nothing for long, so when a
 * link to it is silent, this says Hello to the node's client port, and ends the link if that has no answer. */
#pragma once

#include "client/link.h"

struct vigil {
    struct link *link;
    const struct endpoint *node;
    uint32_t silence_ms;
    struct watch tick;
    struct link_settings settings;
    struct link scout;
};

/* It must not move. */
void vigil_init(struct vigil *vigil, struct link *link);
/* Borrows the node's address. Does nothing if it is running. */
void vigil_start(struct vigil *vigil, const struct endpoint *node, uint32_t silence_ms);
void vigil_stop(struct vigil *vigil);
/* Of one that was stopped. */
void vigil_free(struct vigil *vigil);
