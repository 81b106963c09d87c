#include "client/resumer.h"

#include "base/bounds.h"
#include "base/clock.h"

#define POSTPONE_NS NS_PER_SECOND

/* So that resuming very many collections neither holds up the caller's loop nor fills the link's queue. */
#define MAX_RESUMES_PER_TURN 256
#define MAX_RESUME_QUEUE_BYTES (64 * KIB)
#define FULL_QUEUE_PAUSE_NS (5 * NS_PER_MS)

static void schedule_turn(struct resumer *resumer, int64_t pause_ns)
{
    if (resumer->link->state == LINK_OPEN && !list_empty(&resumer->due))
        poller_schedule(resumer->link->settings->poller, &resumer->turn, clock_steady_ns() + MAX(pause_ns, 1));
}

static bool has_room(const struct resumer *resumer)
{
    return link_queued_bytes(resumer->link) < MAX_RESUME_QUEUE_BYTES;
}

static void on_turn(struct watch *watch, uint32_t events)
{
    struct resumer *resumer = CONTAINER_OF(watch, struct resumer, turn);
    struct error error;

    (void)events;
    for (int count = 0; count < MAX_RESUMES_PER_TURN && !list_empty(&resumer->due) && has_room(resumer); count++) {
        struct member *member = CONTAINER_OF(list_shift(&resumer->due), struct member, queue);
        if (!member->type->connected(member, &error))
            member_fail(member, &error);
    }
    schedule_turn(resumer, has_room(resumer) ? 0 : FULL_QUEUE_PAUSE_NS);
}

static void on_postponement(struct watch *watch, uint32_t events)
{
    struct resumer *resumer = CONTAINER_OF(watch, struct resumer, postponement);

    (void)events;
    list_splice(&resumer->due, &resumer->postponed);
    schedule_turn(resumer, 0);
}

void resumer_init(struct resumer *resumer, struct link *link)
{
    *resumer = (struct resumer){.link = link, .turn.ready = on_turn, .postponement.ready = on_postponement};
    list_init(&resumer->due);
    list_init(&resumer->postponed);
}

void resumer_start(struct resumer *resumer)
{
    schedule_turn(resumer, 0);
}

void resumer_pause(struct resumer *resumer)
{
    poller_unschedule(&resumer->turn);
}

void resumer_stop(struct resumer *resumer)
{
    poller_unschedule(&resumer->turn);
    poller_unschedule(&resumer->postponement);
}

void resumer_add(struct resumer *resumer, struct member *member)
{
    list_append(&resumer->due, &member->queue);
}

void resumer_postpone(struct resumer *resumer, struct member *member)
{
    list_append(&resumer->postponed, &member->queue);
    if (!poller_is_scheduled(&resumer->postponement))
        poller_schedule(resumer->link->settings->poller, &resumer->postponement, clock_steady_ns() + POSTPONE_NS);
}

void resumer_hasten(struct resumer *resumer, struct member *member)
{
    if (!list_linked(&member->queue))
        return;
    list_remove(&member->queue);
    list_prepend(&resumer->due, &member->queue);
}

void resumer_fail_all(struct resumer *resumer, const struct error *reason)
{
    list_splice(&resumer->due, &resumer->postponed);
    for (struct list *first = NULL; (first = list_shift(&resumer->due)) != NULL;)
        member_fail(CONTAINER_OF(first, struct member, queue), reason);
}
