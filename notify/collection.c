#include "notify/internal.h"

#include <stdlib.h>

#define MAX_PRESIZED_ROWS 1024

static void forget_pending(struct collection *collection)
{
    batch_release(collection->pending);
    collection->pending = NULL;
    buffer_free(&collection->marks);
}

void collection_make_stale(struct collection *collection)
{
    collection->stale = true;
    collection->stale_seq = store_seq(collection->notify->store);
    forget_pending(collection);
    if (collection->refresh == NULL)
        refresh_request(collection, collection->rested_ns);
}

static void add_mark(struct collection *collection)
{
    struct mark mark = {store_seq(collection->notify->store), collection->pending->row_count};
    struct buffer *marks = &collection->marks;
    struct mark last = {0};

    if (marks->size > 0)
        memcpy(&last, marks->bytes + marks->size - sizeof last, sizeof last);
    if (marks->size > 0 && last.seq == mark.seq)
        marks->size -= sizeof last;
    buffer_append(marks, &mark, sizeof mark);
    if (marks->failed || batch_bytes(collection->pending) > store_options(collection->notify->store)->result_bytes)
        collection_make_stale(collection);
}

void collection_take(void *context, const struct batch *rows, uint32_t first, uint32_t end)
{
    struct collection *collection = context;
    const struct plan *plan = collection->plan;

    if (rows == NULL || plan->table == NULL || (collection->stale && collection->refresh == NULL)) {
        collection_make_stale(collection);
        return;
    }
    if (collection->pending == NULL && (collection->pending = batch_new(plan->shape.width)) != NULL)
        batch_reserve(collection->pending, collection->usual_rows, collection->usual_heap_bytes);
    if (!list_linked(&collection->changed_link))
        list_append(&collection->notify->changed, &collection->changed_link);
    if (collection->pending == NULL ||
        !plan_map(plan, rows, first, end, collection->pending,
                  collection->notify->max_pending_bytes + rows->heap.size) ||
        collection->pending->failed) {
        collection->unevaluated = true;
        collection_make_stale(collection);
    } else if (collection->refresh != NULL) {
        add_mark(collection);
    }
}

struct push *collection_apply(struct answer *answer, struct passthrough *passthrough, struct batch *changes)
{
    if (answer == NULL)
        return passthrough_push(passthrough, changes);
    struct push *push = push_new(answer_shape(answer)->visible, answer_shape(answer)->ordered);
    if (push != NULL && !answer_apply(answer, changes, push)) {
        push_release(push);
        push = NULL;
    }
    batch_release(changes);
    return push;
}

void collection_flush(struct collection *collection)
{
    struct batch *changes = collection->pending;

    if (collection->unevaluated && !collection->plan->holds_rows) {
        collection->limit = PLAN_HOLD_ROWS;
        collection_restart(collection);
        return;
    }
    collection->unevaluated = false;
    if (collection->refresh != NULL || changes == NULL || changes->row_count == 0)
        return;
    collection->pending = NULL;
    if (changes->row_count <= MAX_PRESIZED_ROWS) {
        collection->usual_rows = changes->row_count + changes->row_count / 4;
        collection->usual_heap_bytes = (uint32_t)MIN(changes->heap.size + changes->heap.size / 4, UINT16_MAX);
    }
    if (refresh_with_changes(collection, changes))
        return;
    struct push *push = collection_apply(collection->answer, &collection->passthrough, changes);
    collection_deliver(collection, push, store_seq(collection->notify->store));
}

void collection_deliver(struct collection *collection, struct push *push, uint64_t seq)
{
    size_t limit = store_options(collection->notify->store)->result_bytes;
    struct error error;

    if (push != NULL && collection->needs_reset)
        push_make_reset(push, collection->plan->description.result.columns);
    if (push == NULL || push_failed(push)) {
        error_no_memory(&error);
    } else if (collection->answer != NULL && answer_bytes(collection->answer) > limit) {
        error_set(&error, ERROR_LIMIT, "the collection holds more than the %zu bytes set by --result-memory", limit);
        error_hint(&error, "ask for fewer rows, or raise the limit");
    } else {
        collection->needs_reset = false;
        collection->synced_seq = push->seq = seq;
        subscriber_queue(collection, push);
        return;
    }
    push_release(push);
    collection_end(collection, &error);
}

bool collection_plan(struct collection *collection, struct error *error)
{
    struct notify *notify = collection->notify;
    struct plan *plan = plan_new(notify->store, &collection->script, collection->parameters, collection->limit, error);

    if ((collection->plan = plan) == NULL)
        return false;
    const struct description *description = &plan->description;
    if (description->opaque)
        list_append(&notify->opaque, &collection->opaque_link);
    if ((collection->routes = ARENA_NEW(&plan->arena, struct route *, description->table_count)) == NULL)
        return error_no_memory(error);
    for (size_t i = 0; i < description->table_count; i++) {
        collection->routes[i] = router_add(&notify->router, description->tables[i]->name, &plan->condition, collection);
        if (collection->routes[i] == NULL)
            return error_no_memory(error);
    }
    return true;
}

void collection_stop(struct collection *collection)
{
    refresh_abandon(collection);
    for (size_t i = 0; collection->routes != NULL && i < collection->plan->description.table_count; i++)
        router_remove(&collection->notify->router, collection->routes[i]);
    list_remove(&collection->opaque_link);
    list_remove(&collection->changed_link);
    list_remove(&collection->waiting_link);
    forget_pending(collection);
    passthrough_clear(&collection->passthrough);
    answer_free(collection->answer);
    plan_release(collection->plan);
    collection->routes = NULL;
    collection->answer = NULL;
    collection->plan = NULL;
    collection->unevaluated = false;
    collection->stale = collection->needs_reset = true;
}

void collection_restart(struct collection *collection)
{
    collection_stop(collection);
    refresh_request(collection, 0);
}

void collection_end(struct collection *collection, const struct error *error)
{
    collection_stop(collection);
    collection->ended = true;
    if ((collection->error = malloc(sizeof *error)) != NULL)
        *collection->error = *error;
    subscriber_wake(collection);
}

struct collection *collection_new(struct subscriber *subscriber, uint64_t tag, const struct query *query,
                                  struct error *error)
{
    struct collection *collection = calloc(1, sizeof *collection);

    if (collection == NULL) {
        error_no_memory(error);
        return NULL;
    }
    collection->notify = subscriber->notify;
    collection->subscriber = subscriber;
    collection->tag = tag;
    collection->timeout_ms = query->timeout_ms;
    collection->stale = collection->needs_reset = true;
    list_init(&collection->pushes);
    list_append(&collection->notify->collections, &collection->all_link);
    if (script_parse(&collection->script, query->sql, error) &&
        (collection->parameters = script_bind(&collection->script, query->parameters, query->parameter_names, error)) !=
            NULL &&
        collection_plan(collection, error)) {
        refresh_request(collection, 0);
        return collection;
    }
    collection_free(collection);
    return NULL;
}

void collection_free(struct collection *collection)
{
    collection_stop(collection);
    subscriber_drop_pushes(collection, true);
    list_remove(&collection->sendable_link);
    list_remove(&collection->all_link);
    script_free(&collection->script);
    batch_release(collection->parameters);
    free(collection->error);
    free(collection);
}
