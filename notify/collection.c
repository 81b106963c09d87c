#include "notify/collection.h"

#include "notify/channel.h"
#include "notify/chore.h"

#include <stdlib.h>

/* Someone who has just come, or awaits a commit, waits no longer than this for a collection's pace. */
#define HURRIED_PACE_NS NS_PER_SECOND

static bool has_pending(const struct collection *collection)
{
    return collection->intake.count > 0 || collection->clock_moved;
}

static bool is_current(const struct collection *collection)
{
    return collection->active && !collection->stale && collection->chore == NULL && !has_pending(collection);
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

void collection_make_stale(struct collection *collection)
{
    collection->stale = true;
    collection->stale_seq = store_seq(collection->shared->store);
    intake_drop(&collection->intake, UINT64_MAX);
    collection_wake(collection);
}

void collection_move_clock(struct collection *collection)
{
    collection->synced_seq = collection_seq(collection);
    collection->clock_moved = true;
    collection_wake(collection);
}

void collection_take(void *feed, const struct batch *rows, uint32_t first, uint32_t end)
{
    struct collection *collection = ((const struct plan_feed *)feed)->owner;
    uint32_t step = ((const struct plan_feed *)feed)->step;
    bool refreshing = collection->chore != NULL && collection->chore->lane != NULL;

    if (!collection->active)
        return;
    if (collection->intake.count == 0)
        collection->synced_seq = collection_seq(collection);
    collection_wake(collection);
    if (rows == NULL || step == NO_STEP || (collection->stale && !refreshing) ||
        !intake_add(&collection->intake, collection->plan->steps, step, rows, first, end,
                    refreshing ? store_seq(collection->shared->store) : 0) ||
        (collection->intake.bytes > collection->shared->max_pending_bytes &&
         collection->intake.bytes - collection->shared->max_pending_bytes > batch_bytes(rows)))
        collection_make_stale(collection);
}

void collection_reach(struct collection *collection, uint64_t seq)
{
    collection->synced_seq = seq;
    collection->held_bytes = holdings_bytes(&collection->holdings);
}

static bool check_held(struct collection *collection, struct error *error)
{
    const struct answer *answer = collection->holdings.answer;
    size_t limit = store_options(collection->shared->store)->result_bytes;

    collection->held_rows = answer ? (uint32_t)answer_row_count(answer) : 0;
    if (answer == NULL || answer_bytes(answer) <= limit)
        return true;
    error_set(error, ERROR_LIMIT, "the collection holds more than the %zu bytes set by --result-memory", limit);
    return error_hint(error, "ask for fewer rows, or raise the limit");
}

void collection_deliver(struct collection *collection, struct push *push, uint64_t seq, enum delivery delivery)
{
    struct error error;
    bool ok = ((push != NULL && !push_failed(push)) || error_no_memory(&error)) && check_held(collection, &error);

    collection_reach(collection, seq);
    if (collection->holdings.answer != NULL && answer_is_astray(collection->holdings.answer))
        collection_make_stale(collection);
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

static void queue_query(struct collection *collection)
{
    if (collection->lane != NULL)
        lane_queue(collection->lane, &collection->lane_link);
}

/* When its pace allows the next push. Changes that pile up go early. */
static int64_t paced_ns(const struct collection *collection)
{
    int64_t pace_ns = collection->key->every_ms * NS_PER_MS;

    if (collection->flushed_ns == 0 || collection->intake.bytes > collection->shared->max_pending_bytes / 4)
        return 0;
    bool hurried = collection->overdue || collection->synced_seq < MAX(collection->needed_seq, collection->awaited_seq);
    return collection->flushed_ns + (hurried ? MIN(pace_ns, HURRIED_PACE_NS) : pace_ns);
}

/* Works out the next push if it is due, and otherwise sets the timer for it. */
static void advance(struct collection *collection, int64_t now_ns, bool turn_is_long)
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
        follow_changes(collection, turn_is_long);
}

static void offer_filter_snapshot(struct collection *collection, uint64_t seq)
{
    struct filter_snapshot *snapshot = collection->snapshot;
    struct error error;

    collection->snapshot = NULL;
    struct push *push = filter_snapshot_finish(snapshot, &collection->holdings.passthrough, &error);
    if (push != NULL) {
        collection_deliver(collection, push, seq, DELIVER_LATER_SNAPSHOT);
        return;
    }
    collection->wants_snapshot = false;
    channel_refuse(collection, &error);
}

static void offer_snapshot(struct collection *collection)
{
    if (!collection->wants_snapshot || !collection->active || collection->chore != NULL)
        return;
    uint64_t seq = collection_seq(collection);
    bool new_enough = seq >= collection->needed_seq && !collection->overdue;
    if (collection->holdings.answer == NULL && collection->snapshot == NULL)
        queue_query(collection);
    else if (new_enough && collection->holdings.answer == NULL && collection->snapshot->rows != NULL)
        offer_filter_snapshot(collection, seq);
    else if (new_enough && collection->holdings.answer != NULL && !refresh_with_snapshot(collection))
        collection_deliver(collection, answer_snapshot(collection->holdings.answer), seq, DELIVER_LATER_SNAPSHOT);
}

/* A plain filter has no rows to keep current, so it can rest until one of its stalled clients reads on. */
static bool works_for_nobody(struct collection *collection)
{
    return has_pending(collection) && !collection->wants_snapshot && channel_is_unread(collection);
}

void collection_step(struct collection *collection, int64_t now_ns, bool turn_is_long)
{
    if ((collection->stale || works_for_nobody(collection)) && !collection->plan->holds_rows)
        collection_restart(collection);
    if (!collection->active && collection->wants_snapshot)
        queue_query(collection);
    /* A snapshot goes first, or changes that keep a worker busy would never leave it a turn. */
    offer_snapshot(collection);
    if (collection->active && collection->chore == NULL)
        advance(collection, now_ns, turn_is_long);
    offer_snapshot(collection);
    channel_advance(collection);
}

static void stop(struct collection *collection)
{
    struct collections *shared = collection->shared;

    chore_abandon(collection);
    chore_discard(collection, &collection->holdings);
    filter_snapshot_free(collection->snapshot);
    list_remove(&collection->kind_link);
    list_remove(&collection->woken_link);
    list_remove(&collection->lane_link);
    agenda_cancel(&shared->timers, &collection->timer);
    intake_free(&collection->intake);
    plan_retire(collection->plan, shared->store, &shared->router);
    collection->snapshot = NULL;
    collection->plan = NULL;
    collection->held_bytes = collection->held_rows = 0;
    collection->flushed_ns = collection->clock_ns = 0;
    collection->active = collection->stale = collection->clock_moved = collection->overdue = false;
}

static struct plan *make_plan(struct collection *collection, struct router *router, struct error *error)
{
    struct script script = {0};
    struct plan_request request = {collection->shared->store, &script, query_key_parameters(collection->key),
                                   collection->fallback,      router,  collection};
    struct plan *plan = NULL;

    if ((request.parameters != NULL || error_no_memory(error)) &&
        script_parse(&script, query_key_sql(collection->key), error))
        plan = plan_new(&request, error);
    script_free(&script);
    batch_release(request.parameters);
    return plan;
}

bool collection_take_filter_sql(struct collection *collection, char **sql, struct error *error)
{
    struct plan *plan =
        collection->plan->filter_sql ? plan_retain(collection->plan) : make_plan(collection, NULL, error);

    if (plan == NULL)
        return false;
    *sql = plan->filter_sql;
    plan->filter_sql = NULL;
    plan_release(plan);
    return true;
}

bool collection_prepare(struct collection *collection, struct error *error)
{
    struct collections *shared = collection->shared;

    if (collection->plan != NULL)
        return true;
    collection->plan = make_plan(collection, &shared->router, error);
    if (collection->plan != NULL && (collection->plan->opaque || collection->plan->follows_clock))
        list_append(collection->plan->opaque ? &shared->opaque : &shared->timed, &collection->kind_link);
    return collection->plan != NULL;
}

void collection_restart(struct collection *collection)
{
    stop(collection);
    collection_wake(collection);
    channel_void(collection);
}

void collection_fall_back(struct collection *collection, const char *reason)
{
    struct error error;

    free(collection->fallback);
    if ((collection->fallback = strdup(reason)) != NULL || error_no_memory(&error))
        collection_restart(collection);
    else
        collection_end(collection, &error);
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

void collection_hurry(struct collection *collection, uint64_t seq)
{
    if (collection->key->every_ms == 0 || seq <= collection->awaited_seq)
        return;
    collection->awaited_seq = seq;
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
    return collection->plan->columns;
}

void collection_measure(const struct collection *collection, struct collection_report *report)
{
    report->rows = collection->held_rows;
    report->bytes = collection->held_bytes + collection->intake.bytes;
    report->reruns = collection->reruns;
    report->processor_ns = collection->busy_ns;
    report->incremental = collection->plan != NULL && collection->plan->steps != NULL;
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
    free(collection->fallback);
    lane_release(collection->lane);
    list_remove(&collection->all_link);
}
