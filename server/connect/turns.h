/* Lets only a few of many connectors use a worker at once, in the order that they asked. So hundreds of them need few
 * threads, and queries still find one. Loop thread only. */
#pragma once

#include "server/connect/site.h"

struct turns;

/* Lives inside its owner, and starts zeroed. */
struct turn {
    struct list link;
    void (*begun)(struct turn *turn);
    bool held;
};

/* Each kind of work has its own line, so a slow file system holds up no decoding. For site_shared. */
extern const struct shared_type decoding_turns, encoding_turns, file_turns;

/* Calls `begun` now or later. It must not end the turn from inside. */
void turn_ask(struct turns *turns, struct turn *turn, void (*begun)(struct turn *turn));
/* Ends it, or stops waiting for it. Does nothing to one that was not asked for. */
void turn_end(struct turns *turns, struct turn *turn);
