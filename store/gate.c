#include "store/gate.h"

#include "store/internal.h"
#include "store/trial.h"

static struct hold *hold_of(struct list *link)
{
    return CONTAINER_OF(link, struct hold, link);
}

void gate_note(struct hold *hold, const struct mark *mark)
{
    struct mark bare = *mark;

    bare.rows = NULL;
    marks_add(&hold->marks, &bare);
}

static bool may_go(struct store *store, struct hold *hold)
{
    const struct flow_listener *listener = &store->flow_listener;

    if (hold->tried != NULL && !trial_conclude(store, hold->tried, hold->reply.since_ns))
        return false;
    hold->tried = NULL;
    return hold->marks.count == 0 || listener->passed == NULL || listener->passed(listener->context, &hold->reply) ||
           store->draining || clock_steady_ns() - hold->reply.since_ns >= MAX_HOLD_MS * NS_PER_MS;
}

static void release(struct hold *hold)
{
    marks_free(&hold->marks);
    hold->release(hold);
}

static struct hold *find_last(const struct list *holds, const void *origin)
{
    for (struct list *link = holds->previous; link != holds; link = link->previous) {
        if (hold_of(link)->origin == origin)
            return hold_of(link);
    }
    return NULL;
}

void gate_enter(struct store *store, struct hold *hold, bool skips_flows)
{
    struct gate *gate = &store->gate;
    struct hold *before = find_last(&gate->first, hold->origin);

    if (skips_flows)
        marks_free(&hold->marks);
    if (hold->marks.count > 0 || hold->tried != NULL)
        hold->reply = (struct held_reply){hold->marks.items, hold->marks.count, .since_ns = clock_steady_ns()};
    if (before != NULL) {
        (before->next ? find_last(&gate->following, hold->origin) : before)->next = hold;
        list_append(&gate->following, &hold->link);
    } else if (may_go(store, hold)) {
        release(hold);
    } else {
        list_append(&gate->first, &hold->link);
    }
}

void gate_review(struct store *store)
{
    LIST_EACH(link, &store->gate.first) {
        for (struct hold *hold = hold_of(link), *next = NULL; hold != NULL && may_go(store, hold); hold = next) {
            if ((next = hold->next) != NULL) {
                list_remove(&next->link);
                list_append(&hold->link, &next->link); /* just before it, so it takes its place */
            }
            list_remove(&hold->link);
            release(hold);
        }
    }
}

static void review(struct task *task)
{
    gate_review(CONTAINER_OF(task, struct store, gate.review));
}

void flows_release(struct store *store)
{
    if (!list_empty(&store->gate.first) && !list_linked(&store->gate.review.link))
        workers_defer(store->options.workers, &store->gate.review);
}

void gate_init(struct store *store)
{
    list_init(&store->gate.first);
    list_init(&store->gate.following);
    store->gate.review.done = review;
}
