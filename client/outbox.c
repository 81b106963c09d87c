#include "client/outbox.h"

#include "base/clock.h"

#include <stdlib.h>

void outbox_discard(struct outbox *outbox, struct parcel *parcel)
{
    if (parcel->member != NULL)
        parcel->member->parcel = NULL;
    outbox->bytes -= parcel->frame.size;
    list_remove(&parcel->link);
    buffer_free(&parcel->frame);
    free(parcel);
}

static struct parcel *parcel_of(const struct list *link)
{
    return CONTAINER_OF(link, struct parcel, link);
}

/* NULL on failure. */
static struct parcel *pack(struct outbox *outbox, struct list *list, const Weir__Wire__Request *request,
                           struct error *error)
{
    struct parcel *parcel = calloc(1, sizeof *parcel);

    if (parcel == NULL) {
        error_no_memory(error);
        return NULL;
    }
    if (request != NULL && !frame_append(&parcel->frame, &request->base, error)) {
        buffer_free(&parcel->frame);
        free(parcel);
        return NULL;
    }
    parcel->id = request ? request->id : 0;
    parcel->timeout_ms = request ? request->timeout_ms : 0;
    parcel->queued_ns = clock_steady_ns();
    outbox->bytes += parcel->frame.size;
    list_append(list, &parcel->link);
    return parcel;
}

bool outbox_add(struct outbox *outbox, struct member *member, const Weir__Wire__Request *request, struct error *error)
{
    if ((member->parcel = pack(outbox, &outbox->parcels, request, error)) != NULL)
        member->parcel->member = member;
    return member->parcel != NULL;
}

bool outbox_send_kept(struct outbox *outbox, struct link *link, const Weir__Wire__Request *request, struct error *error)
{
    struct parcel *parcel = pack(outbox, &outbox->sent, request, error);

    if (parcel == NULL || link_send_frame(link, buffer_text(&parcel->frame), error))
        return parcel != NULL;
    outbox_discard(outbox, parcel);
    return false;
}

struct parcel *outbox_find_sent(const struct outbox *outbox, uint64_t id)
{
    LIST_EACH(link, &outbox->sent) {
        if (parcel_of(link)->id == id)
            return parcel_of(link);
    }
    return NULL;
}

void outbox_take_back(struct outbox *outbox, struct parcel *parcel, struct member *member)
{
    struct list *before = &outbox->parcels;

    while (before->next != &outbox->parcels && parcel_of(before->next)->refused &&
           parcel_of(before->next)->id < parcel->id)
        before = before->next;
    list_remove(&parcel->link);
    list_prepend(before, &parcel->link);
    parcel->member = member;
    member->parcel = parcel;
    if (member->cancelled || parcel->id < outbox->answered_id) { /* since its first reply */
        outbox_discard(outbox, parcel);
        member_fail_later(member, &outbox->refusal);
    }
}

bool outbox_has_refused(const struct outbox *outbox)
{
    return !list_empty(&outbox->parcels) && parcel_of(outbox->parcels.next)->refused;
}

void outbox_overtake(struct outbox *outbox, uint64_t id)
{
    outbox->answered_id = MAX(outbox->answered_id, id);
    while (outbox_has_refused(outbox) && parcel_of(outbox->parcels.next)->id < id) {
        struct parcel *parcel = parcel_of(list_shift(&outbox->parcels));
        struct member *member = parcel->member;
        outbox_discard(outbox, parcel);
        if (member != NULL)
            member_fail_later(member, &outbox->refusal);
    }
}

void outbox_forget_sent(struct outbox *outbox)
{
    for (struct list *first = NULL; (first = list_shift(&outbox->sent)) != NULL;) {
        outbox_overtake(outbox, parcel_of(first)->id);
        outbox_discard(outbox, parcel_of(first));
    }
}

static void keep(struct outbox *outbox, struct parcel *parcel)
{
    if (parcel->member != NULL)
        parcel->member->parcel = NULL;
    parcel->member = NULL;
    parcel->answered = parcel->refused = false;
    list_append(&outbox->sent, &parcel->link);
}

void outbox_leave(struct outbox *outbox, struct member *member, bool withdrawn)
{
    struct parcel *parcel = member->parcel;

    if (parcel == NULL)
        return;
    member->parcel = NULL;
    parcel->member = NULL;
    if (withdrawn || parcel->frame.size == 0)
        outbox_discard(outbox, parcel);
}

void outbox_send(struct outbox *outbox, struct link *link, bool keeps)
{
    for (struct list *first = NULL; link->state == LINK_OPEN && (first = list_shift(&outbox->parcels)) != NULL;) {
        struct parcel *parcel = parcel_of(first);
        struct member *member = parcel->member;
        bool has_request = parcel->frame.size > 0;
        struct error error;
        bool failed = has_request && !link_send_frame(link, buffer_text(&parcel->frame), &error);

        (keeps && has_request && !failed ? keep : outbox_discard)(outbox, parcel);
        if (member != NULL && (failed || (!has_request && !member->type->connected(member, &error))))
            member_fail(member, &error);
    }
}

void outbox_expire(struct outbox *outbox, int64_t until_ns, const struct error *reason,
                   void (*take)(struct member *member, const struct error *reason))
{
    struct error unsent = *reason;
    struct list expired; /* apart from what the callbacks may add */

    error_fill_context(&unsent, "the request was not sent");
    unsent.not_applied = true;
    list_init(&expired);
    while (!list_empty(&outbox->parcels) && parcel_of(outbox->parcels.next)->queued_ns <= until_ns)
        list_append(&expired, list_shift(&outbox->parcels));
    for (struct list *first = NULL; (first = list_shift(&expired)) != NULL;) {
        struct parcel *parcel = parcel_of(first);
        struct member *member = parcel->member;
        bool has_request = parcel->frame.size > 0;

        outbox_discard(outbox, parcel);
        if (member != NULL)
            take(member, has_request ? &unsent : reason);
    }
}

void outbox_free(struct outbox *outbox)
{
    list_splice(&outbox->parcels, &outbox->sent);
    for (struct list *first = NULL; (first = list_shift(&outbox->parcels)) != NULL;)
        outbox_discard(outbox, parcel_of(first));
}
