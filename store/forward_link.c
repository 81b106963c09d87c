/* Sends forwarded writes, takes their answers, and decides what may be sent again when the link ends. */
#include "base/bounds.h"
#include "store/forward_codec.h"
#include "store/forward_host.h"
#include "store/forwarder.h"
#include "store/internal.h"

/* A link that ends sooner, as one to a node that does not lead yet, does not restart the wait for a writer. */
#define SOUND_LINK_NS NS_PER_SECOND

/* ---- Sending */

static bool append_cancel(struct forward *forward, struct buffer *out)
{
    Weir__Nodes__Message message = WEIR__NODES__MESSAGE__INIT;
    Weir__Nodes__Cancel cancel = WEIR__NODES__CANCEL__INIT;

    cancel.id = forward->id;
    cancel.abandoned = atomic_load(&forward->deadline->cancellation) == CANCEL_SOON;
    message.body_case = WEIR__NODES__MESSAGE__BODY_CANCEL;
    message.cancel = &cancel;
    return node_frame_append(out, &message, &(struct error){0});
}

static bool send_write(struct forwarder *forwarder, struct forward *forward, struct buffer *out)
{
    const struct ingest *ingest = forward->ingest;
    struct forward_label label = {0};
    size_t start = out->size;
    struct error error;

    forward->id = ++forwarder->last_id;
    if (forward_is_lines(forward))
        label = (struct forward_label){forwarder->salt, forwarder->producer,
                                       forward->own_number ? forward->own_number : forwarder->last_own_number + 1};
    else if (ingest != NULL)
        label = (struct forward_label){hash_integer(forwarder->salt ^ (uintptr_t)ingest->origin), ingest->producer,
                                       ingest->number};
    if (!forward_encode_write(forward, &label, out, &error)) {
        forward_give_up(forwarder, forward, error.message);
        return false;
    }
    if (forward_is_lines(forward) && forward->own_number == 0)
        forward->own_number = ++forwarder->last_own_number;
    forward->sent_bytes = out->size - start;
    forward_move(forwarder, forward, FORWARD_SENT);
    return true;
}

bool forwarder_next(struct forwarder *forwarder, struct buffer *out)
{
    if (!list_empty(&forwarder->cancelled))
        return append_cancel(CONTAINER_OF(list_shift(&forwarder->cancelled), struct forward, cancel_link), out);
    if (list_empty(&forwarder->waiting) || forwarder->closing || forwarder->sent_bytes >= MAX_FORWARDED_BYTES ||
        forwarder->sent_count >= MAX_FORWARDED_WRITES)
        return false;
    /* If this one may have to be refused, a review comes first, and wakes the link again. */
    return !forwarder->must_sweep && forwarder->staleness.code == ERROR_NONE &&
           send_write(forwarder, forward_of(forwarder->waiting.next), out);
}

/* ---- Taking writes back */

static bool is_repeatable(const struct forward *forward)
{
    const struct ingest *ingest = forward->ingest;

    if (ingest != NULL)
        return ingest->unacknowledged || ingest->producer != NULL || once_has_key(&ingest->once);
    return forward->query.once != NULL && once_has_key(forward->query.once);
}

static void put_back(struct forwarder *forwarder, struct forward *forward)
{
    if (forward->result != NULL)
        result_free(forward->result);
    forward->returned = forward->bounced = false;
    forward_move(forwarder, forward, FORWARD_WAITING);
}

/* `certain` says that those without an answer were not applied. */
static void recall(struct forwarder *forwarder, bool certain)
{
    struct list unsent;

    list_init(&unsent);
    list_splice(&unsent, &forwarder->waiting);
    while (!list_empty(&forwarder->sent)) {
        struct forward *forward = forward_of(forwarder->sent.next);
        forward->doubted |= forward->bounced || !(certain || forward->returned);
        put_back(forwarder, forward);
        if (forward->doubted && !is_repeatable(forward))
            forward_give_up(forwarder, forward, "the writer was lost before it confirmed it");
    }
    list_splice(&forwarder->waiting, &unsent);
    forwarder_tick(forwarder);
}

/* Lines have failed, so the writer refuses all that are numbered after them. Those go again under new numbers. */
static void renumber(struct forwarder *forwarder, bool in_doubt)
{
    struct list unsent;

    list_init(&unsent);
    list_splice(&unsent, &forwarder->waiting);
    LIST_EACH(link, &forwarder->sent) {
        if (forward_is_lines(forward_of(link)))
            put_back(forwarder, forward_of(link));
    }
    list_splice(&forwarder->waiting, &unsent);
    LIST_EACH(link, &forwarder->waiting) {
        struct forward *forward = forward_of(link);
        if (forward->own_number == 0)
            continue;
        forward->own_number = 0;
        forward->doubted = in_doubt;
        if (in_doubt)
            forward_give_up(forwarder, forward, "the lines before these have failed");
    }
    forwarder_rename(forwarder);
    forwarder_schedule(forwarder);
}

/* ---- Answers */

static void take_failure(struct forwarder *forwarder, struct forward *forward, const Weir__Nodes__Failure *failure)
{
    struct error error;

    forward_decode_failure(failure, &error);
    if (failure->deposed) {
        forward->returned = error.not_applied;
        forward->bounced = !forward->returned;
        forwarder->closing = true;
        return;
    }
    /* The writer has forgotten the producer, or did not count an empty batch. */
    if (forward->own_number > 1 && (error.code == ERROR_NOT_FOUND || error.code == ERROR_CONFLICT)) {
        renumber(forwarder, false);
        return;
    }
    /* These may have come before the writer looked for an earlier try. */
    bool in_doubt = forward->doubted && (error.code == ERROR_UNAVAILABLE || error.code == ERROR_LIMIT);
    if (in_doubt) {
        forward_give_up(forwarder, forward, "the writer was lost before it confirmed it, and another try failed");
    } else {
        *forward->error = error;
        forward_move(forwarder, forward, FORWARD_ANSWERED);
    }
    if (forward_is_lines(forward))
        renumber(forwarder, in_doubt);
}

static struct forward *find_sent(const struct forwarder *forwarder, uint64_t id)
{
    LIST_EACH(link, &forwarder->sent) {
        if (forward_of(link)->id == id)
            return forward_of(link);
    }
    return NULL;
}

static bool take_outcome(struct forwarder *forwarder, const Weir__Nodes__Outcome *outcome, struct error *error)
{
    struct forward *forward = find_sent(forwarder, outcome->id);

    if (forward == NULL) /* it has been renumbered */
        return true;
    if (outcome->failure != NULL) {
        take_failure(forwarder, forward, outcome->failure);
        return true;
    }
    if (!forward_decode_outcome(outcome, forward, error))
        return false;
    forward->settled_seq = outcome->settled_seq;
    forward_move(forwarder, forward, FORWARD_ANSWERED);
    return true;
}

bool forwarder_take(struct forwarder *forwarder, const Weir__Nodes__Message *message, struct error *error)
{
    if (message->body_case == WEIR__NODES__MESSAGE__BODY_OUTCOME)
        return take_outcome(forwarder, message->outcome, error);
    if (message->body_case == WEIR__NODES__MESSAGE__BODY_FAREWELL) {
        recall(forwarder, true);
        forwarder->closing = true;
        return error_set(error, ERROR_UNAVAILABLE, "it takes no writes");
    }
    struct forward *forward =
        message->body_case == WEIR__NODES__MESSAGE__BODY_PIECE ? find_sent(forwarder, message->piece->id) : NULL;
    if (forward == NULL || forward->result == NULL)
        return error_set(error, ERROR_INVALID, "the writer sent a message that answers nothing");
    return forward_decode_piece(message->piece, forward->result, forwarder->store->options.path, error);
}

/* ---- Links */

bool forwarder_link(struct forwarder *forwarder)
{
    if (forwarder->linked)
        return false;
    forwarder->linked = true;
    forwarder->linked_ns = clock_steady_ns();
    forwarder->trouble = (struct error){0};
    forwarder_tick(forwarder);
    return true;
}

bool forwarder_wind_down(struct forwarder *forwarder)
{
    forwarder->closing = true;
    return !list_empty(&forwarder->sent);
}

void forwarder_unlink(struct forwarder *forwarder)
{
    int64_t now_ns = clock_steady_ns();

    recall(forwarder, false);
    forward_host_close(forwarder->local);
    forwarder->local = NULL;
    forwarder->linked = forwarder->closing = false;
    if (now_ns - forwarder->linked_ns >= SOUND_LINK_NS)
        forwarder->troubled_ns = now_ns;
}
