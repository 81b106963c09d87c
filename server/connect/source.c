/* The life of a source: opening its receiver, starting rounds, backing off and stopping. */
#include "server/connect/source.h"

#include "base/log.h"
#include "base/pause.h"
#include "server/connect/manager.h"
#include "server/net/timer.h"

#include <stdlib.h>

#define MAX_BACKOFF_MS 30000
#define MAX_COMMIT_BACKOFF_MS 1000

static int64_t backoff_ms(struct source *source, uint32_t failures)
{
    int64_t ms = pause_after(failures, MAX(source->retry_delay_ms, 1), MAX_BACKOFF_MS);

    return ms - pause_jitter(&source->random, ms / 4);
}

void source_wake(struct source *source)
{
    if (!list_linked(&source->advancing.link))
        workers_defer(store_options(source->store)->workers, &source->advancing);
}

void source_note(struct source *source, const struct error *trouble)
{
    bool connected = source->connector->facts.connected;

    connector_report(source->connector, trouble);
    source->connector->facts.connected = connected;
}

void source_connected(struct source *source)
{
    if (source->lost)
        return;
    source->failures = 0;
    connector_report(source->connector, NULL);
}

void source_listening(struct source *source, uint16_t port)
{
    source->connector->facts.port = port;
    source_connected(source);
}

static void reopen_later(struct source *source, const struct error *why, int64_t wait_ms)
{
    int64_t ms = backoff_ms(source, source->failures++ / source->connector->definition->spec.address_count);

    ms = MAX(ms, wait_ms);
    connector_report(source->connector, why);
    source->connector->facts.port = 0;
    source->lost = true;
    source->may_open = !timer_set(source->backoff, ms);
    source_wake(source);
}

void source_lost(struct source *source, const struct error *why, int64_t wait_ms)
{
    struct connector *connector = source->connector;

    if (source->lost)
        return;
    reopen_later(source, why, wait_ms);
    connector->facts.address = (connector->facts.address + 1) % connector->definition->spec.address_count;
}

void source_set_lag(struct source *source, int64_t rows)
{
    source->connector->facts.lag_rows = rows;
}

void source_count(struct source *source, const struct ingest *ingest)
{
    const struct records *records = &ingest->records;
    struct error trouble;

    source->connector->facts.rows += ingest->accepted;
    source->connector->facts.rejected += records->rejection_count + records->unkept_count;
    if (records->rejection_count == 0)
        return;
    error_fill(&trouble, ERROR_INVALID, "%s", records->rejections[records->rejection_count - 1].reason);
    source_note(source, &trouble);
}

static void acknowledge(struct source *source)
{
    uint64_t before = source->stored;

    LIST_EACH(link, &source->round)
        source->stored = MAX(source->stored, source_entry_of(link)->number);
    source_drop_entries(source, &source->round);
    if (source->commit_failures > 0 && source->receiver != NULL && !source->lost)
        connector_report(source->connector, NULL);
    source->commit_failures = 0;
    if (source->receiver != NULL && !source->lost && source->stored > before && source->type->stored != NULL)
        source->type->stored(source->receiver, source->stored);
}

bool source_check_term(const struct source *source, struct error *error)
{
    return !source->connector->deposed || error_set(error, ERROR_UNAVAILABLE, "another node has been the writer");
}

static bool server_stops(const struct source *source)
{
    return manager_is_stopping(source->connector->site->manager);
}

/* A failed commit stops the source too, so messages are given up only with the server, or when it was dropped or
 * deposed. */
static void fail_round(struct source *source, const struct error *failure, bool intact)
{
    bool dropped = (source->stopping && failure->code == ERROR_CONFLICT) || source->connector->deposed;

    source_requeue_round(source);
    if (intact && !dropped && !server_stops(source)) {
        int64_t ms = backoff_ms(source, source->commit_failures++);
        source->commit_due_ns = clock_steady_ns() + MIN(ms, MAX_COMMIT_BACKOFF_MS) * NS_PER_MS;
        connector_report(source->connector, failure);
        return;
    }
    if (intact && !dropped)
        log_warning("rows_lost", source->connector->definition->spec.name,
                    "the source stops with messages that it could not store: %s", failure->message);
    /* What the receiver still hands over would move the position past the rows that are dropped here. */
    if (!source->lost)
        reopen_later(source, failure, 0);
    if (source->receiver != NULL)
        source->type->close(source->receiver);
    source->receiver = NULL;
    source_drop_entries(source, &source->queue);
    source_forget_position(source);
}

void source_end_round(struct source *source, const struct error *failure, bool intact)
{
    if (failure == NULL)
        acknowledge(source);
    else
        fail_round(source, failure, intact);
    source_wake(source);
}

void source_open_receiver(struct source *source)
{
    struct connector *connector = source->connector;
    const struct connector_definition *definition = connector->definition;
    const struct address *address = &source->addresses[connector->facts.address];
    struct error error;
    const struct transport *transport = transport_find(address->scheme, &error);

    source->destination = (struct destination){connector->site, &definition->spec, address, definition->id};
    source->may_open = source->wants_room = source->refusing = source->in_parts = false;
    source->offered = source->stored = 0;
    source->type = transport ? transport->receiver : NULL;
    if (source->type == NULL || (source->receiver = source->type->open(&source->destination, source, &error)) == NULL)
        source_lost(source, &error, 0);
}

void source_clear(struct source *source)
{
    list_remove(&source->advancing.link);
    if (source->backoff != NULL)
        event_free(source->backoff);
    source_forget_position(source);
    batch_release(source->state);
    decoder_free(source->decoder);
    arena_free(&source->arena);
}

static void free_source(struct source *source)
{
    source_clear(source);
    free(source);
}

/* With no receiver, and nothing left to store. */
static void go_on(struct source *source)
{
    struct connector *connector = source->connector;

    source_drop_file(source);
    buffer_free(&source->last_line);
    if (source->stopping) {
        free_source(source);
        connector_stopped(connector);
    } else if (source->may_open && !connector->deposed) {
        source->lost = false;
        if (source->position_known)
            source_open_receiver(source);
        else
            source_load_position(source);
    }
}

static void advance(struct task *task)
{
    struct source *source = CONTAINER_OF(task, struct source, advancing);
    void *receiver = source->receiver;
    bool deposed = source->connector->deposed;

    if (receiver != NULL &&
        (source->lost || deposed || (source->stopping && source->stored >= source->offered_at_stop))) {
        source->receiver = NULL;
        source->type->close(receiver);
    } else if (receiver != NULL && source->wants_room && !source_is_full(source)) {
        source->wants_room = false;
        source->type->resume(receiver);
    }
    if (!list_empty(&source->round) || source->loading != NULL)
        return;
    if (deposed)
        source_drop_entries(source, &source->queue);
    if (list_empty(&source->queue)) {
        if (source->receiver == NULL)
            go_on(source);
    } else if (server_stops(source) || (!store_is_full(source->store) && clock_steady_ns() >= source->commit_due_ns)) {
        if (source_entry_of(source->queue.next)->kind == ENTRY_PART)
            source_start_part(source);
        else
            source_start_round(source);
    }
}

static void backoff_over(evutil_socket_t fd, short events, void *context)
{
    struct source *source = context;

    (void)fd, (void)events;
    source->may_open = true;
    source_wake(source);
}

static void tick(struct connector *connector)
{
    struct source *source = connector->state;
    const struct list *oldest = list_empty(&source->round) ? &source->queue : &source->round;

    connector->facts.lag_ms =
        list_empty(oldest) ? 0 : (clock_steady_ns() - source_entry_of(oldest->next)->taken_ns) / NS_PER_MS;
    if (source->wants_room || !list_empty(&source->queue))
        source_wake(source);
}

static void stop(struct connector *connector)
{
    struct source *source = connector->state;

    source->stopping = true;
    source->offered_at_stop = source->offered;
    source_wake(source);
}

static void *make_totals(struct site *site, struct error *error)
{
    struct source_totals *totals = calloc(1, sizeof *totals);

    (void)site;
    if (totals == NULL)
        error_no_memory(error);
    return totals;
}

static const struct shared_type totals_type = {make_totals, free};

static bool start(struct connector *connector, struct error *error)
{
    const struct connector_definition *definition = connector->definition;
    struct source *source = calloc(1, sizeof *source);

    if (source == NULL)
        return error_no_memory(error);
    source->connector = connector;
    source->store = connector->site->hub->store;
    source->advancing.done = advance;
    source->update = (struct connector_update){definition->spec.name, definition->id, .generation = 0};
    source->random.state = (uint64_t)clock_steady_ns();
    source->may_open = true;
    list_init(&source->queue);
    list_init(&source->round);
    source->backoff = evtimer_new(connector->site->hub->base, backoff_over, source);
    if ((source->backoff == NULL && !error_no_memory(error)) || !source_read_spec(source, &definition->spec, error) ||
        (source->turns = site_shared(connector->site, &decoding_turns, error)) == NULL ||
        (source->totals = site_shared(connector->site, &totals_type, error)) == NULL) {
        free_source(source);
        return false;
    }
    connector->state = source;
    connector->facts.address = connector->facts.port = 0;
    connector->facts.lag_rows = -1;
    source_wake(source);
    return true;
}

const struct connector_role source_role = {
    .options = SOURCE_OPTIONS, .define = source_define, .start = start, .tick = tick, .stop = stop};
