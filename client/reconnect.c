#include "client/reconnect.h"

#include "base/clock.h"
#include "client/client.h"

#define DEFAULT_SILENCE_MS 30000
#define CLUSTER_SILENCE_MS 6000
#define ENDLESS_RETRY_MS (INT64_C(100) * 365 * 24 * 3600 * 1000)
#define STEADY_NS NS_PER_SECOND /* a connection that lasts less does not shorten the pauses again */

static bool is_needed(const struct weir_client *client)
{
    return client->collection_count > 0 || !list_empty(&client->reconnect.outbox.parcels);
}

/* ---- With a connection */

static bool has_other_nodes(const struct weir_client *client)
{
    return roaming_applies(client) && client->endpoints.count > 1;
}

static void mind_silence(struct weir_client *client)
{
    if (has_other_nodes(client) && client->link.state == LINK_OPEN && !list_empty(&client->reconnect.outbox.sent))
        heartbeat_start(&client->reconnect.heartbeat);
}

void reconnect_relax(struct weir_client *client)
{
    if (client->collection_count == 0 && (!has_other_nodes(client) || list_empty(&client->reconnect.outbox.sent)))
        heartbeat_stop(&client->reconnect.heartbeat);
}

bool reconnect_send_kept(struct member *member, const Weir__Wire__Request *request, struct error *error)
{
    bool sent = outbox_send_kept(&member->client->reconnect.outbox, &member->client->link, request, error);

    mind_silence(member->client);
    return sent;
}

void reconnect_send_waiting(struct weir_client *client)
{
    outbox_send(&client->reconnect.outbox, &client->link, roaming_applies(client));
    mind_silence(client);
}

void reconnect_welcomed(struct weir_client *client)
{
    struct reconnect *reconnect = &client->reconnect;
    uint32_t usual_ms = has_other_nodes(client) ? CLUSTER_SILENCE_MS : DEFAULT_SILENCE_MS;

    reconnect->heartbeat.silence_ms = reconnect->silence_ms ? reconnect->silence_ms : usual_ms;
    reconnect->state = RECONNECT_OPEN;
    reconnect->opened_ns = clock_steady_ns();
    reconnect_send_waiting(client);
    resumer_start(&reconnect->resumer);
}

/* ---- Without one */

static void lose(struct member *member, const struct error *reason)
{
    member_stop_awaiting(member);
    if (member->client->reconnect.state == RECONNECT_ENDED || member->type->lost == NULL ||
        !member->type->lost(member, reason))
        member_fail(member, reason);
}

/* Tells the members that were awaiting replies on the link. */
static void tell_loss(struct weir_client *client, const struct error *reason)
{
    struct error unknown = *reason;

    error_fill_context(&unknown, "the request's outcome is unknown");
    error_fill_hint(&unknown, "it is not sent again, so check whether a write was stored before you repeat it");
    LIST_EACH(item, &client->members) {
        struct member *member = CONTAINER_OF(item, struct member, link);
        if (member->id != 0 && member->parcel == NULL)
            lose(member, member->type->lost == NULL ? &unknown : reason);
    }
}

/* Fails all that waits for a connection. What the callbacks ask for starts anew, unless the client has ended. */
static void give_up(struct weir_client *client, struct error reason)
{
    struct reconnect *reconnect = &client->reconnect;

    outbox_expire(&reconnect->outbox, INT64_MAX, &reason, member_fail);
    resumer_fail_all(&reconnect->resumer, &reason);
}

static void on_paused(struct watch *watch, uint32_t events)
{
    struct weir_client *client = CONTAINER_OF(watch, struct weir_client, reconnect.backoff.pause);
    struct reconnect *reconnect = &client->reconnect;

    (void)events;
    if (!is_needed(client) || !backoff_check(&reconnect->backoff, &reconnect->trouble)) {
        reconnect->state = RECONNECT_ASLEEP;
        give_up(client, reconnect->trouble);
        return;
    }
    link_reset(&client->link);
    link_dial_round(&client->link, &client->endpoints, reconnect->first, LINK_PREFER_FRESH);
}

static void take_loss(struct weir_client *client)
{
    struct reconnect *reconnect = &client->reconnect;

    heartbeat_stop(&reconnect->heartbeat);
    resumer_pause(&reconnect->resumer);
    reconnect->first = roaming_depart(client);
    outbox_forget_sent(&reconnect->outbox);
    if (clock_steady_ns() - reconnect->opened_ns >= STEADY_NS)
        backoff_settle(&reconnect->backoff);
    backoff_extend(&reconnect->backoff);
    tell_loss(client, &client->link.error);
}

void reconnect_link_ended(struct weir_client *client)
{
    struct reconnect *reconnect = &client->reconnect;
    bool was_open = reconnect->state == RECONNECT_OPEN;
    bool may_retry =
        client->endpoint != NULL && reconnect->backoff.patience_ms > 0 && client->link.error.code != ERROR_DENIED;
    int64_t hold_ns = client->settings.connect_timeout_ms * NS_PER_MS;

    reconnect->trouble = client->link.error;
    reconnect->state = may_retry ? RECONNECT_DIALING : RECONNECT_ENDED;
    if (was_open)
        take_loss(client);
    else if (may_retry)
        outbox_expire(&reconnect->outbox, clock_steady_ns() - hold_ns, &client->link.error, lose);
    if (reconnect->state == RECONNECT_ENDED)
        give_up(client, reconnect->trouble);
    else if (is_needed(client))
        backoff_start(&reconnect->backoff, &reconnect->trouble);
    else
        reconnect->state = RECONNECT_ASLEEP;
}

bool reconnect_is_ready(const struct weir_client *client)
{
    const struct reconnect *reconnect = &client->reconnect;

    /* A program that only makes blocking calls has not seen the server leave between two of them. */
    return reconnect->state == RECONNECT_OPEN && list_empty(&reconnect->outbox.parcels) &&
           !roaming_is_leaving(client) && (reconnect->backoff.patience_ms == 0 || !link_is_hung_up(&client->link));
}

bool reconnect_hold(struct member *member, const Weir__Wire__Request *request, struct error *error)
{
    struct reconnect *reconnect = &member->client->reconnect;

    if (reconnect->state == RECONNECT_ENDED)
        return reconnect_check(member->client, error);
    if (!outbox_add(&reconnect->outbox, member, request, error))
        return false;
    if (reconnect->state == RECONNECT_ASLEEP) {
        reconnect->state = RECONNECT_DIALING;
        backoff_settle(&reconnect->backoff);
        backoff_start(&reconnect->backoff, &reconnect->trouble);
    }
    return true;
}

bool reconnect_check(const struct weir_client *client, struct error *error)
{
    if (client->reconnect.state == RECONNECT_DIALING || client->reconnect.state == RECONNECT_OPEN)
        return true;
    if (client->reconnect.state == RECONNECT_ASLEEP && client->link.dismissed)
        return true; /* the server is there, and the next request connects again */
    *error = client->reconnect.trouble;
    return false;
}

bool weir_client_is_retrying(const struct weir_client *client, struct weir_error *reason)
{
    if (client->reconnect.state != RECONNECT_DIALING || client->endpoint == NULL)
        return false;
    report_copy(reason, &client->reconnect.trouble);
    return true;
}

/* ---- Lifetime */

void reconnect_init(struct weir_client *client, int64_t retry_ms, uint32_t silence_ms)
{
    struct reconnect *reconnect = &client->reconnect;

    *reconnect = (struct reconnect){.silence_ms = silence_ms};
    list_init(&reconnect->outbox.parcels);
    list_init(&reconnect->outbox.sent);
    resumer_init(&reconnect->resumer, &client->link);
    backoff_init(&reconnect->backoff, &client->poller, on_paused);
    reconnect->backoff.patience_ms = retry_ms == 0 ? ENDLESS_RETRY_MS : MIN(MAX(retry_ms, 0), ENDLESS_RETRY_MS);
    heartbeat_init(&reconnect->heartbeat, &client->link, DEFAULT_SILENCE_MS);
}

void reconnect_stop(struct weir_client *client, const struct error *reason)
{
    struct reconnect *reconnect = &client->reconnect;

    reconnect->state = RECONNECT_ENDED;
    reconnect->trouble = *reason;
    backoff_stop(&reconnect->backoff);
    heartbeat_stop(&reconnect->heartbeat);
    resumer_stop(&reconnect->resumer);
    outbox_free(&reconnect->outbox);
}
