#include "client/follow.h"

#include "client/awaiter.h"

#include <stdlib.h>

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
    if (collection_has_ended(collection))
        return;
    if (push != NULL && options->on_push != NULL)
        options->on_push(collection, push, options->context);
    if (push == NULL && options->on_progress != NULL)
        options->on_progress(collection, collection->seq, options->context);
    if (was_stale && options->on_current != NULL && !collection_has_ended(collection))
        options->on_current(collection, options->context);
    awaiter_complete_due(collection);
}

static void drop_unfinished_push(struct weir_collection *collection)
{
    push_free(collection->push);
    collection->push = NULL;
}

void follow_close(struct member *member)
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
    follow_close(&collection->member);
    member_stop_awaiting(&collection->member);
    resumer_postpone(&collection->member.client->reconnect.resumer, &collection->member);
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

bool follow_take_reply(struct member *member, const Weir__Wire__Reply *reply, struct error *error)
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

bool follow_open(struct member *member, struct error *error)
{
    heartbeat_start(&member->client->reconnect.heartbeat);
    return bookmark_send(&collection_of(member)->bookmark, member, error);
}

bool follow_outlast_loss(struct member *member, const struct error *reason)
{
    struct weir_collection *collection = collection_of(member);

    if (collection->opening)
        return false;
    drop_unfinished_push(collection);
    resumer_add(&member->client->reconnect.resumer, member);
    turn_stale(collection, reason);
    return true;
}

/* A server that is on its way down, or short of memory, may take the collection back later. */
bool follow_outlast_refusal(struct member *member, const struct error *reason)
{
    if (!collection_of(member)->told_stale || reason->code != ERROR_UNAVAILABLE)
        return false;
    drop_unfinished_push(collection_of(member));
    resumer_postpone(&member->client->reconnect.resumer, member);
    return true;
}
