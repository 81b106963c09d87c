#include "server/connect/dispatch.h"

#include "base/clock.h"
#include "base/pause.h"
#include "server/connect/dispatch_policy.h"
#include "server/connect/way.h"
#include "server/net/timer.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define MAX_PAUSE_MS 30000 /* unless retry_delay itself is longer */
#define MAX_ASKED_PAUSE_MS INT64_C(3600000)

struct dispatch {
    struct connector *connector;
    struct dispatch_policy policy;
    struct arena arena;
    struct way ways[MAX_CONNECTOR_ADDRESSES];
    uint32_t way_count, current;
    int64_t left_first_ms; /* when the first address last failed */
    struct random jitter;
    struct event *timer; /* for the next attempt, or for the end of the one that is in flight */

    struct consignment *consignment;
    struct shipment shipment;
    bool in_flight;
    uint32_t tried; /* addresses of this round */
};

static int64_t now_ms(void)
{
    return clock_steady_ns() / NS_PER_MS;
}

/* Opens now the senders that may listen, so that their peers can come before any rows do. */
static bool open_ports(struct dispatch *dispatch, struct error *error)
{
    dispatch->connector->facts.port = 0;
    for (struct way *way = dispatch->ways; way < dispatch->ways + dispatch->way_count; way++) {
        if (way->type->port == NULL)
            continue;
        if ((way->sender = way->type->open(&way->destination, error)) == NULL)
            return false;
        if (way == dispatch->ways)
            dispatch->connector->facts.port = way->type->port(way->sender);
    }
    return true;
}

static bool is_exhausted(const struct dispatch *dispatch)
{
    if (dispatch->tried < dispatch->way_count)
        return false;
    if (dispatch->consignment->once)
        return true;
    return dispatch->policy.retries >= 0 ? dispatch->consignment->tries.rounds >= dispatch->policy.retries
                                         : now_ms() - dispatch->consignment->tries.started_ms >= PATIENCE_MS;
}

static int64_t time_until_any_opens_ms(const struct dispatch *dispatch)
{
    int64_t soonest_ms = INT64_MAX;

    for (uint32_t i = 0; i < dispatch->way_count; i++)
        soonest_ms = MIN(soonest_ms, dispatch->ways[i].closed_until_ms);
    soonest_ms -= now_ms();
    return MAX(soonest_ms, 0);
}

static void start_round(struct dispatch *dispatch, int64_t pause_ms)
{
    int64_t asked_ms = time_until_any_opens_ms(dispatch);

    dispatch->tried = 0;
    timer_set(dispatch->timer, MAX(pause_ms, asked_ms));
}

static void pass_over(struct dispatch *dispatch)
{
    if (dispatch->current == 0)
        dispatch->left_first_ms = now_ms();
    dispatch->current = (dispatch->current + 1) % dispatch->way_count;
    dispatch->tried++;
}

static void fail_attempt(struct dispatch *dispatch, const struct error *why)
{
    dispatch->consignment->error = *why;
    connector_report(dispatch->connector, why);
    pass_over(dispatch);
    timer_set(dispatch->timer, 0);
}

static void end_round(struct dispatch *dispatch)
{
    struct consignment *consignment = dispatch->consignment;
    struct tries *tries = &consignment->tries;
    int64_t pause_ms = pause_after((uint64_t)tries->rounds, dispatch->policy.retry_delay_ms, MAX_PAUSE_MS);

    if (is_exhausted(dispatch)) {
        consignment->done(consignment);
        return;
    }
    tries->rounds++;
    pause_ms += pause_jitter(&dispatch->jitter, pause_ms / 4);
    tries->due_ms = now_ms() + pause_ms;
    start_round(dispatch, pause_ms);
    if (consignment->rests != NULL)
        consignment->rests(consignment);
}

static void shipped(struct shipment *shipment)
{
    struct dispatch *dispatch = shipment->context;
    struct consignment *consignment = dispatch->consignment;
    bool failed = shipment->error.code != ERROR_NONE;

    dispatch->in_flight = false;
    evtimer_del(dispatch->timer);
    if (shipment->wait_ms > 0)
        dispatch->ways[dispatch->current].closed_until_ms = now_ms() + MIN(shipment->wait_ms, MAX_ASKED_PAUSE_MS);
    if (failed && !shipment->refused) {
        fail_attempt(dispatch, &shipment->error);
        return;
    }
    connector_report(dispatch->connector, failed ? &shipment->error : NULL);
    consignment->error = shipment->error;
    consignment->refused = failed;
    consignment->framing = dispatch->ways[dispatch->current].type->framing;
    consignment->reply = shipment->reply;
    consignment->done(consignment);
}

static void attempt(struct dispatch *dispatch, struct way *way)
{
    const struct consignment *consignment = dispatch->consignment;
    const struct cargo *cargo = &consignment->cargo[way->type->framing];
    uint64_t preamble_hash = cargo->preamble.size > 0 ? hash_text(cargo->preamble) : 0;
    struct error error;

    if (preamble_hash != way->preamble_hash && way->type->abandon == NULL)
        way_close(way);
    way->preamble_hash = preamble_hash;
    dispatch->connector->facts.address = dispatch->current;
    dispatch->shipment = (struct shipment){.messages = cargo->messages,
                                           .message_count = cargo->message_count,
                                           .content_type = cargo->content_type,
                                           .preamble = cargo->preamble,
                                           .idempotency_key = consignment->idempotency_key,
                                           .wants_reply = consignment->wants_reply,
                                           .done = shipped,
                                           .context = dispatch};
    if (way->sender == NULL)
        way->sender = way->type->open(&way->destination, &error);
    dispatch->in_flight = way->sender != NULL && way->type->send(way->sender, &dispatch->shipment, &error);
    if (dispatch->in_flight) {
        timer_set(dispatch->timer, dispatch->policy.timeout_ms);
        return;
    }
    way_give_up(way);
    fail_attempt(dispatch, &error);
}

static void time_out(struct dispatch *dispatch)
{
    struct error error;

    dispatch->in_flight = false;
    way_give_up(&dispatch->ways[dispatch->current]);
    error_fill(&error, ERROR_UNAVAILABLE, "no answer within the timeout of %" PRId64 " ms",
               dispatch->policy.timeout_ms);
    fail_attempt(dispatch, &error);
}

static void timer_fired(evutil_socket_t fd, short events, void *context)
{
    struct dispatch *dispatch = context;
    int64_t time_ms = now_ms();

    (void)fd;
    (void)events;
    if (dispatch->in_flight) {
        time_out(dispatch);
        return;
    }
    if (dispatch->tried == 0) {
        /* The loop's clock is coarser than ours, so its timers may go off a little early. */
        if (time_until_any_opens_ms(dispatch) > 0) {
            start_round(dispatch, 1);
            return;
        }
        time_ms = now_ms();
        if (time_ms - dispatch->left_first_ms >= dispatch->policy.fail_back_ms)
            dispatch->current = 0;
    }
    while (dispatch->tried < dispatch->way_count && dispatch->ways[dispatch->current].closed_until_ms > time_ms)
        pass_over(dispatch);
    if (dispatch->tried < dispatch->way_count)
        attempt(dispatch, &dispatch->ways[dispatch->current]);
    else
        end_round(dispatch);
}

struct dispatch *dispatch_new(struct connector *connector, struct error *error)
{
    const struct connector_definition *definition = connector->definition;
    struct dispatch *dispatch = calloc(1, sizeof *dispatch);

    if (dispatch == NULL) {
        (void)error_no_memory(error);
        return NULL;
    }
    dispatch->connector = connector;
    dispatch->way_count = definition->spec.address_count;
    dispatch->jitter.state = (uint64_t)clock_steady_ns();
    dispatch->timer = evtimer_new(connector->site->hub->base, timer_fired, dispatch);
    bool made = (dispatch->timer != NULL || error_no_memory(error)) &&
                dispatch_read_policy(&definition->spec, &dispatch->policy, error);
    for (uint32_t i = 0; i < dispatch->way_count && made; i++)
        made = way_find(connector->site, definition, i, &dispatch->arena, &dispatch->ways[i], error) != NULL;
    if (made && open_ports(dispatch, error))
        return dispatch;
    dispatch_free(dispatch);
    return NULL;
}

bool dispatch_needs(const struct dispatch *dispatch, enum framing framing)
{
    for (uint32_t i = 0; i < dispatch->way_count; i++) {
        if (dispatch->ways[i].type->framing == framing)
            return true;
    }
    return false;
}

void dispatch_resume(struct dispatch *dispatch, struct consignment *consignment, struct tries tries)
{
    int64_t time_ms = now_ms();

    consignment->error.code = ERROR_NONE;
    consignment->refused = false;
    consignment->reply = (struct text){0};
    consignment->tries = tries.rounds > 0 ? tries : (struct tries){.started_ms = time_ms};
    dispatch->consignment = consignment;
    start_round(dispatch, MAX(consignment->tries.due_ms - time_ms, 0));
}

void dispatch_send(struct dispatch *dispatch, struct consignment *consignment)
{
    dispatch_resume(dispatch, consignment, (struct tries){0});
}

bool dispatch_set_aside(struct dispatch *dispatch)
{
    if (dispatch->in_flight || dispatch->tried > 0 || dispatch->consignment->tries.rounds == 0)
        return false;
    evtimer_del(dispatch->timer);
    return true;
}

void dispatch_reject_reply(struct dispatch *dispatch, const struct error *why)
{
    dispatch->consignment->reply = (struct text){0};
    way_give_up(&dispatch->ways[dispatch->current]);
    fail_attempt(dispatch, why);
}

bool dispatch_wind_down(struct dispatch *dispatch)
{
    if (!dispatch->in_flight) {
        evtimer_del(dispatch->timer);
        return false;
    }
    dispatch->consignment->once = true;
    dispatch->tried = dispatch->way_count;
    return true;
}

void dispatch_free(struct dispatch *dispatch)
{
    if (dispatch == NULL)
        return;
    for (uint32_t i = 0; i < dispatch->way_count; i++)
        way_close(&dispatch->ways[i]);
    if (dispatch->timer != NULL)
        event_free(dispatch->timer);
    arena_free(&dispatch->arena);
    free(dispatch);
}

void dispatch_make_key(struct consignment *consignment, struct text place)
{
    const struct cargo *cargo = consignment->cargo;
    uint64_t contents = 0;

    while (cargo->message_count == 0 && cargo < &consignment->cargo[FRAMING_COUNT - 1])
        cargo++;
    for (size_t i = 0; i < cargo->message_count; i++)
        contents = hash_integer(contents) ^ hash_text(cargo->messages[i].body);
    snprintf(consignment->idempotency_key, IDEMPOTENCY_KEY_BYTES, "%016" PRIx64 "%016" PRIx64, hash_text(place),
             contents);
}
