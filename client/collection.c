/* A collection: its pushes, applied whole to its copy and shown to its callbacks. */
#include "client/collection.h"

#include "client/awaiter.h"

#include <stdlib.h>

static struct weir_collection *collection_of(const struct member *member)
{
    return CONTAINER_OF(member, struct weir_collection, member);
}

/* ---- Pushes */

static bool begin_push(struct weir_collection *collection, struct error *error)
{
    struct weir_client *client = collection->member.client;

    collection->push = client->spare_push ? client->spare_push : calloc(1, sizeof *collection->push);
    client->spare_push = NULL;
    if (collection->push == NULL)
        return error_no_memory(error);
    collection->push->keeps_rows = !collection->options.discard_rows;
    return true;
}

static void end_push(struct weir_collection *collection)
{
    struct weir_client *client = collection->member.client;

    push_clear(collection->push);
    push_free(client->spare_push);
    client->spare_push = collection->push;
    collection->push = NULL;
}

static bool apply_push(struct weir_collection *collection, struct error *error)
{
    struct push *push = collection->push;

    if (push->shown.reset)
        copy_clear(&collection->copy);
    if (!push_apply(push, &collection->copy, push->shown.reset ? push->ordered : collection->ordered, error)) {
        copy_clear(&collection->copy);
        return false;
    }
    if (push->shown.reset) {
        free(collection->columns);
        collection->columns = push->columns;
        collection->ordered = push->ordered;
        push->columns = NULL;
    }
    collection->seq = push->shown.seq;
    collection->opening = false;
    return true;
}

static bool has_ended(const struct weir_collection *collection)
{
    return collection->member.error.code != ERROR_NONE;
}

static void turn_stale(struct weir_collection *collection, const struct error *reason)
{
    bool is_news = !collection->told_stale;
    struct weir_error shown;

    collection->current = false;
    collection->told_stale = true;
    if (is_news && collection->options.on_stale != NULL) {
        report_copy(&shown, reason);
        collection->options.on_stale(collection, &shown, collection->options.context);
    }
}

static void note_node(struct weir_collection *collection)
{
    struct error reason;

    if (!collection->node_stale || collection->told_stale)
        return;
    error_fill(&reason, ERROR_UNAVAILABLE, "the node at %s has lost touch with its cluster",
               collection->member.client->server.address);
    turn_stale(collection, &reason);
}

/* Tells the user of the copy's new seq, which came with `push` or else as progress. Missed pushes come before the
 * first progress, so only that or a reset makes a stale copy current. Any callback may close the collection. */
static void announce(struct weir_collection *collection, const struct weir_push *push)
{
    const struct weir_collection_options *options = &collection->options;
    bool is_first_news = !collection->current && !collection->node_stale && (push == NULL || push->reset);
    bool was_stale = is_first_news && collection->told_stale;

    if (is_first_news) {
        collection->current = true;
        collection->told_stale = false;
        awaiter_ask_all(collection);
    }
    note_node(collection);
    if (has_ended(collection))
        return;
    if (push != NULL && options->on_push != NULL)
        options->on_push(collection, push, options->context);
    if (push == NULL && options->on_progress != NULL)
        options->on_progress(collection, collection->seq, options->context);
    if (was_stale && options->on_current != NULL && !has_ended(collection))
        options->on_current(collection, options->context);
    awaiter_complete_due(collection);
}

static void drop_unfinished_push(struct weir_collection *collection)
{
    push_free(collection->push);
    collection->push = NULL;
}

static void send_close(struct member *member)
{
    Weir__Wire__Request message = WEIR__WIRE__REQUEST__INIT;
    Weir__Wire__Close close = WEIR__WIRE__CLOSE__INIT;
    struct error ignored;

    close.collection = member->id;
    message.body_case = WEIR__WIRE__REQUEST__BODY_CLOSE;
    message.close = &close;
    /* If this cannot be sent, any further pushes find no member and are dropped. */
    if (member->id != 0)
        link_send(&member->client->link, &message, &ignored);
}

/* A stale node that is behind the copy would take it back in time. */
static void decline_snapshot(struct weir_collection *collection)
{
    drop_unfinished_push(collection);
    send_close(&collection->member);
    member_stop_awaiting(&collection->member);
    reconnect_postpone(&collection->member);
    note_node(collection);
}

static bool take_piece(struct weir_collection *collection, const Weir__Wire__Push *piece, struct error *error)
{
    collection->node_stale = piece->reset ? piece->stale : collection->node_stale;
    if (piece->reset && piece->stale && piece->seq < collection->seq) {
        decline_snapshot(collection);
        return true;
    }
    if (collection->push == NULL && !begin_push(collection, error))
        return false;
    bool taken = push_add_piece(collection->push, piece, collection->columns, collection->ordered, error);
    if (taken && piece->more)
        return true;
    bool applied = taken && apply_push(collection, error);
    if (applied) {
        bookmark_move(&collection->bookmark, piece->token);
        announce(collection, &collection->push->shown);
    }
    end_push(collection);
    return applied;
}

static bool take_reply(struct member *member, const Weir__Wire__Reply *reply, struct error *error)
{
    struct weir_collection *collection = collection_of(member);

    if (reply->body_case == WEIR__WIRE__REPLY__BODY_PUSH)
        return take_piece(collection, reply->push, error);
    if (reply->body_case != WEIR__WIRE__REPLY__BODY_PROGRESS || collection->columns == NULL || collection->push != NULL)
        return true;
    collection->seq = reply->progress->seq;
    collection->node_stale = reply->progress->stale;
    announce(collection, NULL);
    return true;
}

/* ---- Connections */

static bool send_open(struct member *member, struct error *error)
{
    heartbeat_start(&member->client->reconnect.heartbeat);
    return bookmark_send(&collection_of(member)->bookmark, member, error);
}

static bool outlast_loss(struct member *member, const struct error *reason)
{
    struct weir_collection *collection = collection_of(member);

    if (collection->opening)
        return false;
    drop_unfinished_push(collection);
    reconnect_resume(member);
    turn_stale(collection, reason);
    return true;
}

/* A server that is on its way down, or short of memory, may take the collection back later. */
static bool outlast_refusal(struct member *member, const struct error *reason)
{
    if (!collection_of(member)->told_stale || reason->code != ERROR_UNAVAILABLE)
        return false;
    drop_unfinished_push(collection_of(member));
    reconnect_postpone(member);
    return true;
}

/* ---- Lifetime */

static void stop(struct member *member)
{
    send_close(member);
    awaiter_fail_all(collection_of(member), &member->error);
    member->client->collection_count--;
    reconnect_relax(member->client);
}

static void tell_failure(struct member *member)
{
    struct weir_collection *collection = collection_of(member);
    struct weir_error error;

    report_copy(&error, &member->error);
    if (collection->options.on_error != NULL && !collection->opening)
        collection->options.on_error(collection, &error, collection->options.context);
}

static void destroy(struct member *member)
{
    struct weir_collection *collection = collection_of(member);

    push_free(collection->push);
    bookmark_free(&collection->bookmark);
    copy_clear(&collection->copy);
    free(collection->columns);
    free(collection);
}

struct weir_collection *weir_collection_start(struct weir_client *client, const struct weir_query *query,
                                              const struct weir_collection_options *options, struct weir_error *error)
{
    static const struct member_type type = {.reply = take_reply,
                                            .refused = outlast_refusal,
                                            .connected = send_open,
                                            .lost = outlast_loss,
                                            .stop = stop,
                                            .failed = tell_failure,
                                            .destroy = destroy};
    struct weir_collection *collection = calloc(1, sizeof *collection);
    struct error failure;

    if (collection == NULL) {
        error_no_memory(&failure);
        return report_null(error, &failure);
    }
    struct member *member = &collection->member;
    member_init(member, &type, client);
    client->collection_count++;
    if (options != NULL)
        collection->options = *options;
    if (bookmark_init(&collection->bookmark, query, &collection->options, &failure) &&
        (reconnect_is_ready(client) ? send_open(member, &failure) : reconnect_hold(member, NULL, &failure)))
        return collection;
    weir_collection_close(collection);
    return report_null(error, &failure);
}

static bool has_snapshot(const struct member *member)
{
    return weir_collection_is_ready(collection_of(member));
}

struct weir_collection *weir_collection_open(struct weir_client *client, const struct weir_query *query,
                                             const struct weir_collection_options *options, struct weir_error *error)
{
    struct weir_collection *collection = weir_collection_start(client, query, options, error);
    struct error failure;

    if (collection == NULL)
        return NULL;
    client_enter(client);
    collection->opening = true;
    bool opened = member_wait(&collection->member, has_snapshot, &failure);
    if (!opened)
        weir_collection_close(collection);
    client_leave(client);
    return opened ? collection : report_null(error, &failure);
}

/* ---- Reading */

bool weir_collection_is_ready(const struct weir_collection *collection)
{
    return collection->columns != NULL;
}

bool weir_collection_is_stale(const struct weir_collection *collection)
{
    /* The last is for callbacks that run at a loss, before this collection has heard of it. */
    return !collection->current || has_ended(collection) || collection->member.client->link.state != LINK_OPEN;
}

bool weir_collection_check(const struct weir_collection *collection, struct weir_error *error)
{
    struct error failure;

    return member_check(&collection->member, &failure) || report_failure(error, &failure);
}

const struct weir_columns *weir_collection_columns(const struct weir_collection *collection)
{
    return columns_or_none(collection->columns);
}

size_t weir_collection_row_count(const struct weir_collection *collection)
{
    return collection->copy.by_id.count;
}

const struct weir_row *weir_collection_row(const struct weir_collection *collection, size_t position)
{
    return copy_at(&collection->copy, position);
}

const struct weir_row *weir_collection_find(const struct weir_collection *collection, uint64_t id)
{
    return copy_find(&collection->copy, id);
}

bool weir_collection_is_ordered(const struct weir_collection *collection)
{
    return collection->ordered;
}

uint64_t weir_collection_seq(const struct weir_collection *collection)
{
    return collection->seq;
}

void weir_collection_close(struct weir_collection *collection)
{
    static const struct error closed = {.code = ERROR_INVALID, .message = "the collection was closed"};

    if (collection == NULL)
        return;
    awaiter_fail_all(collection, &closed);
    member_release(&collection->member);
}
