#include "client/outbox.h"

#include "base/clock.h"
#include "client/client.h"

#include <stdlib.h>

struct parcel {
    struct list link;
    struct member *member; /* NULL once it has left */
    struct buffer frame;   /* empty without a request */
    int64_t queued_ns;
};

static void discard(struct outbox *outbox, struct parcel *parcel)
{
    if (parcel->member != NULL)
        parcel->member->parcel = NULL;
    outbox->bytes -= parcel->frame.size;
    list_remove(&parcel->link);
    buffer_free(&parcel->frame);
    free(parcel);
}

bool outbox_add(struct outbox *outbox, struct member *member, const Weir__Wire__Request *request, struct error *error)
{
    struct parcel *parcel = calloc(1, sizeof *parcel);

    if (parcel == NULL)
        return error_no_memory(error);
    if (request != NULL && !frame_append(&parcel->frame, &request->base, error)) {
        discard(outbox, parcel);
        return false;
    }
    parcel->member = member;
    parcel->queued_ns = clock_steady_ns();
    member->parcel = parcel;
    outbox->bytes += parcel->frame.size;
    list_append(&outbox->parcels, &parcel->link);
    return true;
}

void outbox_leave(struct outbox *outbox, struct member *member, bool withdrawn)
{
    struct parcel *parcel = member->parcel;

    if (parcel == NULL)
        return;
    member->parcel = NULL;
    parcel->member = NULL;
    if (withdrawn || parcel->frame.size == 0)
        discard(outbox, parcel);
}

void outbox_send(struct outbox *outbox, struct link *link)
{
    for (struct list *first = NULL; link->state == LINK_OPEN && (first = list_shift(&outbox->parcels)) != NULL;) {
        struct parcel *parcel = CONTAINER_OF(first, struct parcel, link);
        struct member *member = parcel->member;
        bool has_request = parcel->frame.size > 0;
        struct error error;
        bool failed = has_request && !link_send_frame(link, buffer_text(&parcel->frame), &error);

        discard(outbox, parcel);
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
    list_init(&expired);
    while (!list_empty(&outbox->parcels) &&
           CONTAINER_OF(outbox->parcels.next, struct parcel, link)->queued_ns <= until_ns)
        list_append(&expired, list_shift(&outbox->parcels));
    for (struct list *first = NULL; (first = list_shift(&expired)) != NULL;) {
        struct parcel *parcel = CONTAINER_OF(first, struct parcel, link);
        struct member *member = parcel->member;
        bool has_request = parcel->frame.size > 0;

        discard(outbox, parcel);
        if (member != NULL)
            take(member, has_request ? &unsent : reason);
    }
}

void outbox_free(struct outbox *outbox)
{
    for (struct list *first = NULL; (first = list_shift(&outbox->parcels)) != NULL;)
        discard(outbox, CONTAINER_OF(first, struct parcel, link));
}
