/* Shows each commit to the collections that it can change, and gives them their turns. */
#include "base/bounds.h"
#include "notify/channel.h"
#include "notify/collection.h"
#include "notify/warm.h"

#include <stdlib.h>

#define MIN_PENDING_BYTES (32 * MIB) /* holds the commits of one turn of the loop */
#define MAX_STARTS_PER_TURN 32
#define LONG_TURN_NS (20 * NS_PER_MS)
#define CLOCK_TICK_NS (100 * NS_PER_MS)
#define SPARE_ROWS 1024

static bool plan_holds(const struct collection *collection, const struct commit *commit)
{
    const struct plan *plan = collection->plan;
    const struct catalog *catalog = store_catalog(collection->shared->store);

    /* The file may have had this commit already when the plan was made, while the catalog did not. */
    if (commit->rewound || plan->seq >= commit->seq)
        return false;
    for (size_t i = 0; i < plan->table_count; i++) {
        const struct table *now = catalog_find(catalog, text_of(plan->tables[i]->name));
        if (now == NULL || now->kind != plan->tables[i]->kind || strcmp(now->sql, plan->tables[i]->sql) != 0)
            return false;
    }
    return true;
}

static void follow_schema(struct collections *collections, const struct commit *commit)
{
    LIST_EACH(link, &collections->all) {
        struct collection *collection = CONTAINER_OF(link, struct collection, all_link);
        if (collection->plan == NULL || plan_holds(collection, commit))
            continue;
        free(collection->fallback);
        collection->fallback = NULL;
        collection_restart(collection);
    }
}

/* In a cluster the seq goes back with the commits, and nobody may wait for one of those. */
static void follow_rewind(struct collections *collections, uint64_t seq)
{
    LIST_EACH(link, &collections->all) {
        struct collection *collection = CONTAINER_OF(link, struct collection, all_link);
        collection->synced_seq = MIN(collection->synced_seq, seq);
        collection->stale_seq = MIN(collection->stale_seq, seq);
        collection->needed_seq = MIN(collection->needed_seq, seq);
        collection->awaited_seq = MIN(collection->awaited_seq, seq);
        channel_rewind(collection, collections->followed_seq, seq);
    }
}

void collections_take_commit(struct collections *collections, const struct commit *commit)
{
    if (commit->schema_changed || commit->rewound)
        follow_schema(collections, commit);
    if (commit->seq < collections->followed_seq)
        follow_rewind(collections, commit->seq);
    for (size_t i = 0; i < commit->change_count; i++)
        router_send(&collections->router, &commit->changes[i], collection_take);
    LIST_EACH(link, &collections->opaque)
        collection_take(&(struct plan_feed){CONTAINER_OF(link, struct collection, kind_link), NULL, NO_STEP}, NULL, 0,
                        0);
    collections->followed_seq = commit->seq;
}

static struct instant time_of_day(const struct collections *collections)
{
    const struct clock *clock = store_options(collections->store)->clock;

    return clock->now(clock);
}

static bool same_tick(struct instant a, struct instant b)
{
    return a.seconds == b.seconds && a.nanoseconds / CLOCK_TICK_NS == b.nanoseconds / CLOCK_TICK_NS;
}

/* Ticks fall on whole tenths of a second, so a bound in whole seconds moves the moment that it is due. */
static void follow_clock(struct collections *collections)
{
    struct instant before = collections->now;

    if (list_empty(&collections->timed) || same_tick(before, collections->now = time_of_day(collections)))
        return;
    LIST_EACH(link, &collections->timed) {
        struct collection *collection = CONTAINER_OF(link, struct collection, kind_link);
        if (collection->active)
            collection_move_clock(collection);
    }
}

static int64_t tick_due_ns(const struct collections *collections)
{
    if (list_empty(&collections->timed))
        return INT64_MAX;
    struct instant now = time_of_day(collections);
    return same_tick(now, collections->now) ? clock_steady_ns() + CLOCK_TICK_NS - now.nanoseconds % CLOCK_TICK_NS : 0;
}

void collections_flush(struct collections *collections)
{
    int64_t now_ns = clock_steady_ns();
    int64_t long_ns = now_ns + LONG_TURN_NS;
    struct list *link = NULL;

    follow_clock(collections);
    for (struct agenda_entry *timer; (timer = agenda_take(&collections->timers, now_ns)) != NULL;)
        collection_wake(CONTAINER_OF(timer, struct collection, timer));
    while ((link = list_shift(&collections->woken)) != NULL) {
        struct collection *collection = CONTAINER_OF(link, struct collection, woken_link);
        int64_t started_ns = now_ns;
        collection_step(collection, now_ns, now_ns > long_ns);
        now_ns = clock_steady_ns();
        collection->busy_ns += now_ns - started_ns;
    }
    for (int started = 0; started < MAX_STARTS_PER_TURN && (link = lane_next(&collections->lanes)) != NULL; started++)
        refresh_start(CONTAINER_OF(link, struct collection, lane_link));
}

int64_t collections_due_ns(const struct collections *collections)
{
    int64_t tick_ns = tick_due_ns(collections);
    int64_t timer_ns = agenda_due(&collections->timers);

    return list_empty(&collections->woken) && list_empty(&collections->lanes) ? MIN(tick_ns, timer_ns) : 0;
}

void collections_init(struct collections *collections, struct store *store)
{
    *collections = (struct collections){.store = store,
                                        .max_pending_bytes = MAX(store_options(store)->result_bytes, MIN_PENDING_BYTES),
                                        .followed_seq = store_seq(store),
                                        .tuning = {SPARE_ROWS, UINT32_MAX}};
    list_init(&collections->lanes);
    list_init(&collections->all);
    list_init(&collections->opaque);
    list_init(&collections->timed);
    list_init(&collections->woken);
    collections->router.warm = warm_feeds;
}
