/* A store that has begun to lead is its own writer for what it had queued. Those writes take the usual way, frames and
 * all, so their order holds and none that the old writer applied is applied again. */
#include "store/forward_codec.h"
#include "store/forward_host.h"
#include "store/forwarder.h"

static void wake_locally(void *forwarder)
{
    forwarder_schedule(forwarder);
}

/* Moves one frame to the local host, or from it. Returns whether there was one; *ok says whether it was taken. */
static bool pass_frame(struct forwarder *forwarder, bool outward, bool *ok)
{
    struct buffer *frame = &forwarder->local_frame;
    struct arena arena = {0};
    struct error error;

    buffer_clear(frame);
    if (!(outward ? forwarder_next(forwarder, frame) : forward_host_next(forwarder->local, frame))) {
        *ok = !frame->failed;
        return false;
    }
    const Weir__Nodes__Message *message = node_frame_unpack(buffer_text(frame), &arena, &error);
    *ok = message != NULL &&
          (outward ? forward_host_take(forwarder->local, message, &error) : forwarder_take(forwarder, message, &error));
    arena_free(&arena);
    return true;
}

void forwarder_serve_locally(struct forwarder *forwarder)
{
    bool ok = true;

    if (!forwarder->linked && forwarder_has_waiting(forwarder) && forward_may_run_here(forwarder->store)) {
        forwarder->local = forward_host_new(forwarder->store, forwarder->options.renders, wake_locally, forwarder);
        forwarder->linked = forwarder->local != NULL;
    }
    if (forwarder->local == NULL)
        return;
    if (!forward_may_run_here(forwarder->store))
        forward_host_retire(forwarder->local);
    while (ok && pass_frame(forwarder, true, &ok)) {
    }
    while (ok && pass_frame(forwarder, false, &ok)) {
    }
    if (!ok || (list_empty(&forwarder->sent) && list_empty(&forwarder->waiting))) {
        forwarder_unlink(forwarder);
        buffer_free(&forwarder->local_frame);
    }
}
