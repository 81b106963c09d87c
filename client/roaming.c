#include "client/roaming.h"

#include "base/bounds.h"
#include "base/clock.h"
#include "client/client.h"

#define STRANDED_NS NS_PER_SECOND
#define STRANDED_PER_SEARCH 4 /* so that slow searches, as for a paused node, take a small part of the time */

static const struct error stale = {.code = ERROR_UNAVAILABLE, .not_applied = true, .message = "this node is stale"};

bool roaming_applies(const struct weir_client *client)
{
    return client->server.clustered && client->reconnect.backoff.patience_ms > 0;
}

bool roaming_is_leaving(const struct weir_client *client)
{
    const struct roaming *roaming = &client->roaming;

    return roaming->state == ROAMING_DECIDED && roaming->found != NULL && roaming->found != client->endpoint;
}

/* ---- Searching */

static void search(struct roaming *roaming)
{
    if (roaming->state != ROAMING_CALM)
        return;
    roaming->state = ROAMING_SEARCHING;
    backoff_start(&roaming->backoff, &stale);
}

static void decide(struct weir_client *client, const struct endpoint *found)
{
    struct roaming *roaming = &client->roaming;
    int64_t now_ns = clock_steady_ns();

    roaming->state = ROAMING_DECIDED;
    roaming->found = found;
    roaming->stranded_until_ns =
        found ? 0 : now_ns + MAX(STRANDED_NS, STRANDED_PER_SEARCH * (now_ns - roaming->search_began_ns));
    poller_schedule(&client->poller, &roaming->turn, now_ns);
}

static void on_paused(struct watch *watch, uint32_t events)
{
    struct weir_client *client = CONTAINER_OF(watch, struct weir_client, roaming.backoff.pause);
    struct roaming *roaming = &client->roaming;

    (void)events;
    roaming->search_began_ns = clock_steady_ns();
    if (client->endpoints.count == 1) {
        decide(client, client->endpoint);
        return;
    }
    link_reset(&roaming->scout);
    link_dial_round(&roaming->scout, &client->endpoints, client->endpoint, LINK_FRESH_ONLY);
}

static void on_found(struct link *scout, const Weir__Wire__Welcome *welcome)
{
    (void)welcome;
    decide(CONTAINER_OF(scout, struct weir_client, roaming.scout), scout->endpoint);
}

static void on_none_found(struct link *scout)
{
    decide(CONTAINER_OF(scout, struct weir_client, roaming.scout), NULL);
}

/* To move on with a request under way would leave it in doubt, and to send others would let them pass it. */
static void on_turn(struct watch *watch, uint32_t events)
{
    struct weir_client *client = CONTAINER_OF(watch, struct weir_client, roaming.turn);
    struct roaming *roaming = &client->roaming;
    struct outbox *outbox = &client->reconnect.outbox;

    (void)events;
    if (!list_empty(&outbox->sent) && (roaming_is_leaving(client) || !list_empty(&outbox->parcels)))
        return;
    if (roaming_is_leaving(client)) {
        client->link.dismissed = true;
        link_drop(&client->link, &stale);
        return;
    }
    roaming->state = ROAMING_CALM;
    if (roaming->found == NULL && client->collection_count > 0)
        search(roaming);
    if (!link_is_hung_up(&client->link))
        reconnect_send_waiting(client);
}

/* ---- Replies */

static bool tells_of_staleness(const Weir__Wire__Reply *reply)
{
    return (reply->body_case == WEIR__WIRE__REPLY__BODY_PROGRESS && reply->progress->stale) ||
           (reply->body_case == WEIR__WIRE__REPLY__BODY_PUSH && reply->push->stale);
}

static bool is_last(const Weir__Wire__Reply *reply)
{
    return !(reply->body_case == WEIR__WIRE__REPLY__BODY_RESULT && reply->result->more) &&
           !(reply->body_case == WEIR__WIRE__REPLY__BODY_CHUNK && reply->chunk->more);
}

/* With no other address, the wait is as short as that for a connection. */
static bool may_repeat(const struct weir_client *client, const struct parcel *parcel, const struct member *member)
{
    int64_t patience_ms = parcel->timeout_ms ? parcel->timeout_ms : DEFAULT_TIMEOUT_MS;

    if (client->endpoints.count == 1)
        patience_ms = MIN(patience_ms, client->settings.connect_timeout_ms);
    return member != NULL && !member->cancelled && parcel->id > client->reconnect.outbox.answered_id &&
           clock_steady_ns() - parcel->queued_ns < patience_ms * NS_PER_MS;
}

/* Whether a request's first reply is a reason to send it again, which is then *reason. */
static bool is_unwanted(const struct weir_client *client, const Weir__Wire__Reply *reply, struct error *reason)
{
    if (reply->body_case == WEIR__WIRE__REPLY__BODY_ERROR) {
        report_from_wire(reason, reply->error);
        return reason->not_applied;
    }
    *reason = stale;
    return reply->body_case == WEIR__WIRE__REPLY__BODY_RESULT && reply->result->stale &&
           (outbox_has_refused(&client->reconnect.outbox) ||
            (client->endpoints.count > 1 && clock_steady_ns() >= client->roaming.stranded_until_ns));
}

static bool take_answer(struct weir_client *client, struct parcel *parcel, const Weir__Wire__Reply *reply)
{
    struct outbox *outbox = &client->reconnect.outbox;
    struct member *member = hash_find(&client->awaiting, hash_integer(reply->id), NULL, NULL);
    struct error reason;

    if (!parcel->answered) {
        bool unwanted = is_unwanted(client, reply, &reason);
        parcel->answered = true;
        parcel->refused = unwanted && may_repeat(client, parcel, member);
        if (parcel->refused)
            outbox->refusal = reason;
        if (!unwanted) {
            outbox_overtake(outbox, parcel->id);
            backoff_settle(&client->roaming.backoff);
        }
    }
    bool refused = parcel->refused;
    if (!is_last(reply))
        return refused;
    if (refused && member != NULL) {
        outbox_take_back(outbox, parcel, member);
        search(&client->roaming);
    } else {
        outbox_discard(outbox, parcel);
    }
    reconnect_relax(client);
    if (client->roaming.state == ROAMING_DECIDED)
        poller_schedule(&client->poller, &client->roaming.turn, clock_steady_ns());
    return refused;
}

bool roaming_take_reply(struct weir_client *client, const Weir__Wire__Reply *reply)
{
    Weir__Wire__Reply__BodyCase kind = reply->body_case;

    if (!roaming_applies(client))
        return false;
    if (tells_of_staleness(reply) && client->endpoints.count > 1)
        search(&client->roaming);
    if (kind != WEIR__WIRE__REPLY__BODY_RESULT && kind != WEIR__WIRE__REPLY__BODY_CHUNK &&
        kind != WEIR__WIRE__REPLY__BODY_ERROR)
        return false;
    struct parcel *parcel = outbox_find_sent(&client->reconnect.outbox, reply->id);
    return parcel != NULL && take_answer(client, parcel, reply);
}

/* ---- Lifetime */

void roaming_init(struct weir_client *client)
{
    static const struct link_handler scouting = {.welcomed = on_found, .ended = on_none_found};
    struct roaming *roaming = &client->roaming;

    *roaming = (struct roaming){.turn.ready = on_turn};
    backoff_init(&roaming->backoff, &client->poller, on_paused);
    link_init(&roaming->scout, &client->settings, &scouting);
}

void roaming_welcomed(struct weir_client *client, const Weir__Wire__Welcome *welcome)
{
    client->roaming.stranded_until_ns = welcome->stale ? clock_steady_ns() + STRANDED_NS : 0;
}

void roaming_stop(struct weir_client *client)
{
    struct roaming *roaming = &client->roaming;

    roaming->state = ROAMING_CALM;
    backoff_stop(&roaming->backoff);
    poller_unschedule(&roaming->turn);
    link_close(&roaming->scout, &stale);
}

const struct endpoint *roaming_depart(struct weir_client *client)
{
    const struct endpoint *next =
        roaming_is_leaving(client) ? client->roaming.found : endpoint_after(&client->endpoints, client->endpoint);

    roaming_stop(client);
    return client->server.clustered ? next : client->endpoints.items;
}

void roaming_free(struct roaming *roaming)
{
    link_free(&roaming->scout);
}
