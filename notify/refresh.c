/* Runs a collection's query and compares the rows with what it holds. A collection has one refresh at a time, and rests
 * afterwards for as long as that took. Work on its result that is too much for the loop is a refresh too. */
#include "notify/channel.h"
#include "notify/collection.h"

#include <stdlib.h>

#define MAX_ROWS_COMPARED_ON_LOOP 5000
#define MAX_ROWS_APPLIED_ON_LOOP 2000
#define MAX_ROWS_COPIED_ON_LOOP 10000
#define CLOCK_PERIOD_NS (200 * NS_PER_MS)

/* Which of the pending rows a commit added: those before `end`. */
struct mark {
    uint64_t seq;
    uint32_t end;
};

struct refresh {
    struct collection *collection; /* NULL once abandoned */
    struct request *request;       /* while the query runs */
    struct lane *lane;             /* if it has a query */
    enum delivery delivery;
    int64_t started_ns;
    struct buffer marks;
    struct result result;
    struct task work;
    struct answer *answer;
    struct passthrough passthrough;
    struct push *push;
};

static void refresh_free(struct refresh *refresh)
{
    buffer_free(&refresh->marks);
    result_free(&refresh->result);
    answer_free(refresh->answer);
    passthrough_clear(&refresh->passthrough);
    push_release(refresh->push);
    free(refresh);
}

/* NULL when memory runs out. */
static struct refresh *attach(struct collection *collection, enum delivery delivery)
{
    struct refresh *refresh = malloc(sizeof *refresh);

    if (refresh == NULL)
        return NULL;
    *refresh = (struct refresh){.collection = collection, .delivery = delivery, .started_ns = clock_steady_ns()};
    list_remove(&collection->lane_link);
    return collection->refresh = refresh;
}

static void detach(struct collection *collection)
{
    lane_leave(collection->refresh->lane);
    collection->refresh->collection = NULL;
    collection->refresh = NULL;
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

bool refresh_mark(struct collection *collection)
{
    struct store *store = collection->shared->store;
    struct mark mark = {store_seq(store), collection->pending->row_count};
    struct buffer *marks = &collection->refresh->marks;
    struct mark last = {0};

    if (marks->size > 0)
        memcpy(&last, marks->bytes + marks->size - sizeof last, sizeof last);
    if (marks->size > 0 && last.seq == mark.seq)
        marks->size -= sizeof last;
    buffer_append(marks, &mark, sizeof mark);
    return !marks->failed && batch_bytes(collection->pending) <= store_options(store)->result_bytes;
}

void refresh_forget_marks(struct collection *collection)
{
    if (collection->refresh != NULL)
        buffer_free(&collection->refresh->marks);
}

/* Leaves in `pending` the changes that the snapshot does not have. */
static void drop_included(struct collection *collection, const struct refresh *refresh)
{
    const struct mark *marks = (const struct mark *)(void *)refresh->marks.bytes;
    struct batch *all = collection->pending;
    uint32_t included = 0;

    for (size_t i = 0; i < refresh->marks.size / sizeof *marks && marks[i].seq <= refresh->result.seq; i++)
        included = marks[i].end;
    if (included == 0)
        return;
    struct batch *later = batch_new(all->column_count);
    for (uint32_t row = included; later != NULL && row < all->row_count; row++)
        batch_copy_row(later, all, row);
    batch_release(all);
    collection->pending = later;
    if (later == NULL || later->failed)
        collection_make_stale(collection);
}

static void finish(struct task *task)
{
    struct refresh *refresh = CONTAINER_OF(task, struct refresh, work);
    struct collection *collection = refresh->collection;
    int64_t now_ns = clock_steady_ns();

    if (collection == NULL) {
        refresh_free(refresh);
        return;
    }
    detach(collection);
    collection->answer = refresh->answer;
    collection->passthrough = refresh->passthrough;
    collection->busy_ns += now_ns - refresh->started_ns;
    if (refresh->lane != NULL) {
        collection->rested_ns = now_ns + (now_ns - refresh->started_ns);
        collection->clock_ns = refresh->result.read_clock ? MAX(collection->rested_ns, now_ns + CLOCK_PERIOD_NS) : 0;
        collection->stale = collection->overdue = false;
        if (collection->stale_seq > refresh->result.seq)
            collection_make_stale(collection);
        else
            drop_included(collection, refresh);
    }
    collection_wake(collection);
    collection_deliver(collection, refresh->push, refresh->result.seq, refresh->delivery);
    *refresh = (struct refresh){.marks = refresh->marks, .result = refresh->result};
    refresh_free(refresh);
}

/* Hands the collection's result to `run`, which leaves a push, or NULL when memory runs out. */
static void work(struct refresh *refresh, void (*run)(struct task *task), bool on_worker)
{
    struct collection *collection = refresh->collection;

    refresh->answer = collection->answer;
    refresh->passthrough = collection->passthrough;
    collection->answer = NULL;
    collection->passthrough = (struct passthrough){0};
    refresh->work = (struct task){.run = run, .done = finish};
    if (on_worker) {
        workers_submit(store_options(collection->shared->store)->workers, &refresh->work);
        return;
    }
    run(&refresh->work);
    finish(&refresh->work);
}

static void compare(struct task *task)
{
    struct refresh *refresh = CONTAINER_OF(task, struct refresh, work);
    const struct shape *shape = refresh->answer ? answer_shape(refresh->answer) : NULL;

    refresh->push = shape ? push_new(shape->visible, shape->ordered) : NULL;
    if (refresh->push != NULL && !answer_replace(refresh->answer, refresh->result.rows, refresh->push)) {
        push_release(refresh->push);
        refresh->push = NULL;
    }
    batch_release(refresh->result.rows);
    refresh->result.rows = NULL;
}

static void apply(struct task *task)
{
    struct refresh *refresh = CONTAINER_OF(task, struct refresh, work);

    refresh->push = collection_apply(refresh->answer, &refresh->passthrough, refresh->result.rows);
    refresh->result.rows = NULL;
}

static void copy(struct task *task)
{
    struct refresh *refresh = CONTAINER_OF(task, struct refresh, work);

    refresh->push = answer_snapshot(refresh->answer);
}

bool refresh_with_changes(struct collection *collection, struct batch *changes)
{
    bool large = changes->row_count > MAX_ROWS_APPLIED_ON_LOOP &&
                 (collection->answer != NULL || memchr(changes->weights, -1, changes->row_count) != NULL);
    struct refresh *refresh = large ? attach(collection, DELIVER_CHANGES) : NULL;

    if (refresh == NULL)
        return false;
    refresh->result = (struct result){.rows = changes, .seq = store_seq(collection->shared->store)};
    work(refresh, apply, true);
    return true;
}

bool refresh_with_snapshot(struct collection *collection)
{
    collection->synced_seq = collection_seq(collection);
    struct refresh *refresh = answer_row_count(collection->answer) > MAX_ROWS_COPIED_ON_LOOP
                                  ? attach(collection, DELIVER_LATER_SNAPSHOT)
                                  : NULL;
    if (refresh == NULL)
        return false;
    refresh->result.seq = collection->synced_seq;
    work(refresh, copy, true);
    return true;
}

/* Restarts the collection, and returns false, if the result shows that its plan was wrong. */
static bool fits_plan(struct collection *collection, const struct result *result)
{
    bool needs_rerun = result->read_clock && collection->plan->table != NULL;

    if (!needs_rerun && result->column_count == collection->plan->shape.width)
        return true;
    collection->limit = needs_rerun ? PLAN_RERUN_ONLY : collection->limit;
    collection_restart(collection);
    return false;
}

static struct error without_position(struct error error)
{
    error.position = 0; /* it is a place in the plan's SQL */
    return error;
}

static void query_done(void *context, struct result *result, const struct error *error)
{
    struct refresh *refresh = context;
    struct collection *collection = refresh->collection;

    if (error != NULL) {
        struct error reason = without_position(*error);
        collection_end(collection, &reason);
        return;
    }
    if (!fits_plan(collection, result))
        return;
    refresh->request = NULL;
    refresh->result = *result;
    *result = (struct result){0};
    if (collection->answer == NULL)
        collection->answer = answer_new(&collection->plan->shape);
    work(refresh, compare, collection->held_rows + refresh->result.rows->row_count > MAX_ROWS_COMPARED_ON_LOOP);
}

static void filter_query_done(void *context, struct result *result, const struct error *error)
{
    struct collection *collection = context;
    struct filter_snapshot *snapshot = collection->snapshot;

    collection->busy_ns += clock_steady_ns() - snapshot->started_ns;
    if (error != NULL) {
        struct error reason = without_position(*error);
        filter_snapshot_free(snapshot);
        collection->snapshot = NULL;
        collection->wants_snapshot = false;
        channel_refuse(collection, &reason);
    } else if (fits_plan(collection, result)) {
        filter_snapshot_take_rows(snapshot, result);
        collection->needed_seq = MAX(collection->needed_seq, result->seq);
        collection_wake(collection);
    }
}

static struct request *new_request(const struct collection *collection, struct error *error)
{
    struct query query = {
        .sql = text_of(collection->plan->snapshot_sql),
        .parameters = query_key_parameters(collection->key),
        .timeout_ms = collection->key->timeout_ms,
        .snapshot = true,
        .last_column_is_id = collection->plan->table != NULL,
    };
    struct request *request = query.parameters != NULL || error_no_memory(error)
                                  ? request_new(collection->shared->store, &query, error)
                                  : NULL;

    batch_release(query.parameters);
    return request;
}

static bool start(struct collection *collection, struct request *request)
{
    collection->synced_seq = collection_seq(collection);
    if (!collection->plan->holds_rows) {
        if ((collection->snapshot = filter_snapshot_new(request, collection->lane)) == NULL)
            return false;
        request_start(request, filter_query_done, collection);
    } else {
        struct refresh *refresh = attach(collection, collection->active ? DELIVER_CHANGES : DELIVER_FIRST_SNAPSHOT);
        if (refresh == NULL)
            return false;
        collection->reruns += collection->active;
        refresh->request = request;
        refresh->lane = lane_enter(collection->lane);
        request_start(request, query_done, refresh);
    }
    return collection->active = true;
}

void refresh_start(struct collection *collection)
{
    struct error error;
    struct request *request = collection_prepare(collection, &error) ? new_request(collection, &error) : NULL;

    if (request != NULL && start(collection, request))
        return;
    if (request != NULL) {
        request_abandon(request);
        error_no_memory(&error);
    }
    collection_end(collection, &error);
}
