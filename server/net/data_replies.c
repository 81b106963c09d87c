#include "server/net/data_replies.h"

#include "base/bounds.h"

#define MAX_PRODUCER_BYTES 200

static void list_rejections(struct peer *peer, const struct records *records, Weir__Wire__Receipt *receipt)
{
    size_t count = MIN(records->rejection_count, MAX_LISTED_REJECTIONS);
    Weir__Wire__Receipt__Rejection *items = ARENA_NEW(&peer->replies, Weir__Wire__Receipt__Rejection, count);

    receipt->rejected = records->rejection_count + records->unkept_count;
    receipt->rejections = ARENA_NEW(&peer->replies, Weir__Wire__Receipt__Rejection *, count);
    for (size_t i = 0; items != NULL && receipt->rejections != NULL && i < count; i++) {
        items[i] = (Weir__Wire__Receipt__Rejection)WEIR__WIRE__RECEIPT__REJECTION__INIT;
        items[i].line = (uint64_t)records->rejections[i].line;
        items[i].message = peer_string(peer, records->rejections[i].reason);
        receipt->rejections[receipt->n_rejections++] = &items[i];
    }
}

void data_send_receipt(struct peer *peer, uint64_t id, const struct ingest *ingest)
{
    Weir__Wire__Reply reply = WEIR__WIRE__REPLY__INIT;
    Weir__Wire__Receipt receipt = WEIR__WIRE__RECEIPT__INIT;

    connection_wake(peer->connection);
    if (ingest->error.code != ERROR_NONE) {
        peer_send_error(peer, id, &ingest->error);
        return;
    }
    receipt.accepted = ingest->accepted;
    receipt.late = ingest->late;
    receipt.expired = ingest->expired;
    receipt.seq = ingest->seq;
    receipt.duplicate = ingest->duplicate;
    receipt.total_accepted = ingest->mark.accepted;
    receipt.total_rejected = ingest->mark.rejected;
    list_rejections(peer, &ingest->records, &receipt);
    receipt.ignored = ARENA_NEW(&peer->replies, char *, ingest->ignored_count);
    for (; receipt.ignored != NULL && receipt.n_ignored < ingest->ignored_count; receipt.n_ignored++)
        receipt.ignored[receipt.n_ignored] = peer_string(peer, ingest->ignored[receipt.n_ignored]);
    reply.body_case = WEIR__WIRE__REPLY__BODY_RECEIPT;
    reply.receipt = &receipt;
    peer_send(peer, id, &reply);
}

bool data_check_producer(const char *producer, struct error *error)
{
    return strlen(producer) <= MAX_PRODUCER_BYTES ||
           error_set(error, ERROR_LIMIT, "a producer's id is limited to %d bytes", MAX_PRODUCER_BYTES);
}
