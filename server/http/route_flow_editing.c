/* What an editor of flows needs: POST /v1/flow-checks/NAME and GET /v1/flow-samples/NAME. Neither changes anything. */
#include "server/flow/run/check.h"
#include "server/flow/run/runtime.h"
#include "server/http/catalog_call.h"

#define MAX_CHECKED_BYTES ((size_t)1 << 20)

struct checked {
    const char *name;
};

static void write_check(struct catalog_call *call)
{
    const struct checked *checked = call->context;

    flow_check(call->catalog, text_of(checked->name), buffer_text(&call->body), &call->text, &call->error);
}

static bool start_check(struct exchange *exchange, struct error *error)
{
    if (exchange->request.body.size > MAX_CHECKED_BYTES)
        return error_too_large(error, "a flow that is checked may have %zu bytes at most", MAX_CHECKED_BYTES);
    struct catalog_call *call = catalog_call_new(exchange, sizeof(struct checked));
    if (call == NULL)
        return error_no_memory(error);
    struct checked *checked = call->context;
    if ((checked->name = arena_copy(&call->arena, text_of(exchange->name))) == NULL)
        return error_no_memory(error);
    call->write = write_check;
    call->content_type = "application/json";
    catalog_call_start(call);
    return true;
}

static bool start_samples(struct exchange *exchange, struct error *error)
{
    if (!flow_runtime_append_samples(exchange->connection->hub->flows, text_of(exchange->name), &exchange->text, error))
        return false;
    buffer_append_byte(&exchange->text, '\n');
    exchange_reply(exchange, HTTP_STATUS_OK, "");
    return true;
}

const struct route route_flow_check = {.changes = ROLE_READ,
                                       .method = "POST",
                                       .path = "/v1/flow-checks/",
                                       .start = start_check,
                                       .release = catalog_call_release};
const struct route route_flow_samples = {
    .method = "GET", .path = "/v1/flow-samples/", .start = start_samples, .reads = ROLE_READ};
