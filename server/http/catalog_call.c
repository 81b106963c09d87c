#include "server/http/catalog_call.h"

#include <stdlib.h>

struct catalog_call *catalog_call_new(struct exchange *exchange, size_t context_bytes)
{
    struct catalog_call *call = exchange->state = calloc(1, sizeof *call);

    if (call == NULL)
        return NULL;
    call->exchange = exchange;
    call->catalog = catalog_retain(store_catalog(exchange->connection->hub->store));
    call->body = exchange->request.body;
    exchange->request.body = (struct buffer){0};
    call->context = arena_array(&call->arena, 1, context_bytes);
    return call->context != NULL ? call : NULL;
}

void catalog_call_release(void *state)
{
    struct catalog_call *call = state;

    call->exchange = NULL;
    if (call->running)
        return;
    catalog_release(call->catalog);
    arena_free(&call->arena);
    buffer_free(&call->body);
    buffer_free(&call->text);
    free(call);
}

static void run(struct task *task)
{
    struct catalog_call *call = CONTAINER_OF(task, struct catalog_call, task);

    call->write(call);
}

static void written(struct task *task)
{
    struct catalog_call *call = CONTAINER_OF(task, struct catalog_call, task);

    call->running = false;
    if (call->exchange == NULL) {
        catalog_call_release(call);
    } else if (call->error.code != ERROR_NONE) {
        exchange_fail(call->exchange, &call->error);
    } else {
        buffer_append(&call->exchange->text, call->text.bytes, call->text.size);
        exchange_reply_as(call->exchange, call->content_type, "");
    }
}

void catalog_call_start(struct catalog_call *call)
{
    struct store *store = call->exchange->connection->hub->store;

    call->task = (struct task){.run = run, .done = written};
    call->running = true;
    workers_submit(store_options(store)->workers, &call->task);
}
