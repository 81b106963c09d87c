#include "client/backoff.h"

#include "base/clock.h"
#include "base/pause.h"

#include <inttypes.h>

#define FIRST_PAUSE_NS (10 * NS_PER_MS)
#define MAX_PAUSE_NS NS_PER_SECOND

void backoff_init(struct backoff *backoff, struct poller *poller, void (*paused)(struct watch *watch, uint32_t events))
{
    *backoff = (struct backoff){.poller = poller, .jitter = {(uint64_t)clock_steady_ns()}, .pause.ready = paused};
}

void backoff_extend(struct backoff *backoff)
{
    backoff->deadline_ns = clock_steady_ns() + backoff->patience_ms * NS_PER_MS;
}

void backoff_start(struct backoff *backoff, const struct error *failure)
{
    int64_t now_ns = clock_steady_ns();

    if (backoff->trouble.code == ERROR_NONE) {
        backoff_extend(backoff);
        backoff->failures = 0;
    }
    backoff->trouble = *failure;
    int64_t pause_ns = pause_after(backoff->failures++, FIRST_PAUSE_NS, MAX_PAUSE_NS);
    pause_ns -= pause_jitter(&backoff->jitter, pause_ns / 2);
    backoff->expired = now_ns >= backoff->deadline_ns;
    poller_schedule(backoff->poller, &backoff->pause, MIN(now_ns + pause_ns, backoff->deadline_ns));
}

bool backoff_check(const struct backoff *backoff, struct error *error)
{
    if (!backoff->expired)
        return true;
    *error = backoff->trouble;
    return error_context(error, "gave up after %" PRId64 " ms", backoff->patience_ms);
}

void backoff_settle(struct backoff *backoff)
{
    backoff->trouble.code = ERROR_NONE;
}

void backoff_stop(struct backoff *backoff)
{
    poller_unschedule(&backoff->pause);
}
