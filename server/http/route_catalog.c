/* GET /v1/catalog. A worker writes it, since definitions may be many and large. */
#include "server/catalog/graph.h"
#include "server/http/catalog_call.h"

static void write_graph(struct catalog_call *call)
{
    graph_write(call->catalog, call->context, &call->text, &call->error);
}

static bool read_filter(const struct http_request *request, struct catalog_call *call, struct error *error)
{
    struct graph_filter *filter = call->context;

    for (size_t i = 0; i < request->parameter_count; i++) {
        struct text name = text_of(request->parameters[i].name);
        const char **member = text_is(name, "q")       ? &filter->words
                              : text_is(name, "kind")  ? &filter->kind
                              : text_is(name, "feeds") ? &filter->feeds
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
    struct catalog_call *call = catalog_call_new(exchange, sizeof(struct graph_filter));

    if (call == NULL)
        return error_no_memory(error);
    if (!read_filter(&exchange->request, call, error))
        return false;
    call->write = write_graph;
    call->content_type = "application/ld+json";
    catalog_call_start(call);
    return true;
}

const struct route route_catalog = {"GET", "/v1/catalog",     start, NULL, catalog_call_release, NULL,
                                    false, .reads = ROLE_READ};
