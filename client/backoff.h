/* Paces the tries at something that keeps failing: pauses that grow, and a time limit. */
#pragma once

#include "base/random.h"
#include "client/poller.h"

struct backoff {
    struct poller *poller;
    int64_t patience_ms; /* 0 never tries again */
    struct random jitter;

    struct error trouble; /* the latest failure; ERROR_NONE while all is well */
    uint64_t failures;    /* in a row */
    int64_t deadline_ns;
    bool expired; /* that failure came after the deadline */
    struct watch pause;
};

/* It must not move. `paused` gets &backoff->pause when a pause is over. It has no patience until the owner sets some.
 */
void backoff_init(struct backoff *backoff, struct poller *poller, void (*paused)(struct watch *watch, uint32_t events));
/* Starts a pause. The time limit counts from the first failure since backoff_settle. */
void backoff_start(struct backoff *backoff, const struct error *failure);
/* Call after a pause. Fails once the time is up, with the latest failure. */
bool backoff_check(const struct backoff *backoff, struct error *error);
/* Makes the time limit count from now. The pauses go on growing. */
void backoff_extend(struct backoff *backoff);
/* Says that all is well, so that the next failure gets the shortest pause. */
void backoff_settle(struct backoff *backoff);
void backoff_stop(struct backoff *backoff);
