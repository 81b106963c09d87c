/* A collection: its pushes, applied whole to its copy and shown to its callbacks. */
#include "client/client.h"
#include "client/push.h"
#include "client/statement.h"

#include <stdlib.h>

struct weir_collection {
    struct member member;
    struct weir_collection_options options;
    bool opening; /* weir_collection_open is waiting, and reports a failure itself */

    struct weir_columns *columns; /* NULL until the snapshot is in */
    bool ordered;
    uint64_t seq;
    struct copy copy;
    struct push *push; /* the one that is coming in, or NULL */
};

static struct weir_collection *collection_of(const struct member *member)
{
    return CONTAINER_OF(member, struct weir_collection, member);
}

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

static bool take_piece(struct weir_collection *collection, const Weir__Wire__Push *piece, struct error *error)
{
    if (collection->push == NULL && !begin_push(collection, error))
        return false;
    bool taken = push_add_piece(collection->push, piece, collection->columns, collection->ordered, error);
    if (taken && piece->more)
        return true;
    bool applied = taken && apply_push(collection, error);
    if (applied && collection->options.on_push != NULL)
        collection->options.on_push(collection, &collection->push->shown, collection->options.context);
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
    if (collection->options.on_progress != NULL)
        collection->options.on_progress(collection, collection->seq, collection->options.context);
    return true;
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
    copy_clear(&collection->copy);
    free(collection->columns);
    free(collection);
}

struct weir_collection *weir_collection_start(struct weir_client *client, const struct weir_query *query,
                                              const struct weir_collection_options *options, struct weir_error *error)
{
    static const struct member_type type = {
        .reply = take_reply, .stop = send_close, .failed = tell_failure, .destroy = destroy};
    struct weir_collection *collection = calloc(1, sizeof *collection);
    struct statement statement;
    struct error failure;

    if (collection == NULL) {
        error_no_memory(&failure);
        return report_null(error, &failure);
    }
    member_init(&collection->member, &type, client);
    if (options != NULL)
        collection->options = *options;
    bool sent = statement_open(&statement, query, &failure) && CHECK_RESERVED(&collection->options, &failure) &&
                member_ask(&collection->member, &statement.request, &failure);
    statement_free(&statement);
    if (sent)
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

bool weir_collection_is_ready(const struct weir_collection *collection)
{
    return collection->columns != NULL;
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
    if (collection != NULL)
        member_release(&collection->member);
}
