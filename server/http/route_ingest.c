/* POST /v1/ingest/NAME */
#include "base/bounds.h"
#include "base/json.h"
#include "server/http/exchange.h"
#include "server/http/json_rows.h"
#include "server/http/routes.h"
#include "server/query/upload.h"

#include <inttypes.h>
#include <stdlib.h>

struct ingest_call {
    struct upload *upload;
    struct once once;
    bool running;
};

void route_ingest_render(const struct once *once, const void *outcome, struct buffer *out)
{
    const struct ingest *ingest = outcome;
    const struct records *records = &ingest->records;

    (void)once;
    buffer_printf(out, "{\"accepted\":%" PRIu64 ",\"rejected\":%zu,\"errors\":[", ingest->accepted,
                  records->rejection_count + records->unkept_count);
    for (size_t i = 0; i < MIN(records->rejection_count, MAX_LISTED_REJECTIONS); i++) {
        buffer_printf(out, "%s{\"line\":%" PRId64 ",\"message\":", i == 0 ? "" : ",", records->rejections[i].line);
        json_append_string(out, text_of(records->rejections[i].reason));
        buffer_append_byte(out, '}');
    }
    buffer_append_string(out, "],\"ignored\":[");
    for (size_t i = 0; i < ingest->ignored_count; i++) {
        buffer_append_string(out, i == 0 ? "" : ",");
        json_append_string(out, text_of(ingest->ignored[i]));
    }
    buffer_printf(out, "],\"late\":%" PRIu64 ",\"expired\":%" PRIu64 ",\"seq\":%" PRIu64 "}\n", ingest->late,
                  ingest->expired, ingest->seq);
}

static void upload_done(void *context, const struct ingest *ingest)
{
    struct exchange *exchange = context;

    if (ingest->error.code != ERROR_NONE) {
        exchange_fail(exchange, &ingest->error);
        return;
    }
    /* A reply is stored with its rows, before any flow can find them late. */
    if (ingest->reply.size > 0 && ingest->late == 0)
        buffer_append(&exchange->text, ingest->reply.bytes, ingest->reply.size);
    else
        route_ingest_render(NULL, ingest, &exchange->text);
    exchange_reply(exchange, HTTP_STATUS_OK, "");
}

static bool start(struct exchange *exchange, struct error *error)
{
    struct http_request *request = &exchange->request;
    struct ingest_call *call = exchange->state = calloc(1, sizeof *call);

    if (call == NULL)
        return error_no_memory(error);
    const char *type = http_request_header(request, "Content-Type");
    if (type != NULL && text_starts_with(text_of(type), "multipart/")) {
        error_fill(error, ERROR_INVALID, "the body is a form, and must be the file itself");
        return error_hint(error, "with curl, write --data-binary @FILE in place of -F");
    }
    if (!json_rows_read_key(request, exchange->connection->identity.user, &call->once, error))
        return false;
    call->once.render = route_ingest_render;
    call->upload = upload_new(exchange->connection->hub->store, exchange->name, request->parameters,
                              request->parameter_count, error);
    if (call->upload == NULL)
        return false;
    *upload_bytes(call->upload) = request->body;
    request->body = (struct buffer){0};
    return true;
}

static void advance(struct exchange *exchange)
{
    struct ingest_call *call = exchange->state;
    struct error error;

    if (call->running || !connection_may_ingest(exchange->connection))
        return;
    call->running = upload_run(call->upload, true, &call->once, upload_done, exchange);
    if (!call->running) {
        error_no_memory(&error);
        exchange_fail(exchange, &error);
    }
}

static void release(void *state)
{
    upload_free(((struct ingest_call *)state)->upload);
    free(state);
}

const struct route route_ingest = {"POST", "/v1/ingest/", start, advance, release, NULL, false, .changes = ROLE_WRITE};
