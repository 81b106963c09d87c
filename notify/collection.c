#include "notify/collection.h"

#include "notify/channel.h"

#define MAX_PRESIZED_ROWS 1024
/* Someone who has just come waits no longer than this for a collection's pace. */
#define HURRIED_PACE_NS NS_PER_SECOND

static bool has_pending(const struct collection *collection)
{
    return collection->pending != NULL && collection->pending->row_count > 0;
}

static bool is_current(const struct collection *collection)
{
    return collection->active && !collection->stale && collection->refresh == NULL && !has_pending(collection);
}

uint64_t collection_seq(const struct collection *collection)
{
    return is_current(collection) ? collection->shared->followed_seq : collection->synced_seq;
}

void collection_wake(struct collection *collection)
{
    if (!list_linked(&collection->woken_link))
        list_append(&collection->shared->woken, &collection->woken_link);
}

static void forget_pending(struct collection *collection)
{
    batch_release(collection->pending);
    collection->pending = NULL;
    refresh_forget_marks(collection);
}

void collection_make_stale(struct collection *collection)
{
    collection->stale = true;
    collection->stale_seq = store_seq(collection->shared->store);
    forget_pending(collection);
    collection_wake(collection);
}

void collection_take(void *context, const struct batch *rows, uint32_t first, uint32_t end)
{
    struct collection *collection = context;
    const struct plan *plan = collection->plan;

    if (!collection->active)
        return;
    collection->synced_seq = collection_seq(collection);
    if (rows == NULL || plan->table == NULL || (collection->stale && collection->refresh == NULL)) {
        collection_make_stale(collection);
        return;
    }
    if (collection->pending == NULL && (collection->pending = batch_new(plan->shape.width)) != NULL)
        batch_reserve(collection->pending, collection->usual_rows, collection->usual_heap_bytes);
    collection_wake(collection);
    if (collection->pending == NULL ||
        !plan_map(plan, rows, first, end, collection->pending,
                  collection->shared->max_pending_bytes + rows->heap.size) ||
        collection->pending->failed) {
        collection->unevaluated = true;
        collection_make_stale(collection);
    } else if (collection->refresh != NULL && !refresh_mark(collection)) {
        collection_make_stale(collection);
    }
}

struct push *collection_apply(struct answer *answer, struct passthrough *passthrough, struct batch *changes)
{
    if (answer == NULL)
        return passthrough_push(passthrough, changes);
    struct push *push = push_new(answer_shape(answer)->visible, answer_shape(answer)->ordered);
    if (push != NULL && !answer_apply(answer, changes, push)) {
        push_release(push);
        push = NULL;
    }
    batch_release(changes);
    return push;
}

static bool check_held(struct collection *collection, struct error *error)
{
    if (collection->answer == NULL)
        return true;
    size_t limit = store_options(collection->shared->store)->result_bytes;
    collection->held_rows = (uint32_t)answer_row_count(collection->answer);
    collection->held_bytes = answer_bytes(collection->answer);
    if (collection->held_bytes <= limit)
        return true;
    error_set(error, ERROR_LIMIT, "the collection holds more than the %zu bytes set by --result-memory", limit);
    return error_hint(error, "ask for fewer rows, or raise the limit");
}

void collection_deliver(struct collection *collection, struct push *push, uint64_t seq, enum delivery delivery)
{
    struct error error;
    bool ok = ((push != NULL && !push_failed(push)) || error_no_memory(&error)) && check_held(collection, &error);

    collection->synced_seq = seq;
    if (delivery != DELIVER_CHANGES)
        collection->wants_snapshot = false;
    else if (collection->key->every_ms > 0)
        collection->flushed_ns = clock_steady_ns();
    if (ok) {
        (delivery == DELIVER_CHANGES ? channel_push : channel_snapshot)(collection, push, seq);
        return;
    }
    push_release(push);
    (delivery == DELIVER_LATER_SNAPSHOT ? channel_refuse : collection_end)(collection, &error);
}

static void apply_pending(struct collection *collection)
{
    struct batch *changes = collection->pending;

    collection->pending = NULL;
    if (changes->row_count <= MAX_PRESIZED_ROWS) {
        collection->usual_rows = (uint16_t)(changes->row_count + changes->row_count / 4);
        collection->usual_heap_bytes = (uint16_t)MIN(changes->heap.size + changes->heap.size / 4, UINT16_MAX);
    }
    if (collection->snapshot != NULL)
        filter_snapshot_record(collection->snapshot, changes, store_options(collection->shared->store)->result_bytes);
    if (refresh_with_changes(collection, changes))
        return;
    struct push *push = collection_apply(collection->answer, &collection->passthrough, changes);
    collection_deliver(collection, push, collection->shared->followed_seq, DELIVER_CHANGES);
}

static void queue_query(struct collection *collection)
{
    if (collection->lane != NULL)
        lane_queue(collection->lane, &collection->lane_link);
}

/* When its pace allows the next push. Changes that pile up go early. */
static int64_t paced_ns(const struct collection *collection)
{
    int64_t pace_ns = collection->key->every_ms * NS_PER_MS;

    if (collection->flushed_ns == 0 ||
        (collection->pending != NULL && batch_bytes(collection->pending) > collection->shared->max_pending_bytes / 4))
        return 0;
    bool hurried = collection->overdue || collection->synced_seq < collection->needed_seq;
    return collection->flushed_ns + (hurried ? MIN(pace_ns, HURRIED_PACE_NS) : pace_ns);
}

/* Works out the next push if it is due, and otherwise sets the timer for it. */
static void advance(struct collection *collection, int64_t now_ns)
{
    bool reruns = collection->stale || collection->clock_ns != 0;

    if (!reruns && !has_pending(collection))
        return;
    int64_t due_ns = !reruns ? 0 : collection->stale ? collection->rested_ns : collection->clock_ns;
    due_ns = MAX(due_ns, paced_ns(collection));
    if (due_ns > now_ns)
        agenda_set(&collection->shared->timers, &collection->timer, due_ns);
    else if (reruns)
        queue_query(collection);
    else
        apply_pending(collection);
}

static void offer_filter_snapshot(struct collection *collection, uint64_t seq)
{
    struct filter_snapshot *snapshot = collection->snapshot;
    struct error error;

    collection->snapshot = NULL;
    struct push *push = filter_snapshot_finish(snapshot, &collection->passthrough, &error);
    if (push != NULL) {
        collection_deliver(collection, push, seq, DELIVER_LATER_SNAPSHOT);
        return;
    }
    collection->wants_snapshot = false;
    channel_refuse(collection, &error);
}

static void offer_snapshot(struct collection *collection)
{
    if (!collection->wants_snapshot || !collection->active || collection->refresh != NULL)
        return;
    uint64_t seq = collection_seq(collection);
    bool new_enough = seq >= collection->needed_seq && !collection->overdue;
    if (collection->answer == NULL && collection->snapshot == NULL)
        queue_query(collection);
    else if (new_enough && collection->answer == NULL && collection->snapshot->rows != NULL)
        offer_filter_snapshot(collection, seq);
    else if (new_enough && collection->answer != NULL && !refresh_with_snapshot(collection))
        collection_deliver(collection, answer_snapshot(collection->answer), seq, DELIVER_LATER_SNAPSHOT);
}

void collection_step(struct collection *collection, int64_t now_ns)
{
    if (collection->stale && !collection->plan->holds_rows) {
        collection->limit = collection->unevaluated ? PLAN_HOLD_ROWS : collection->limit;
        collection_restart(collection);
    }
    collection->unevaluated = false;
    if (!collection->active && collection->wants_snapshot)
        queue_query(collection);
    /* A snapshot goes first, or changes that keep a worker busy would never leave it a turn. */
    offer_snapshot(collection);
    if (collection->active && collection->refresh == NULL)
        advance(collection, now_ns);
    offer_snapshot(collection);
    channel_advance(collection);
}

static bool add_routes(struct collection *collection)
{
    struct plan *plan = collection->plan;
    const struct description *description = &plan->description;

    if (description->opaque)
        list_append(&collection->shared->opaque, &collection->opaque_link);
    if ((collection->routes = ARENA_NEW(&plan->arena, struct route *, description->table_count)) == NULL)
        return false;
    for (size_t i = 0; i < description->table_count; i++) {
        collection->routes[i] =
            router_add(&collection->shared->router, description->tables[i]->name, &plan->condition, collection);
        if (collection->routes[i] == NULL)
            return false;
    }
    return true;
}

static void stop(struct collection *collection)
{
    refresh_abandon(collection);
    filter_snapshot_free(collection->snapshot);
    for (size_t i = 0; collection->routes != NULL && i < collection->plan->description.table_count; i++)
        router_remove(&collection->shared->router, collection->routes[i]);
    list_remove(&collection->opaque_link);
    list_remove(&collection->woken_link);
    list_remove(&collection->lane_link);
    agenda_cancel(&collection->shared->timers, &collection->timer);
    forget_pending(collection);
    passthrough_clear(&collection->passthrough);
    answer_free(collection->answer);
    plan_release(collection->plan);
    collection->snapshot = NULL;
    collection->routes = NULL;
    collection->answer = NULL;
    collection->plan = NULL;
    collection->held_bytes = collection->held_rows = 0;
    collection->flushed_ns = collection->clock_ns = 0;
    collection->active = collection->stale = collection->unevaluated = collection->overdue = false;
}

bool collection_prepare(struct collection *collection, struct error *error)
{
    struct script script = {0};

    if (collection->plan != NULL)
        return true;
    struct batch *parameters = query_key_parameters(collection->key);
    if ((parameters != NULL || error_no_memory(error)) && script_parse(&script, query_key_sql(collection->key), error))
        collection->plan = plan_new(collection->shared->store, &script, parameters, collection->limit, error);
    script_free(&script);
    batch_release(parameters);
    if (collection->plan == NULL || add_routes(collection))
        return collection->plan != NULL;
    stop(collection);
    collection_wake(collection);
    return error_no_memory(error);
}

void collection_restart(struct collection *collection)
{
    stop(collection);
    collection_wake(collection);
    channel_void(collection);
}

void collection_end(struct collection *collection, const struct error *error)
{
    stop(collection);
    collection->wants_snapshot = false;
    channel_end(collection, error);
}

void collection_watch(struct collection *collection, struct lane *lane)
{
    if (lane != NULL && collection->lane != NULL && (!lane_is_full(collection->lane) || lane_is_full(lane)))
        return;
    if (collection->lane == NULL && collection->clock_ns != 0 && collection->clock_ns <= clock_steady_ns())
        collection->overdue = true;
    list_remove(&collection->lane_link);
    lane_release(collection->lane);
    collection->lane = lane ? lane_retain(lane) : NULL;
    collection_wake(collection);
}

void collection_catch_up(struct collection *collection)
{
    collection->needed_seq = store_seq(collection->shared->store);
    collection_wake(collection);
}

void collection_request_snapshot(struct collection *collection)
{
    if (!collection->wants_snapshot)
        collection_catch_up(collection);
    collection->wants_snapshot = true;
}

const struct field *collection_columns(const struct collection *collection)
{
    return collection->plan->description.result.columns;
}

void collection_measure(const struct collection *collection, struct collection_report *report)
{
    report->rows = collection->held_rows;
    report->bytes = collection->held_bytes + passthrough_bytes(&collection->passthrough) +
                    (collection->pending ? batch_bytes(collection->pending) : 0);
    report->reruns = collection->reruns;
    report->processor_ns = collection->busy_ns;
    report->incremental = collection->plan != NULL && collection->plan->table != NULL;
    report->plan = collection->plan;
}

void collection_init(struct collection *collection, struct collections *collections, const struct query_key *key)
{
    collection->shared = collections;
    collection->key = key;
    list_append(&collections->all, &collection->all_link);
}

void collection_close(struct collection *collection)
{
    stop(collection);
    lane_release(collection->lane);
    list_remove(&collection->all_link);
}
