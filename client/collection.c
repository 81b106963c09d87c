/* A collection as its user has it: opening, reading and closing. */
#include "client/collection.h"

#include "client/awaiter.h"
#include "client/follow.h"

#include <stdlib.h>

/* ---- Lifetime */

static void stop(struct member *member)
{
    follow_close(member);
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
    static const struct member_type type = {.reply = follow_take_reply,
                                            .refused = follow_outlast_refusal,
                                            .connected = follow_open,
                                            .lost = follow_outlast_loss,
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
        (reconnect_is_ready(client) ? follow_open(member, &failure) : reconnect_hold(member, NULL, &failure)))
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
    return !collection->current || collection_has_ended(collection) ||
           collection->member.client->link.state != LINK_OPEN;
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
