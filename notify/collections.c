/* Shows each commit to the collections that it can change, and gives them their turns. */
#include "base/bounds.h"
#include "notify/collection.h"

#define MIN_PENDING_BYTES (32 * MIB) /* holds the commits of one turn of the loop */
#define MAX_STARTS_PER_TURN 32

static bool plan_holds(const struct collection *collection, const struct commit *commit)
{
    const struct description *description = &collection->plan->description;
    const struct catalog *catalog = store_catalog(collection->shared->store);

    /* The file may have had this commit already when the plan was made, while the catalog did not. */
    if (commit->rewound || description->result.seq >= commit->seq)
        return false;
    for (size_t i = 0; i < description->table_count; i++) {
        const struct table *now = catalog_find(catalog, text_of(description->tables[i]->name));
        if (now == NULL || now->kind != description->tables[i]->kind ||
            strcmp(now->sql, description->tables[i]->sql) != 0)
            return false;
    }
    return true;
}

static void follow_schema(struct collections *collections, const struct commit *commit)
{
    LIST_EACH(link, &collections->all) {
        struct collection *collection = CONTAINER_OF(link, struct collection, all_link);
        if (collection->plan != NULL && !plan_holds(collection, commit))
            collection_restart(collection);
    }
}

void collections_take_commit(struct collections *collections, const struct commit *commit)
{
    if (commit->schema_changed || commit->rewound)
        follow_schema(collections, commit);
    for (size_t i = 0; i < commit->change_count; i++)
        router_send(&collections->router, &commit->changes[i], collection_take);
    LIST_EACH(link, &collections->opaque)
        collection_take(CONTAINER_OF(link, struct collection, opaque_link), NULL, 0, 0);
    collections->followed_seq = commit->seq;
}

void collections_flush(struct collections *collections)
{
    int64_t now_ns = clock_steady_ns();
    struct list *link = NULL;

    for (struct agenda_entry *timer; (timer = agenda_take(&collections->timers, now_ns)) != NULL;)
        collection_wake(CONTAINER_OF(timer, struct collection, timer));
    while ((link = list_shift(&collections->woken)) != NULL) {
        struct collection *collection = CONTAINER_OF(link, struct collection, woken_link);
        int64_t started_ns = now_ns;
        collection_step(collection, now_ns);
        now_ns = clock_steady_ns();
        collection->busy_ns += now_ns - started_ns;
    }
    for (int started = 0; started < MAX_STARTS_PER_TURN && (link = lane_next(&collections->lanes)) != NULL; started++)
        refresh_start(CONTAINER_OF(link, struct collection, lane_link));
}

int64_t collections_due_ns(const struct collections *collections)
{
    return list_empty(&collections->woken) && list_empty(&collections->lanes) ? agenda_due(&collections->timers) : 0;
}

void collections_init(struct collections *collections, struct store *store)
{
    *collections = (struct collections){.store = store,
                                        .max_pending_bytes = MAX(store_options(store)->result_bytes, MIN_PENDING_BYTES),
                                        .followed_seq = store_seq(store)};
    list_init(&collections->lanes);
    list_init(&collections->all);
    list_init(&collections->opaque);
    list_init(&collections->woken);
}
