#include "notify/lane.h"

#include <stdlib.h>

#define MAX_QUERIES_PER_LANE 4

struct lane {
    size_t references;
    size_t running;
    struct list waiting;
    struct list *ready;
    struct list ready_link;
};

struct lane *lane_new(struct list *ready)
{
    struct lane *lane = malloc(sizeof *lane);

    if (lane == NULL)
        return NULL;
    *lane = (struct lane){.references = 1, .ready = ready};
    list_init(&lane->waiting);
    return lane;
}

struct lane *lane_retain(struct lane *lane)
{
    lane->references++;
    return lane;
}

void lane_release(struct lane *lane)
{
    if (lane == NULL || --lane->references > 0)
        return;
    list_remove(&lane->ready_link);
    free(lane);
}

bool lane_is_full(const struct lane *lane)
{
    return lane->running >= MAX_QUERIES_PER_LANE;
}

static void offer(struct lane *lane)
{
    if (!list_empty(&lane->waiting) && !lane_is_full(lane) && !list_linked(&lane->ready_link))
        list_append(lane->ready, &lane->ready_link);
}

void lane_queue(struct lane *lane, struct list *link)
{
    if (!list_linked(link))
        list_append(&lane->waiting, link);
    offer(lane);
}

struct list *lane_next(struct list *ready)
{
    for (struct list *link; (link = list_shift(ready)) != NULL;) {
        struct lane *lane = CONTAINER_OF(link, struct lane, ready_link);
        struct list *next = lane_is_full(lane) ? NULL : list_shift(&lane->waiting);
        if (next != NULL) {
            offer(lane);
            return next;
        }
    }
    return NULL;
}

struct lane *lane_enter(struct lane *lane)
{
    lane->running++;
    return lane_retain(lane);
}

void lane_leave(struct lane *lane)
{
    if (lane == NULL)
        return;
    lane->running--;
    offer(lane);
    lane_release(lane);
}
