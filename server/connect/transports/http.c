#include "server/connect/transports/http.h"

#include "server/connect/sockets/station.h"

#include <stdlib.h>

#define POLL_OPTIONS "every timeout method body repeat"

/* One of the two kinds. */
struct http_receiver {
    const struct receiver_type *type;
    void *inner;
};

const char *http_method_of(const struct connector_spec *spec, const char *usual)
{
    static const char *const methods[] = {"GET", "POST", "PUT", "PATCH", "DELETE"};
    const char *method = connector_option(spec, "method");

    for (size_t i = 0; method != NULL && i < COUNT_OF(methods); i++) {
        if (text_is(text_of(method), methods[i]))
            return methods[i];
    }
    return method != NULL ? NULL : usual;
}

static bool check_listening(const struct connector_spec *spec, struct error *error)
{
    if (spec->kind == CONNECTOR_SINK)
        return error_set(error, ERROR_INVALID, "a sink can listen on tcp or ws, but not on http");
    for (size_t i = 0; i < spec->option_count; i++) {
        if (text_in(text_of(spec->options[i].name), POLL_OPTIONS))
            return error_set(error, ERROR_INVALID, "`%s` is for a source that polls, and this one listens",
                             spec->options[i].name);
    }
    return true;
}

static bool check(const struct destination *destination, struct error *error)
{
    const struct connector_spec *spec = destination->spec;

    if (!station_check(destination, error))
        return false;
    if (station_would_listen(spec))
        return check_listening(spec, error);
    if (http_method_of(spec, "GET") == NULL)
        return error_set(error, ERROR_INVALID, "`method` must be GET, POST, PUT, PATCH or DELETE");
    return spec->kind == CONNECTOR_SINK || spec->kind == CONNECTOR_MODEL || http_poll_check(spec, error);
}

static void *open_receiver(const struct destination *destination, struct source *source, struct error *error)
{
    struct http_receiver *receiver = malloc(sizeof *receiver);

    if (receiver == NULL) {
        error_no_memory(error);
        return NULL;
    }
    receiver->type = station_would_listen(destination->spec) ? &http_hook : &http_poller;
    if ((receiver->inner = receiver->type->open(destination, source, error)) != NULL)
        return receiver;
    free(receiver);
    return NULL;
}

static void resume(void *opened)
{
    struct http_receiver *receiver = opened;

    receiver->type->resume(receiver->inner);
}

static void stored(void *opened, uint64_t number)
{
    struct http_receiver *receiver = opened;

    if (receiver->type->stored != NULL)
        receiver->type->stored(receiver->inner, number);
}

static void close_receiver(void *opened)
{
    struct http_receiver *receiver = opened;

    receiver->type->close(receiver->inner);
    free(receiver);
}

static const struct receiver_type either = {.options = POLL_OPTIONS " user password header. ca listen tls_cert tls_key",
                                            .open = open_receiver,
                                            .resume = resume,
                                            .stored = stored,
                                            .close = close_receiver};

const struct transport http_transport = {
    .schemes = "http https", .check = check, .receiver = &either, .sender = &http_sender};
