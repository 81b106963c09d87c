/* Reads a collection's rows from the store, by its query or through a new circuit, and compares them with what it
 * holds. It rests afterwards for as long as that took. */
#include "notify/channel.h"
#include "notify/chore.h"

#include <stdlib.h>

#define MAX_ROWS_COMPARED_ON_LOOP 5000
#define MAX_ROWS_COPIED_ON_LOOP 10000
#define CLOCK_PERIOD_NS (200 * NS_PER_MS)

static void copy(struct chore *chore)
{
    chore->push = answer_snapshot(chore->holdings.answer);
}

bool refresh_with_snapshot(struct collection *collection)
{
    collection->synced_seq = collection_seq(collection);
    struct chore *chore = answer_row_count(collection->holdings.answer) > MAX_ROWS_COPIED_ON_LOOP
                              ? chore_new(collection, DELIVER_LATER_SNAPSHOT)
                              : NULL;
    if (chore == NULL)
        return false;
    chore->seq = collection->synced_seq;
    chore_work(chore, copy, chore_deliver, true);
    return true;
}

static void compare(struct chore *chore)
{
    if (chore->holdings.answer == NULL)
        chore->holdings.answer = answer_new(&chore->plan->shape, chore->plan->steps != NULL);
    chore->push = holdings_replace(&chore->holdings, chore->rows);
    chore->rows = NULL;
}

static void compared(struct chore *chore, struct collection *collection)
{
    int64_t now_ns = clock_steady_ns();
    bool polls = chore->read_clock && chore->plan->steps == NULL;

    collection->rested_ns = now_ns + (now_ns - chore->started_ns);
    collection->clock_ns = polls ? MAX(collection->rested_ns, now_ns + CLOCK_PERIOD_NS) : 0;
    collection->stale = collection->overdue = false;
    if (collection->stale_seq > chore->seq)
        collection_make_stale(collection);
    else
        intake_drop(&collection->intake, chore->seq);
    chore_deliver(chore, collection);
}

/* Restarts the collection, and returns false, if the result shows that its plan was wrong. */
static bool fits_plan(struct collection *collection, const struct result *result)
{
    const struct plan *plan = collection->plan;

    if (result->read_clock && plan->steps != NULL && !plan->follows_clock)
        collection_fall_back(collection, "a row makes it read the clock");
    else if ((plan->steps == NULL || !plan->holds_rows) && result->column_count != plan->shape.width)
        collection_restart(collection);
    else
        return true;
    return false;
}

static struct error without_position(struct error error)
{
    error.position = 0; /* it is a place in the plan's SQL */
    return error;
}

static void give_up(struct chore *chore, struct error error)
{
    struct collection *collection = chore->collection;
    bool loads = chore->plan->steps != NULL;
    bool too_large = chore->outcome == CIRCUIT_TOO_LARGE;

    chore_abandon(collection);
    if (loads)
        follow_recover(collection, too_large ? CIRCUIT_TOO_LARGE : CIRCUIT_FAILED, &error);
    else
        collection_end(collection, &error);
}

static void query_done(void *context, struct result *result, const struct error *error)
{
    struct chore *chore = context;
    struct collection *collection = chore->collection;

    chore->request = NULL;
    if (collection == NULL) {
        chore_free(chore);
        return;
    }
    if (error != NULL) {
        give_up(chore, without_position(*error));
        return;
    }
    if (!fits_plan(collection, result))
        return;
    chore->seq = result->seq;
    chore->read_clock = result->read_clock;
    chore->rows = chore->loaded ? circuit_take_changes(chore->loaded) : batch_retain(result->rows);
    collection->holdings.circuit = chore->loaded;
    chore->loaded = NULL;
    chore_work(chore, compare, compared,
               chore->rows != NULL && collection->held_rows + chore->rows->row_count > MAX_ROWS_COMPARED_ON_LOOP);
}

static bool load(void *context, struct snapshot *snapshot, struct error *error)
{
    struct chore *chore = context;
    const struct clock *clock = store_options(chore->store)->clock;
    bool on_loop = snapshot_is_on_loop(snapshot);
    struct evaluator *evaluator = on_loop ? store_evaluator(chore->store) : chore->evaluator;
    struct instant now = clock->now(clock);

    if ((chore->loaded = circuit_new(chore->plan->steps, chore->plan->step_count, chore->limits)) == NULL)
        return error_no_memory(error);
    evaluator_begin(evaluator, now, on_loop ? LOOP_RUN_MS : chore->timeout_ms);
    chore->outcome = circuit_load(chore->loaded, snapshot, chore->parameters, evaluator, now, error);
    if (chore->outcome == CIRCUIT_DONE)
        return true;
    circuit_free(chore->loaded);
    chore->loaded = NULL;
    return chore->outcome == CIRCUIT_TOO_LARGE ? error_set(error, ERROR_LIMIT, "too large") : false;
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

static struct request *new_query(const struct collection *collection, const char *sql, struct batch *parameters,
                                 struct error *error)
{
    struct query query = {
        .sql = text_of(sql),
        .parameters = parameters,
        .timeout_ms = collection->key->timeout_ms,
        .snapshot = true,
        .last_column_is_id = !collection->plan->holds_rows,
    };

    return request_new(collection->shared->store, &query, error);
}

static bool start_filter(struct collection *collection, struct batch *parameters, struct error *error)
{
    char *sql = NULL;

    if (!collection_take_filter_sql(collection, &sql, error))
        return false;
    if (sql == NULL) {
        collection_restart(collection);
        return true;
    }
    struct request *request = new_query(collection, sql, parameters, error);
    free(sql);
    if (request == NULL)
        return false;
    if ((collection->snapshot = filter_snapshot_new(request, collection->lane)) == NULL) {
        request_abandon(request);
        return error_no_memory(error);
    }
    request_start(request, filter_query_done, collection);
    return true;
}

static bool start_held(struct collection *collection, struct batch *parameters, struct error *error)
{
    struct chore *chore = chore_new(collection, collection->holdings.answer ? DELIVER_CHANGES : DELIVER_FIRST_SNAPSHOT);
    bool loads = collection->plan->steps != NULL;

    if (chore == NULL || (loads && (chore->evaluator = evaluator_new(false)) == NULL))
        return error_no_memory(error);
    chore->parameters = batch_retain(parameters);
    chore->limits = follow_limits(collection);
    chore->request = loads ? request_new_scan(chore->store, collection->key->timeout_ms, load, chore, error)
                           : new_query(collection, collection->plan->rerun_sql, parameters, error);
    if (chore->request == NULL)
        return false;
    chore_discard(collection, &(struct holdings){.circuit = collection->holdings.circuit});
    collection->holdings.circuit = NULL;
    collection->reruns += collection->active;
    collection->clock_moved = false;
    chore->lane = lane_enter(collection->lane);
    request_start(chore->request, query_done, chore);
    return true;
}

void refresh_start(struct collection *collection)
{
    struct batch *parameters = query_key_parameters(collection->key);
    struct error error;

    collection->synced_seq = collection_seq(collection);
    if ((parameters != NULL || error_no_memory(&error)) && collection_prepare(collection, &error) &&
        (collection->plan->holds_rows ? start_held : start_filter)(collection, parameters, &error))
        collection->active = collection->plan != NULL;
    else
        collection_end(collection, &error);
    batch_release(parameters);
}
