/* POST /write and /api/v2/write, and GET /ping, as InfluxDB's clients expect them. Each measurement is a commit to the
 * stream of its name. */
#include "base/json.h"
#include "protocol/formats/routes.h"
#include "protocol/formats/unpack.h"
#include "server/http/routes.h"
#include "store/ingest.h"

#include <inttypes.h>
#include <stdlib.h>

#define VERSION_HEADER "X-Influxdb-Version: weir-" WEIR_VERSION "\r\n"

/* It outlives its exchange until its work is done. */
struct write_call {
    struct exchange *exchange; /* NULL once released */
    struct store *store;
    int64_t unit_ns;
    struct buffer body;
    struct unpacker unpacker;
    struct routes routes;
    struct table **targets;     /* for each run, while it is decoded */
    struct ingest *reservation; /* counts the body towards the store's bound */
    struct task task;
    bool started;
    size_t running; /* the task, and ingests */

    struct error error;
    uint64_t accepted, rejected;
    int64_t first_bad_line;
    struct error first_bad;
};

static void fail(struct exchange *exchange, const struct error *error, int64_t line)
{
    bool unavailable = error->code == ERROR_UNAVAILABLE;
    struct buffer *out = &exchange->text;

    if (exchange->route == &route_write) {
        buffer_append_string(out, "{\"error\":");
    } else {
        buffer_printf(out, "{\"code\":\"%s\",",
                      unavailable        ? "unavailable"
                      : error->too_large ? "request too large"
                                         : "invalid");
        if (line > 0)
            buffer_printf(out, "\"line\":%" PRId64 ",", line);
        buffer_append_string(out, "\"message\":");
    }
    json_append_string(out, text_of(error->message));
    buffer_append_string(out, "}\n");
    exchange_reply(exchange,
                   unavailable        ? HTTP_STATUS_SERVICE_UNAVAILABLE
                   : error->too_large ? HTTP_STATUS_PAYLOAD_TOO_LARGE
                                      : HTTP_STATUS_BAD_REQUEST,
                   VERSION_HEADER);
}

static void answer(struct write_call *call)
{
    if (call->error.not_applied && call->accepted > 0) {
        error_withdraw_not_applied(&call->error);
        error_fill_context(&call->error, "%" PRIu64 " points were stored, but not the others", call->accepted);
    }
    if (call->error.code != ERROR_NONE) {
        fail(call->exchange, &call->error, 0);
    } else if (call->rejected > 0) {
        /* Clients look for "partial write" to know that sending the batch again is of no use. */
        error_fill(&call->error, ERROR_INVALID,
                   "partial write: line %" PRId64 ": %.300s; written=%" PRIu64 " dropped=%" PRIu64,
                   call->first_bad_line, call->first_bad.message, call->accepted, call->rejected);
        fail(call->exchange, &call->error, call->first_bad_line);
    } else {
        exchange_reply(call->exchange, HTTP_STATUS_NO_CONTENT, VERSION_HEADER);
    }
}

static void free_work(struct write_call *call)
{
    for (size_t i = 0; call->targets != NULL && i < call->routes.count; i++)
        table_release(call->targets[i]);
    free(call->targets);
    call->targets = NULL;
    routes_free(&call->routes);
    unpack_reset(&call->unpacker);
    buffer_free(&call->body);
    ingest_free(call->reservation);
    call->reservation = NULL;
}

static void end_one(struct write_call *call)
{
    if (--call->running > 0)
        return;
    free_work(call);
    if (call->exchange != NULL)
        answer(call);
    else
        free(call);
}

static void ingest_done(struct ingest *ingest)
{
    struct write_call *call = ingest->context;
    const struct records *records = &ingest->records;

    if (ingest->error.code != ERROR_NONE && !error_is_in_doubt(&call->error))
        call->error = ingest->error;
    if (records->rejection_count > 0 && (call->rejected == 0 || records->rejections[0].line < call->first_bad_line)) {
        call->first_bad_line = records->rejections[0].line;
        error_fill(&call->first_bad, ERROR_INVALID, "%s", records->rejections[0].reason);
    }
    call->accepted += ingest->error.code == ERROR_NONE ? ingest->accepted : 0;
    call->rejected += records->rejection_count + records->unkept_count;
    ingest_free(ingest);
    end_one(call);
}

static void store_runs(struct task *task)
{
    struct write_call *call = CONTAINER_OF(task, struct write_call, task);

    for (size_t i = 0; i < call->routes.count && call->error.code == ERROR_NONE; i++) {
        struct ingest *ingest = ingest_new(call->store);
        if (ingest == NULL) {
            (void)error_no_memory(&call->error);
            break;
        }
        call->running++;
        ingest_start_run(ingest, &call->routes.runs[i], ingest_done, call);
    }
    free_work(call);
    end_one(call);
}

static void decode(struct task *task)
{
    struct write_call *call = CONTAINER_OF(task, struct write_call, task);
    struct error error;

    for (size_t i = 0; i < call->routes.count && call->error.code == ERROR_NONE; i++) {
        struct input_target target = ingest_target(call->targets[i]);
        if (!routes_decode_points(&call->routes, i, &target, call->unit_ns, &error))
            call->error = error;
    }
}

static void find_targets(struct task *task)
{
    struct write_call *call = CONTAINER_OF(task, struct write_call, task);

    if (call->error.code == ERROR_NONE && (call->targets = calloc(call->routes.count + 1, sizeof(void *))) == NULL)
        (void)error_no_memory(&call->error);
    if (call->error.code != ERROR_NONE) {
        end_one(call);
        return;
    }
    for (size_t i = 0; i < call->routes.count; i++) {
        const char *into = call->routes.runs[i].into;
        struct table *table = into ? catalog_find_target(store_catalog(call->store), text_of(into)) : NULL;
        call->targets[i] = table ? table_retain(table) : NULL;
    }
    call->task = (struct task){.run = decode, .done = store_runs};
    workers_submit(store_options(call->store)->workers, &call->task);
}

static void sort_points(struct task *task)
{
    struct write_call *call = CONTAINER_OF(task, struct write_call, task);
    struct text body = buffer_text(&call->body);
    struct text text;
    struct error error;
    int64_t line = 0;

    if (!unpack(&call->unpacker, &body, true, 0, &text, &error) ||
        !routes_add_points(&call->routes, unpack_skip_mark(text), &line, NULL, &error))
        call->error = error;
}

static bool read_precision(const char *name, int64_t *unit_ns, struct error *error)
{
    static const struct {
        const char *names;
        int64_t ns;
    } units[] = {{"n ns", 1},          {"u us \u00B5 \u00B5s", 1000}, {"ms", NS_PER_MS},
                 {"s", NS_PER_SECOND}, {"m", 60 * NS_PER_SECOND},     {"h", 3600 * NS_PER_SECOND}};

    for (size_t i = 0; i < COUNT_OF(units); i++) {
        *unit_ns = units[i].ns;
        if (name == NULL || name[0] == '\0' || text_in(text_of(name), units[i].names))
            return true;
    }
    return error_set(error, ERROR_INVALID, "invalid precision \"%.40s\": use ns, us, ms, s, m or h", name);
}

static bool start(struct exchange *exchange, struct error *error)
{
    struct write_call *call = exchange->state = calloc(1, sizeof *call);

    if (call == NULL)
        return error_no_memory(error);
    call->exchange = exchange;
    call->store = exchange->connection->hub->store;
    if (!read_precision(http_request_parameter(&exchange->request, "precision"), &call->unit_ns, error))
        fail(exchange, error, 0);
    return true;
}

static void advance(struct exchange *exchange)
{
    struct write_call *call = exchange->state;

    if (call->started || !connection_may_ingest(exchange->connection))
        return;
    call->started = true;
    call->body = exchange->request.body;
    exchange->request.body = (struct buffer){0};
    if ((call->reservation = ingest_new(call->store)) != NULL)
        ingest_reserve(call->reservation, call->body.size);
    call->running = 1;
    call->task = (struct task){.run = sort_points, .done = find_targets};
    workers_submit(store_options(call->store)->workers, &call->task);
}

static void release(void *state)
{
    struct write_call *call = state;

    call->exchange = NULL;
    if (call->running == 0)
        free(call);
}

static bool ping(struct exchange *exchange, struct error *error)
{
    (void)error;
    exchange_reply(exchange, HTTP_STATUS_NO_CONTENT, VERSION_HEADER);
    return true;
}

const struct route route_write = {"POST", "/write", start, advance, release, NULL, false, .changes = ROLE_WRITE};
const struct route route_write_v2 = {"POST", "/api/v2/write",      start, advance, release, NULL,
                                     false,  .changes = ROLE_WRITE};
const struct route route_ping = {"GET", "/ping", ping, NULL, NULL, NULL, false, .reads = ROLE_READ};
