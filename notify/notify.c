#include "base/bounds.h"
#include "notify/inspect.h"
#include "notify/internal.h"

#include <assert.h>
#include <stdlib.h>

#define MIN_PENDING_BYTES (32 * MIB) /* holds the commits of one turn of the loop */
/* A collection with no push in one whole period gets a progress event, so none is silent for two. */
#define HEARTBEAT_NS (6 * NS_PER_SECOND)

static bool plan_holds(const struct collection *collection, const struct commit *commit)
{
    const struct description *description = &collection->plan->description;
    const struct catalog *catalog = store_catalog(collection->notify->store);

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

static void follow_schema(struct notify *notify, const struct commit *commit)
{
    LIST_EACH(link, &notify->collections) {
        struct collection *collection = CONTAINER_OF(link, struct collection, all_link);
        if (collection->plan != NULL && !plan_holds(collection, commit))
            collection_restart(collection);
    }
}

static void take_commit(void *context, const struct commit *commit)
{
    struct notify *notify = context;

    if (commit->rewound)
        notify->run_id = hash_integer(notify->run_id + 1); /* no earlier token names a state that still holds */
    if (commit->schema_changed)
        follow_schema(notify, commit);
    for (size_t i = 0; i < commit->change_count; i++)
        router_send(&notify->router, &commit->changes[i], collection_take);
    LIST_EACH(link, &notify->opaque)
        collection_make_stale(CONTAINER_OF(link, struct collection, opaque_link));
}

static void beat(struct notify *notify)
{
    LIST_EACH(link, &notify->collections) {
        struct collection *collection = CONTAINER_OF(link, struct collection, all_link);
        if (!collection->pushed) {
            collection->owes_progress = true;
            subscriber_wake(collection);
        }
        collection->pushed = false;
    }
}

void notify_flush(struct notify *notify)
{
    for (struct list *link; (link = list_shift(&notify->changed)) != NULL;)
        collection_flush(CONTAINER_OF(link, struct collection, changed_link));
    refresh_start_due(notify);
    int64_t now_ns = clock_steady_ns();
    if (now_ns >= notify->heartbeat_due_ns) {
        notify->heartbeat_due_ns = now_ns + HEARTBEAT_NS;
        beat(notify);
    }
}

int64_t notify_due_ns(const struct notify *notify)
{
    return list_empty(&notify->changed) ? MIN(notify->refresh_due_ns, notify->heartbeat_due_ns) : 0;
}

struct notify *notify_new(struct store *store, uint64_t run_id)
{
    struct notify *notify = calloc(1, sizeof *notify);

    if (notify == NULL)
        return NULL;
    *notify = (struct notify){.store = store,
                              .run_id = run_id,
                              .max_pending_bytes = MAX(store_options(store)->result_bytes, MIN_PENDING_BYTES),
                              .refresh_due_ns = INT64_MAX,
                              .heartbeat_due_ns = clock_steady_ns() + HEARTBEAT_NS};
    list_init(&notify->collections);
    list_init(&notify->opaque);
    list_init(&notify->changed);
    list_init(&notify->waiting);
    store_listen(store, (struct store_listener){take_commit, notify});
    store_inspect(store, inspect_hooks(notify));
    return notify;
}

void notify_free(struct notify *notify)
{
    if (notify == NULL)
        return;
    assert(list_empty(&notify->collections));
    store_listen(notify->store, (struct store_listener){0});
    store_inspect(notify->store, (struct store_inspector){0});
    free(notify);
}
