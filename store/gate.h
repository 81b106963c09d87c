/* Where the reply to a write waits until flows have passed its marks. Loop thread only. */
#pragma once

#include "store/flows.h"
#include "store/marks.h"
#include "store/result.h"

/* Lives inside its owner, and starts zeroed. */
struct hold {
    void (*release)(struct hold *hold); /* may free it */
    const void *origin;                 /* holds with one origin are released in order */
    struct held_reply reply;
    struct result *tried; /* unless NULL, it also waits for the trial of this, and has the outcome put there */

    /* The rest is this module's. */
    struct marks marks;
    struct list link;
    struct hold *next; /* of its origin */
};

struct gate {
    struct list first;     /* the first hold of each origin */
    struct list following; /* the others, in order */
    struct task review;
};

void gate_init(struct store *store);
/* Tells the hold of a mark that its write made. If memory runs out, the reply just waits for less. */
void gate_note(struct hold *hold, const struct mark *mark);
/* Releases the hold now or later. With `skips_flows`, as for a write that failed, it waits only for its origin. */
void gate_enter(struct store *store, struct hold *hold, bool skips_flows);
/* Releases those that may go. */
void gate_review(struct store *store);
