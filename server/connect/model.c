/* A model at work. Flows' calls wait in line, and go through its dispatch one at a time; one that has failed lets the
 * others by during its pauses. It stores nothing: a flow commits no row before its answer, and asks again for whatever
 * a model gives back unanswered. */
#include "server/connect/dispatch.h"
#include "server/connect/model_answer.h"
#include "server/flow/run/runtime.h"

#include <stdlib.h>

struct model {
    struct connector *connector;
    struct model_port port;
    struct list calls;
    struct dispatch *dispatch; /* NULL after a call was taken from it */

    bool sending;
    struct model_call *call; /* that it sends; NULL for the trial */
    struct consignment consignment;
    struct message array, lines;
    struct buffer array_text;
};

static void consigned(struct consignment *consignment);
static void rests(struct consignment *consignment);

/* No line end lies inside a row. */
static void lines_to_array(struct text lines, struct buffer *array)
{
    buffer_append_byte(array, '[');
    buffer_append(array, lines.bytes, lines.size > 0 ? lines.size - 1 : 0);
    for (size_t at = 0; at < array->size; at++) {
        if (array->bytes[at] == '\n')
            array->bytes[at] = ',';
    }
    buffer_append_byte(array, ']');
}

/* Without a call, it sends no rows, once. */
static bool send_call(struct model *model, struct model_call *call, struct error *error)
{
    uint64_t place = call ? call->identity : (uint64_t)clock_steady_ns();

    if (model->dispatch == NULL && (model->dispatch = dispatch_new(model->connector, error)) == NULL)
        return false;
    model->lines.body = call ? buffer_text(&call->lines) : text_of("");
    buffer_free(&model->array_text);
    lines_to_array(model->lines.body, &model->array_text);
    if (model->array_text.failed)
        return error_no_memory(error);
    model->array.body = buffer_text(&model->array_text);
    model->consignment = (struct consignment){
        .cargo = {[FRAMING_DOCUMENT] = {&model->array, 1, .content_type = "application/json"},
                  [FRAMING_LINES] = {&model->lines, 1, .content_type = "application/x-ndjson"}},
        .wants_reply = true,
        .once = call == NULL,
        .done = consigned,
        .rests = rests,
        .context = model,
    };
    dispatch_make_key(&model->consignment, (struct text){(const char *)&place, sizeof place});
    dispatch_resume(model->dispatch, &model->consignment, call ? call->tries : (struct tries){0});
    model->call = call;
    return model->sending = true;
}

static struct model_call *find_soonest(struct model *model)
{
    struct model_call *soonest = NULL;

    LIST_EACH(link, &model->calls) {
        struct model_call *call = CONTAINER_OF(link, struct model_call, link);
        if (soonest == NULL || call->tries.due_ms < soonest->tries.due_ms)
            soonest = call;
    }
    return soonest;
}

/* It is also the tick, so a call that could not be sent is tried again. */
static void go_on(struct connector *connector)
{
    struct model *model = connector->state;
    struct model_call *first =
        list_empty(&model->calls) ? NULL : CONTAINER_OF(model->calls.next, struct model_call, link);
    struct model_call *soonest = find_soonest(model);
    struct error error;

    connector->facts.lag_ms = first ? (clock_steady_ns() - first->asked_ns) / NS_PER_MS : 0;
    if (model->call != NULL && model->call != soonest && dispatch_set_aside(model->dispatch)) {
        model->call = NULL;
        model->sending = false;
    }
    if (soonest != NULL && !model->sending && !send_call(model, soonest, &error))
        connector_report(connector, &error);
}

static void rests(struct consignment *consignment)
{
    struct model *model = consignment->context;

    model->call->tries = consignment->tries; /* the trial has one round, and so never rests */
    go_on(model->connector);
}

static void take_out(struct model *model, struct model_call *call)
{
    list_remove(&call->link);
    model->connector->facts.lag_rows -= call->row_count;
}

static void settle(struct model *model, struct model_call *call, const struct consignment *consignment)
{
    struct connector_facts *facts = &model->connector->facts;

    call->error = consignment->error;
    if (consignment->error.code == ERROR_NONE) {
        call->outcome = CALL_ANSWERED;
        facts->rows += call->row_count;
        facts->bytes += call->lines.size + consignment->reply.size;
    } else {
        call->outcome = consignment->refused ? CALL_REFUSED : CALL_FAILED;
        facts->rejected += consignment->refused && call->row_count > 1 ? 0 : call->row_count;
    }
    take_out(model, call);
    call->done(call);
}

static void consigned(struct consignment *consignment)
{
    struct model *model = consignment->context;
    struct model_call *call = model->call;
    struct error why;

    if (call != NULL && consignment->error.code == ERROR_NONE &&
        !model_answer_take(consignment->reply, call->row_count, &call->answer, &why)) {
        dispatch_reject_reply(model->dispatch, &why);
        return;
    }
    model->sending = false;
    model->call = NULL;
    buffer_free(&model->array_text);
    if (call != NULL)
        settle(model, call, consignment);
    go_on(model->connector);
}

static void ask(struct model_port *port, struct model_call *call)
{
    struct model *model = CONTAINER_OF(port, struct model, port);

    call->asked_ns = clock_steady_ns();
    call->tries = (struct tries){.due_ms = call->asked_ns / NS_PER_MS};
    list_append(&model->calls, &call->link);
    model->connector->facts.lag_rows += call->row_count;
    go_on(model->connector);
}

static void withdraw(struct model_port *port, struct model_call *call)
{
    struct model *model = CONTAINER_OF(port, struct model, port);

    take_out(model, call);
    if (model->call == call) {
        dispatch_free(model->dispatch);
        model->dispatch = NULL;
        model->call = NULL;
        model->sending = false;
    }
    go_on(model->connector);
}

static void model_free(struct model *model)
{
    dispatch_free(model->dispatch);
    buffer_free(&model->array_text);
    free(model);
}

static bool start(struct connector *connector, struct error *error)
{
    const struct connector_definition *definition = connector->definition;
    struct model *model = calloc(1, sizeof *model);

    if (model == NULL)
        return error_no_memory(error);
    model->connector = connector;
    model->port = (struct model_port){
        .generation = definition->generation, .name = definition->spec.name, .ask = ask, .withdraw = withdraw};
    list_init(&model->calls);
    if (!send_call(model, NULL, error)) {
        model_free(model);
        return false;
    }
    connector->state = model;
    connector->facts.lag_rows = connector->facts.lag_ms = 0;
    flow_runtime_add_model(connector->site->hub->flows, &model->port);
    return true;
}

static void stop(struct connector *connector)
{
    struct model *model = connector->state;

    list_remove(&model->port.link);
    LIST_EACH(link, &model->calls) {
        struct model_call *call = CONTAINER_OF(link, struct model_call, link);
        take_out(model, call);
        call->done(call);
    }
    model_free(model);
    connector->facts.lag_ms = 0;
    connector_stopped(connector);
}

static bool define(const struct site *site, struct session *session, const struct connector_definition *definition,
                   const struct connector_definition *old, struct error *error)
{
    int64_t batch_rows = 0;

    (void)session, (void)old;
    return dispatch_check(site, definition, MODEL_BATCH_OPTION, NULL, error) &&
           connector_option_count(&definition->spec, MODEL_BATCH_OPTION, 1, MAX_MODEL_BATCH_ROWS, &batch_rows, error);
}

const struct connector_role model_role = {
    .options = MODEL_BATCH_OPTION, .define = define, .start = start, .tick = go_on, .stop = stop};
