#include "store/forward_host.h"

#include "base/bounds.h"
#include "store/forward_codec.h"
#include "store/internal.h"

#include <stdlib.h>

#define PIECE_BYTES (256 * KIB)
/* One follower's share of the bound behind store_is_full. It may always have one ingest running, so none starves. */
#define MAX_RUNNING_BYTES (4 * MIB)
#define MAX_HELD_BYTES (4 * MAX_FORWARDED_BYTES)
#define MAX_HELD_WRITES (4 * (size_t)MAX_FORWARDED_WRITES)

struct forward_host {
    struct store *store;
    struct once_renders renders;
    void (*wake)(void *context); /* NULL once closed */
    void *context;
    struct list queued, running, answers; /* of guest_write; only ingests queue */
    size_t held_count, held_bytes, running_bytes;
    size_t last_bytes; /* of the latest write, which may be larger than any bound */
    bool retired, ended;
};

struct guest_write {
    struct list link;
    struct forward_host *host;
    uint64_t id, settled_seq;
    size_t bytes;
    struct request *request; /* while it runs */
    struct ingest *ingest;
    struct result result;
    struct error error;
};

static struct guest_write *guest_write_of(struct list *link)
{
    return CONTAINER_OF(link, struct guest_write, link);
}

static void drop(struct guest_write *write)
{
    write->host->held_count--;
    write->host->held_bytes -= write->bytes;
    list_remove(&write->link);
    ingest_free(write->ingest);
    result_free(&write->result);
    free(write);
}

static void drop_all(struct list *writes)
{
    for (struct list *link; (link = list_shift(writes)) != NULL;)
        drop(guest_write_of(link));
}

void forward_host_retire(struct forward_host *host)
{
    host->retired = true;
    drop_all(&host->queued);
}

static bool takes_writes(struct forward_host *host)
{
    if (!forward_may_run_here(host->store))
        forward_host_retire(host);
    return !host->retired;
}

/* ---- Running */

static void ingest_done(struct ingest *ingest);

static void start_ingests(struct forward_host *host)
{
    while (!list_empty(&host->queued) && takes_writes(host) &&
           (host->running_bytes == 0 || (host->running_bytes < MAX_RUNNING_BYTES && !store_is_full(host->store)))) {
        struct guest_write *write = guest_write_of(list_shift(&host->queued));
        list_append(&host->running, &write->link);
        host->running_bytes += write->bytes;
        write->ingest->done = ingest_done;
        write->ingest->context = write;
        ingest_start_here(write->ingest);
    }
}

/* May free the host. */
static void answer(struct guest_write *write, const struct error *error)
{
    struct forward_host *host = write->host;

    if (host->wake == NULL) {
        drop(write);
        if (list_empty(&host->running))
            free(host);
        return;
    }
    if (error != NULL)
        write->error = *error;
    if (error_is_in_doubt(&write->error) || (write->error.code == ERROR_UNAVAILABLE && !takes_writes(host)))
        forward_host_retire(host);
    write->settled_seq = store_durable_seq(host->store);
    list_remove(&write->link);
    list_append(&host->answers, &write->link);
    host->wake(host->context);
}

static void ingest_done(struct ingest *ingest)
{
    struct guest_write *write = ingest->context;

    write->host->running_bytes -= write->bytes;
    answer(write, &ingest->error);
}

static void request_done(void *context, struct result *result, const struct error *error)
{
    struct guest_write *write = context;

    write->request = NULL;
    write->result = *result;
    *result = (struct result){0};
    answer(write, error);
}

static void change_done(void *context, struct accounts *after, const struct error *error)
{
    struct guest_write *write = context;
    const struct replica *replica = &write->host->store->replica;

    if (after != NULL && replica->take_accounts != NULL)
        replica->take_accounts(replica->accounts_context, after);
    else
        accounts_free(after);
    answer(write, error);
}

static bool start(struct guest_write *write, const Weir__Nodes__Write *given, struct error *error)
{
    struct forward_host *host = write->host;
    struct account_change change;

    switch (given->kind_case) {
    case WEIR__NODES__WRITE__KIND_SQL:
        if ((write->request = forward_decode_sql(host->store, given, host->renders.request, error)) == NULL)
            return false;
        request_start_here(write->request, request_done, write);
        return true;
    case WEIR__NODES__WRITE__KIND_INGEST:
        if ((write->ingest = forward_decode_ingest(host->store, given, host->renders.ingest, error)) == NULL)
            return false;
        list_remove(&write->link);
        list_append(&host->queued, &write->link);
        start_ingests(host);
        return true;
    case WEIR__NODES__WRITE__KIND_ACCOUNT_CHANGE:
        return forward_decode_change(given->account_change, &change, error) &&
               account_change_start_here(host->store, &change, change_done, write, error);
    default:
        return error_set(error, ERROR_INVALID, "the writer's version of Weir does not know this kind of write");
    }
}

static bool take_write(struct forward_host *host, const Weir__Nodes__Write *given, struct error *error)
{
    if (!takes_writes(host)) {
        host->wake(host->context);
        return true;
    }
    struct guest_write *write = malloc(sizeof *write);
    struct error refusal;
    if (write == NULL)
        return error_no_memory(error);
    *write =
        (struct guest_write){.host = host, .id = given->id, .bytes = protobuf_c_message_get_packed_size(&given->base)};
    host->held_count++;
    host->last_bytes = write->bytes;
    host->held_bytes += write->bytes;
    list_append(&host->running, &write->link);
    if (start(write, given, &refusal))
        return true;
    if (refusal.code == ERROR_UNAVAILABLE) { /* for want of memory. Those behind it must not overtake it */
        drop(write);
        forward_host_retire(host);
        host->wake(host->context);
    } else {
        answer(write, &refusal);
    }
    return true;
}

bool forward_host_take(struct forward_host *host, const Weir__Nodes__Message *message, struct error *error)
{
    if (message->body_case == WEIR__NODES__MESSAGE__BODY_WRITE)
        return take_write(host, message->write, error);
    if (message->body_case != WEIR__NODES__MESSAGE__BODY_CANCEL)
        return error_set(error, ERROR_INVALID, "a node sent a message that has no place among writes");
    LIST_EACH(link, &host->running) {
        struct guest_write *write = guest_write_of(link);
        if (write->id == message->cancel->id && write->request != NULL)
            (message->cancel->abandoned ? request_hurry : request_cancel)(write->request);
    }
    return true;
}

bool forward_host_is_full(const struct forward_host *host)
{
    return host->held_count >= MAX_HELD_WRITES || host->held_bytes >= MAX_HELD_BYTES + host->last_bytes;
}

/* ---- Answering */

/* A large result goes a piece at a time, in turn with the other answers. */
static bool append_answer(struct guest_write *write, struct buffer *out, struct error *error)
{
    struct forward_host *host = write->host;
    bool failed = write->error.code != ERROR_NONE;
    struct result_piece piece = {0};

    if (!failed && write->result.reply.size == 0 && !result_next(&write->result, PIECE_BYTES, &piece, error))
        return false;
    if (piece.count > 0 && !forward_encode_piece(write->id, &piece, out, error))
        return false;
    if (piece.count > 0) {
        list_remove(&write->link);
        list_append(&host->answers, &write->link);
        return true;
    }
    bool deposed = failed && !takes_writes(host) && write->error.code == ERROR_UNAVAILABLE;
    struct forward_answer outcome = {write->id, write->settled_seq, failed ? &write->error : NULL,
                                     deposed,   &write->result,     write->ingest};
    bool ok = forward_encode_outcome(&outcome, out, error);
    drop(write);
    return ok;
}

bool forward_host_next(struct forward_host *host, struct buffer *out)
{
    Weir__Nodes__Message farewell = WEIR__NODES__MESSAGE__INIT;
    struct error error;

    start_ingests(host);
    if (!list_empty(&host->answers)) {
        out->failed |= !append_answer(guest_write_of(host->answers.next), out, &error);
        return !out->failed;
    }
    if (!host->retired || host->ended || !list_empty(&host->running))
        return false;
    farewell.body_case = WEIR__NODES__MESSAGE__BODY_FAREWELL;
    farewell.farewell = true;
    host->ended = true;
    return node_frame_append(out, &farewell, &error);
}

bool forward_host_has_ended(const struct forward_host *host)
{
    return host->ended;
}

struct forward_host *forward_host_new(struct store *store, struct once_renders renders, void (*wake)(void *context),
                                      void *context)
{
    struct forward_host *host = malloc(sizeof *host);

    if (host != NULL) {
        *host = (struct forward_host){.store = store, .renders = renders, .wake = wake, .context = context};
        list_init(&host->queued);
        list_init(&host->running);
        list_init(&host->answers);
    }
    return host;
}

void forward_host_close(struct forward_host *host)
{
    if (host == NULL)
        return;
    host->wake = NULL;
    drop_all(&host->queued);
    drop_all(&host->answers);
    LIST_EACH(link, &host->running) {
        if (guest_write_of(link)->request != NULL)
            request_hurry(guest_write_of(link)->request);
    }
    if (list_empty(&host->running))
        free(host);
}
