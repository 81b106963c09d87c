/* Runs a collection's query and compares the rows with what it holds. A collection has one refresh at a time, and rests
 * afterwards for as long as that took. */
#include "notify/internal.h"

#include <stdlib.h>

#define MAX_REFRESHES_PER_SUBSCRIBER 4
#define MAX_STARTS_PER_TURN 32
#define MAX_ROWS_COMPARED_ON_LOOP 5000
#define MAX_ROWS_APPLIED_ON_LOOP 2000
#define CLOCK_PERIOD_NS (200 * NS_PER_MS)

struct refresh {
    struct collection *collection; /* NULL once abandoned */
    struct request *request;       /* while the query runs */
    int64_t started_ns;
    struct result result;
    struct task comparison;
    struct answer *answer;
    struct passthrough passthrough;
    struct push *push;
    bool compared;
};

static void refresh_free(struct refresh *refresh)
{
    result_free(&refresh->result);
    answer_free(refresh->answer);
    passthrough_clear(&refresh->passthrough);
    push_release(refresh->push);
    free(refresh);
}

static void detach(struct collection *collection)
{
    collection->refresh->collection = NULL;
    collection->refresh = NULL;
    collection->subscriber->refreshing--;
    if (!list_empty(&collection->subscriber->waiting))
        collection->notify->refresh_due_ns = 0;
}

void refresh_abandon(struct collection *collection)
{
    struct refresh *refresh = collection->refresh;

    if (refresh == NULL)
        return;
    detach(collection);
    if (refresh->request != NULL) { /* otherwise a worker has it, and it is freed when that is done */
        request_abandon(refresh->request);
        refresh_free(refresh);
    }
}

/* Leaves in `pending` the changes that the snapshot does not have. */
static void drop_included(struct collection *collection, uint64_t seq)
{
    const struct mark *marks = (const struct mark *)(void *)collection->marks.bytes;
    struct batch *all = collection->pending;
    uint32_t included = 0;

    for (size_t i = 0; i < collection->marks.size / sizeof *marks && marks[i].seq <= seq; i++)
        included = marks[i].end;
    buffer_free(&collection->marks);
    if (all == NULL)
        return;
    collection->pending = NULL;
    struct batch *later = batch_new(all->column_count);
    for (uint32_t row = included; later != NULL && row < all->row_count; row++)
        batch_copy_row(later, all, row);
    batch_release(all);
    collection->pending = later;
    if (later == NULL || later->failed)
        collection_make_stale(collection);
    else if (!list_linked(&collection->changed_link))
        list_append(&collection->notify->changed, &collection->changed_link);
}

static void finish(struct refresh *refresh)
{
    struct collection *collection = refresh->collection;
    struct push *push = refresh->compared ? refresh->push : NULL;
    uint64_t seq = refresh->result.seq;
    int64_t now_ns = clock_steady_ns();

    detach(collection);
    collection->answer = refresh->answer;
    refresh->answer = NULL;
    collection->passthrough = refresh->passthrough;
    refresh->passthrough = (struct passthrough){0};
    refresh->push = push ? NULL : refresh->push;
    collection->rested_ns = now_ns + (now_ns - refresh->started_ns);
    collection->stale = false;
    if (collection->stale_seq > seq)
        collection_make_stale(collection);
    else
        drop_included(collection, seq);
    if (refresh->result.read_clock && !collection->stale)
        refresh_request(collection, MAX(collection->rested_ns, now_ns + CLOCK_PERIOD_NS));
    refresh_free(refresh);
    collection_deliver(collection, push, seq);
}

static void compare(struct task *task)
{
    struct refresh *refresh = CONTAINER_OF(task, struct refresh, comparison);

    refresh->compared = refresh->answer != NULL && refresh->push != NULL &&
                        answer_replace(refresh->answer, refresh->result.rows, refresh->push);
    batch_release(refresh->result.rows);
    refresh->result.rows = NULL;
}

static void comparison_done(struct task *task)
{
    struct refresh *refresh = CONTAINER_OF(task, struct refresh, comparison);

    if (refresh->collection != NULL)
        finish(refresh);
    else
        refresh_free(refresh);
}

static void apply(struct task *task)
{
    struct refresh *refresh = CONTAINER_OF(task, struct refresh, comparison);

    refresh->push = collection_apply(refresh->answer, &refresh->passthrough, refresh->result.rows);
    refresh->result.rows = NULL;
    refresh->compared = true;
}

bool refresh_with_changes(struct collection *collection, struct batch *changes)
{
    struct store *store = collection->notify->store;
    bool trivial = collection->answer == NULL && memchr(changes->weights, -1, changes->row_count) == NULL;
    struct refresh *refresh =
        changes->row_count > MAX_ROWS_APPLIED_ON_LOOP && !trivial ? malloc(sizeof *refresh) : NULL;

    if (refresh == NULL)
        return false;
    *refresh = (struct refresh){
        .collection = collection,
        .started_ns = clock_steady_ns(),
        .result = {.rows = changes, .seq = store_seq(store)},
        .comparison = {.run = apply, .done = comparison_done},
        .answer = collection->answer,
        .passthrough = collection->passthrough,
    };
    collection->answer = NULL;
    collection->passthrough = (struct passthrough){0};
    collection->refresh = refresh;
    collection->subscriber->refreshing++;
    workers_submit(store_options(store)->workers, &refresh->comparison);
    return true;
}

static void take_rows(struct refresh *refresh)
{
    struct collection *collection = refresh->collection;
    const struct plan *plan = collection->plan;

    if (!plan->holds_rows) {
        passthrough_clear(&collection->passthrough);
        collection->needs_reset = true;
        refresh->push = push_of_inserts(refresh->result.rows);
        refresh->result.rows = NULL;
        refresh->compared = true;
        finish(refresh);
        return;
    }
    refresh->answer = collection->answer ? collection->answer : answer_new(&plan->shape);
    collection->answer = NULL;
    refresh->push = push_new(plan->shape.visible, plan->shape.ordered);
    refresh->comparison = (struct task){.run = compare, .done = comparison_done};
    if (refresh->answer != NULL &&
        answer_row_count(refresh->answer) + refresh->result.rows->row_count > MAX_ROWS_COMPARED_ON_LOOP) {
        workers_submit(store_options(collection->notify->store)->workers, &refresh->comparison);
        return;
    }
    compare(&refresh->comparison);
    finish(refresh);
}

static void query_done(void *context, struct result *result, const struct error *error)
{
    struct refresh *refresh = context;
    struct collection *collection = refresh->collection;
    bool needs_rerun = error == NULL && result->read_clock && collection->plan->table != NULL;

    if (error == NULL && !needs_rerun && result->column_count == collection->plan->shape.width) {
        refresh->request = NULL;
        refresh->result = *result;
        *result = (struct result){0};
        take_rows(refresh);
        return;
    }
    detach(collection);
    refresh_free(refresh);
    if (error != NULL) {
        struct error reason = *error;
        reason.position = 0; /* it is a place in the plan's SQL */
        collection_end(collection, &reason);
        return;
    }
    collection->limit = needs_rerun ? PLAN_RERUN_ONLY : collection->limit;
    collection_restart(collection);
}

static bool start(struct collection *collection, struct error *error)
{
    if (collection->plan == NULL && !collection_plan(collection, error))
        return false;
    struct query query = {
        .sql = text_of(collection->plan->snapshot_sql),
        .parameters = collection->parameters,
        .timeout_ms = collection->timeout_ms,
        .snapshot = true,
        .last_column_is_id = collection->plan->table != NULL,
    };
    struct refresh *refresh = calloc(1, sizeof *refresh);
    if (refresh == NULL)
        return error_no_memory(error);
    *refresh = (struct refresh){collection, request_new(collection->notify->store, &query, error),
                                .started_ns = clock_steady_ns()};
    if (refresh->request == NULL) {
        free(refresh);
        return false;
    }
    collection->refresh = refresh;
    collection->subscriber->refreshing++;
    request_start(refresh->request, query_done, refresh);
    return true;
}

void refresh_request(struct collection *collection, int64_t due_ns)
{
    struct subscriber *subscriber = collection->subscriber;
    struct notify *notify = collection->notify;

    collection->due_ns = due_ns;
    notify->refresh_due_ns = MIN(notify->refresh_due_ns, due_ns);
    if (!list_linked(&collection->waiting_link))
        list_append(&subscriber->waiting, &collection->waiting_link);
    if (!list_linked(&subscriber->waiting_link))
        list_append(&notify->waiting, &subscriber->waiting_link);
}

/* Returns how many it started. */
static size_t start_for(struct subscriber *subscriber, int64_t now_ns)
{
    struct notify *notify = subscriber->notify;
    struct error error;
    size_t started = 0;

    LIST_EACH(link, &subscriber->waiting) {
        struct collection *collection = CONTAINER_OF(link, struct collection, waiting_link);
        if (subscriber->refreshing >= MAX_REFRESHES_PER_SUBSCRIBER)
            break; /* the end of one brings us back */
        if (collection->due_ns > now_ns) {
            notify->refresh_due_ns = MIN(notify->refresh_due_ns, collection->due_ns);
            continue;
        }
        list_remove(link);
        if (!subscriber_stall_if_behind(collection) && !start(collection, &error))
            collection_end(collection, &error);
        started++;
    }
    return started;
}

void refresh_start_due(struct notify *notify)
{
    int64_t now_ns = clock_steady_ns();
    struct list served;
    size_t started = 0;

    if (notify->refresh_due_ns > now_ns)
        return;
    notify->refresh_due_ns = INT64_MAX;
    list_init(&served);
    for (struct list *link; started < MAX_STARTS_PER_TURN && (link = list_shift(&notify->waiting)) != NULL;) {
        struct subscriber *subscriber = CONTAINER_OF(link, struct subscriber, waiting_link);
        started += start_for(subscriber, now_ns);
        if (!list_empty(&subscriber->waiting))
            list_append(&served, link);
    }
    if (!list_empty(&notify->waiting))
        notify->refresh_due_ns = 0;
    list_splice(&notify->waiting, &served);
}
