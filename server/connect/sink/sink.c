#include "server/connect/sink/sink.h"

#include "base/clock.h"
#include "base/pause.h"
#include "server/net/timer.h"
#include "store/letters.h"

#include <stdlib.h>

#define SCAN_TIMEOUT_MS INT64_C(600000)
#define MAX_PAUSE_S 30   /* after a failure of its own */
#define STOPPING_MS 2000 /* for the answer to a shipment that is in flight, which spares sending it again */

static void free_sink(struct sink *sink)
{
    dispatch_free(sink->dispatch);
    sink_forget(sink);
    if (sink->timer != NULL)
        event_free(sink->timer);
    batch_release(sink->state);
    arena_free(&sink->arena);
    free(sink);
}

static void finish(struct sink *sink)
{
    struct connector *connector = sink->connector;

    free_sink(sink);
    connector->facts.lag_rows = connector->facts.lag_ms = -1;
    connector_stopped(connector);
}

static void begin(struct sink *sink, int activity, sink_step_fn *then)
{
    sink->activity = activity;
    sink->then = then;
}

void sink_fail(struct sink *sink, const struct error *error)
{
    if (!sink->stopping && error->code != ERROR_CONFLICT) /* after a conflict it is about to be stopped */
        connector_report(sink->connector, error);
    sink_forget(sink);
    begin(sink, SINK_WAKEFUL, sink_load);
    int64_t pause_s = pause_after(sink->failures++, 2, MAX_PAUSE_S + 1) - 1; /* 1, 3, 7 and so on */
    timer_set(sink->timer, sink->stopping ? 0 : pause_s * 1000);
}

static void conclude(struct sink *sink, const struct error *error)
{
    if (sink->stopping)
        finish(sink);
    else if (error != NULL && error->code != ERROR_NONE)
        sink_fail(sink, error);
    else
        sink->then(sink);
}

static void timer_fired(evutil_socket_t fd, short events, void *context)
{
    (void)fd, (void)events;
    conclude(context, NULL);
}

void sink_sleep(struct sink *sink, sink_step_fn *then)
{
    begin(sink, SINK_ASLEEP, then);
}

void sink_wake(struct sink *sink)
{
    if (sink->activity != SINK_ASLEEP)
        return;
    sink->activity = SINK_WAKEFUL;
    timer_set(sink->timer, 0);
}

static void request_done(void *context, struct result *result, const struct error *error)
{
    struct sink *sink = context;

    (void)result;
    sink->scan = NULL;
    conclude(sink, error);
}

static void start_request(struct sink *sink, struct request *request, sink_step_fn *then)
{
    begin(sink, SINK_BUSY, then);
    if (request != NULL)
        request_start(request, request_done, sink);
    else
        sink_fail(sink, &sink->error);
}

void sink_scan(struct sink *sink, snapshot_scan_fn *scan, sink_step_fn *then)
{
    sink->scan = request_new_file_scan(sink->store, SCAN_TIMEOUT_MS, scan, sink, &sink->error);
    if (sink->scan != NULL)
        request_put_in_background(sink->scan);
    start_request(sink, sink->scan, then);
}

void sink_execute(struct sink *sink, const struct query *query, sink_step_fn *then)
{
    start_request(sink, request_new(sink->store, query, &sink->error), then);
}

static void run_work(struct task *task)
{
    struct sink *sink = CONTAINER_OF(task, struct sink, task);

    if (sink->work(sink, &sink->error))
        sink->error.code = ERROR_NONE;
}

static void work_done(struct task *task)
{
    struct sink *sink = CONTAINER_OF(task, struct sink, task);

    turn_end(sink->turns, &sink->turn);
    conclude(sink, &sink->error);
}

static void turn_begun(struct turn *turn)
{
    struct sink *sink = CONTAINER_OF(turn, struct sink, turn);

    workers_submit(store_options(sink->store)->workers, &sink->task);
}

void sink_work(struct sink *sink, sink_work_fn *work, sink_step_fn *then)
{
    begin(sink, SINK_BUSY, then);
    sink->work = work;
    sink->task = (struct task){.run = run_work, .done = work_done};
    turn_ask(sink->turns, &sink->turn, turn_begun);
}

static void committed(struct ingest *ingest)
{
    struct sink *sink = ingest->context;

    sink->error = ingest->error;
    ingest_free(ingest);
    batch_shrink(sink->state, 0);
    conclude(sink, &sink->error);
}

static bool is_fed_by_letters(const struct sink *sink)
{
    const struct description *description = &sink->progress.changes.description;
    const struct catalog *catalog = store_catalog(sink->store);

    for (size_t i = 0; i < description->table_count; i++) {
        if (letters_reach(catalog, description->tables[i]->name))
            return true;
    }
    return sink->options.query == NULL && letters_reach(catalog, sink->connector->definition->spec.stream);
}

void sink_commit(struct sink *sink, bool delivered, sink_step_fn *then)
{
    const struct connector_definition *definition = sink->connector->definition;
    struct records *letters = &sink->progress.letters;
    struct ingest *ingest = sink->state->failed || letters->arena.failed ? NULL : ingest_new(sink->store);

    if (ingest == NULL) {
        (void)error_no_memory(&sink->error);
        sink_fail(sink, &sink->error);
        return;
    }
    begin(sink, SINK_BUSY, then);
    sink->update = (struct connector_update){definition->spec.name, definition->id,
                                             delivered ? 0 : definition->generation, sink->state};
    ingest->update = &sink->update;
    ingest->only_counts_letters = letters->rejection_count > 0 && is_fed_by_letters(sink);
    ingest->records = *letters;
    *letters = (struct records){0};
    ingest->done = committed;
    ingest->context = sink;
    ingest_start(ingest);
}

static void shipped(struct consignment *consignment)
{
    struct sink *sink = consignment->context;

    evtimer_del(sink->timer);
    sink->failures = 0;
    if (sink->stopping && consignment->error.code != ERROR_NONE)
        finish(sink);
    else
        sink->then(sink);
}

void sink_ship(struct sink *sink, sink_step_fn *then)
{
    struct consignment *consignment = &sink->progress.package.consignment;

    begin(sink, SINK_SHIPPING, then);
    consignment->done = shipped;
    consignment->context = sink;
    dispatch_send(sink->dispatch, consignment);
}

static bool start(struct connector *connector, struct error *error)
{
    struct sink *sink = calloc(1, sizeof *sink);

    if (sink == NULL)
        return error_no_memory(error);
    sink->connector = connector;
    sink->store = connector->site->hub->store;
    sink->timer = evtimer_new(connector->site->hub->base, timer_fired, sink);
    sink->state = batch_new(2);
    if (((sink->timer != NULL && sink->state != NULL) || error_no_memory(error)) &&
        sink_options_read(&sink->options, &connector->definition->spec, store_catalog(sink->store), &sink->arena,
                          error) &&
        (sink->turns = site_shared(connector->site, &encoding_turns, error)) != NULL &&
        (sink->dispatch = dispatch_new(connector, error)) != NULL) {
        connector->state = sink;
        sink_sleep(sink, sink_load);
        sink_wake(sink);
        return true;
    }
    free_sink(sink);
    return false;
}

static void tick(struct connector *connector)
{
    const struct sink *sink = connector->state;

    connector->facts.lag_ms = sink->waiting_since_ns > 0 ? (clock_steady_ns() - sink->waiting_since_ns) / NS_PER_MS : 0;
    if (sink->activity == SINK_ASLEEP)
        connector->facts.lag_rows = 0;
    else if (sink->activity == SINK_SHIPPING)
        connector->facts.lag_rows = sink_count_waiting(sink);
}

static void stop(struct connector *connector)
{
    struct sink *sink = connector->state;

    sink->stopping = true;
    if (sink->activity == SINK_SHIPPING && !connector->deposed && dispatch_wind_down(sink->dispatch))
        timer_set(sink->timer, STOPPING_MS);
    else if (sink->activity != SINK_BUSY)
        finish(sink);
    else if (sink->scan != NULL)
        request_cancel(sink->scan);
}

const struct connector_role sink_role = {
    .options = SINK_OPTIONS, .define = sink_define, .start = start, .tick = tick, .stop = stop};
