/* GET /v1/catalog. A worker writes it, since definitions may be many and large. */
#include "server/catalog/graph.h"
#include "server/http/exchange.h"

#include <stdlib.h>

struct catalog_call {
    struct task task;
    struct exchange *exchange; /* NULL once it is released */
    bool running;
    struct catalog *catalog;
    struct arena arena;
    struct graph_filter filter;
    struct buffer text;
    struct error error;
};

static void release(void *state)
{
    struct catalog_call *call = state;

    call->exchange = NULL;
    if (call->running)
        return;
    catalog_release(call->catalog);
    arena_free(&call->arena);
    buffer_free(&call->text);
    free(call);
}

static void write_graph(struct task *task)
{
    struct catalog_call *call = CONTAINER_OF(task, struct catalog_call, task);

    graph_write(call->catalog, &call->filter, &call->text, &call->error);
}

static void written(struct task *task)
{
    struct catalog_call *call = CONTAINER_OF(task, struct catalog_call, task);

    call->running = false;
    if (call->exchange == NULL) {
        release(call);
    } else if (call->error.code != ERROR_NONE) {
        exchange_fail(call->exchange, &call->error);
    } else {
        buffer_append(&call->exchange->text, call->text.bytes, call->text.size);
        exchange_reply_as(call->exchange, "application/ld+json", "");
    }
}

static bool read_filter(const struct http_request *request, struct catalog_call *call, struct error *error)
{
    for (size_t i = 0; i < request->parameter_count; i++) {
        struct text name = text_of(request->parameters[i].name);
        const char **member = text_is(name, "q")       ? &call->filter.words
                              : text_is(name, "kind")  ? &call->filter.kind
                              : text_is(name, "feeds") ? &call->filter.feeds
                                                       : NULL;
        if (member == NULL) {
            error_set(error, ERROR_INVALID, "the catalog has no parameter \"%.*s\"", TEXT_SHOWN(name));
            return error_hint(error, "there are q=WORDS, kind=KIND and feeds=MODEL");
        }
        *member = arena_copy(&call->arena, text_of(request->parameters[i].value));
    }
    return !call->arena.failed || error_no_memory(error);
}

static bool start(struct exchange *exchange, struct error *error)
{
    struct store *store = exchange->connection->hub->store;
    struct catalog_call *call = exchange->state = calloc(1, sizeof *call);

    if (call == NULL)
        return error_no_memory(error);
    if (!read_filter(&exchange->request, call, error))
        return false;
    call->task = (struct task){.run = write_graph, .done = written};
    call->exchange = exchange;
    call->catalog = catalog_retain(store_catalog(store));
    call->running = true;
    workers_submit(store_options(store)->workers, &call->task);
    return true;
}

const struct route route_catalog = {"GET", "/v1/catalog", start, NULL, release, NULL, false};
