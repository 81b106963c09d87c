#include "client/awaiter.h"

#include "base/clock.h"
#include "client/request.h"
#include "client/result.h"

#include <inttypes.h>

#define DEFAULT_TIMEOUT_MS 30000
#define UNKNOWN_SEQ UINT64_MAX

struct awaiter {
    struct weir_request request;
    struct weir_collection *collection; /* NULL once it shows the commit, or the awaiter has ended */
    struct sequence_node node;
    uint64_t seq;      /* what it waits for, and then what the collection showed */
    bool seeks_latest; /* the server has yet to say which commit that is */
    uint32_t timeout_ms;
    struct watch alarm;
};

static struct awaiter *awaiter_of(const struct member *member)
{
    return CONTAINER_OF(member, struct awaiter, request.member);
}

static struct awaiter *awaiter_at(const struct sequence_node *node)
{
    return node ? CONTAINER_OF(node, struct awaiter, node) : NULL;
}

static int compare_seqs(const struct sequence_node *a, const struct sequence_node *b, const void *context)
{
    (void)context;
    return awaiter_at(a)->seq < awaiter_at(b)->seq ? -1 : awaiter_at(a)->seq > awaiter_at(b)->seq;
}

/* A stale copy does not count: after a crash, the seq of rows that were taken back may go to another commit. */
static bool shows(const struct weir_collection *collection, uint64_t seq)
{
    return !weir_collection_is_stale(collection) && collection->seq >= seq;
}

static void leave(struct member *member)
{
    struct awaiter *awaiter = awaiter_of(member);

    poller_unschedule(&awaiter->alarm);
    if (awaiter->collection != NULL)
        sequence_remove(&awaiter->collection->awaiters, &awaiter->node);
    awaiter->collection = NULL;
}

static void succeed(struct awaiter *awaiter)
{
    Weir__Wire__Result summary = WEIR__WIRE__RESULT__INIT;
    struct error error;

    summary.seq = awaiter->seq;
    if (result_add_piece(awaiter->request.result, &summary, &error))
        client_request_succeed(&awaiter->request);
    else
        member_fail(&awaiter->request.member, &error);
}

/* Progress does not say which Await it answers, so the latest commit is learnt first, from a read. That also puts it
 * after every write that this client has sent. */
static bool ask_for_latest(struct awaiter *awaiter, struct error *error)
{
    static const char text[] = "SELECT 1";
    Weir__Wire__Request request = WEIR__WIRE__REQUEST__INIT;
    Weir__Wire__Sql sql = WEIR__WIRE__SQL__INIT;

    sql.text = (ProtobufCBinaryData){strlen(text), (uint8_t *)text};
    request.body_case = WEIR__WIRE__REQUEST__BODY_SQL;
    request.sql = &sql;
    return awaiter->request.member.id != 0 || member_ask(&awaiter->request.member, &request, error);
}

/* The answer that counts comes to the collection. */
static bool ask(struct awaiter *awaiter, struct error *error)
{
    const struct member *collection = &awaiter->collection->member;
    Weir__Wire__Request request = WEIR__WIRE__REQUEST__INIT;
    Weir__Wire__Await await = WEIR__WIRE__AWAIT__INIT;

    if (awaiter->seeks_latest)
        return ask_for_latest(awaiter, error);
    await.collection = collection->id;
    await.seq = awaiter->seq;
    request.body_case = WEIR__WIRE__REQUEST__BODY_AWAIT;
    request.await = &await;
    return weir_collection_is_stale(awaiter->collection) || link_send(&collection->client->link, &request, error);
}

static bool begin(struct awaiter *awaiter, struct weir_collection *collection, uint64_t seq, struct error *error)
{
    if (shows(collection, seq)) {
        awaiter->seq = collection->seq;
        poller_schedule(&collection->member.client->poller, &awaiter->alarm, clock_steady_ns());
        return true;
    }
    awaiter->seq = seq;
    awaiter->collection = collection;
    sequence_insert_sorted(&collection->awaiters, &awaiter->node, compare_seqs, NULL);
    resumer_hasten(&collection->member.client->reconnect.resumer, &collection->member);
    return ask(awaiter, error);
}

static bool take_latest(struct member *member, const Weir__Wire__Reply *reply, struct error *error)
{
    struct awaiter *awaiter = awaiter_of(member);
    struct weir_collection *collection = awaiter->collection;

    if (reply->body_case != WEIR__WIRE__REPLY__BODY_RESULT)
        return true;
    member_stop_awaiting(member);
    sequence_remove(&collection->awaiters, &awaiter->node);
    awaiter->collection = NULL;
    awaiter->seeks_latest = false;
    return begin(awaiter, collection, reply->result->seq, error);
}

/* It asks again once the collection is current. */
static bool outlast_loss(struct member *member, const struct error *reason)
{
    (void)member, (void)reason;
    return true;
}

static void on_alarm(struct watch *watch, uint32_t events)
{
    struct awaiter *awaiter = CONTAINER_OF(watch, struct awaiter, alarm);
    struct error error;

    (void)events;
    if (awaiter->collection == NULL) {
        succeed(awaiter);
        return;
    }
    error_fill(&error, ERROR_LIMIT, "the collection did not show the commit within the timeout of %" PRIu32 " ms",
               awaiter->timeout_ms);
    if (weir_collection_is_stale(awaiter->collection))
        error_fill_hint(&error, "its copy is stale, and catches up once the server answers");
    member_fail(&awaiter->request.member, &error);
}

void awaiter_complete_due(struct weir_collection *collection)
{
    struct awaiter *first = NULL;

    while ((first = awaiter_at(sequence_at(&collection->awaiters, 0))) != NULL && shows(collection, first->seq)) {
        leave(&first->request.member);
        first->seq = collection->seq;
        succeed(first);
    }
}

void awaiter_ask_all(struct weir_collection *collection)
{
    struct awaiter *next = awaiter_at(sequence_at(&collection->awaiters, 0));
    struct error error;

    for (struct awaiter *awaiter = NULL; (awaiter = next) != NULL;) {
        next = awaiter_at(sequence_next(&awaiter->node));
        if (!shows(collection, awaiter->seq) && !ask(awaiter, &error))
            member_fail_later(&awaiter->request.member, &error);
    }
}

void awaiter_fail_all(struct weir_collection *collection, const struct error *reason)
{
    while (sequence_count(&collection->awaiters) > 0)
        member_fail_later(&awaiter_at(sequence_at(&collection->awaiters, 0))->request.member, reason);
}

struct weir_request *weir_request_await(struct weir_collection *collection, uint64_t seq, uint32_t timeout_ms,
                                        struct weir_error *error)
{
    static const struct member_type type = {.reply = take_latest,
                                            .lost = outlast_loss,
                                            .stop = leave,
                                            .failed = client_request_tell_done,
                                            .destroy = client_request_destroy};
    struct weir_client *client = collection->member.client;
    struct error failure;
    struct weir_request *request = member_check(&collection->member, &failure)
                                       ? client_request_new(client, &type, sizeof(struct awaiter), &failure)
                                       : NULL;

    if (request == NULL)
        return report_null(error, &failure);
    struct awaiter *awaiter = awaiter_of(&request->member);
    request->local = true;
    awaiter->seeks_latest = seq == 0;
    awaiter->timeout_ms = timeout_ms ? timeout_ms : DEFAULT_TIMEOUT_MS;
    awaiter->alarm.ready = on_alarm;
    poller_schedule(&client->poller, &awaiter->alarm, clock_steady_ns() + awaiter->timeout_ms * NS_PER_MS);
    if (begin(awaiter, collection, seq ? seq : UNKNOWN_SEQ, &failure))
        return request;
    weir_request_free(request);
    return report_null(error, &failure);
}

bool weir_collection_await(struct weir_collection *collection, uint64_t seq, uint32_t timeout_ms,
                           struct weir_error *error)
{
    if (seq != 0 && shows(collection, seq))
        return true;
    struct weir_request *request = weir_request_await(collection, seq, timeout_ms, error);
    struct weir_result *result = request ? weir_request_finish(request, error) : NULL;
    bool shown = result != NULL;
    weir_result_free(result);
    return shown;
}
