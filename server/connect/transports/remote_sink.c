/* Another Weir as a sink. Its client port tells its HTTP port, where /v1/ingest stores each idempotency key once. */
#include "server/connect/transports/http.h"
#include "server/connect/transports/remote.h"
#include "store/sql/url.h"

#include <stdlib.h>

struct remote_sender {
    struct destination given;
    struct remote_link *link;
    struct shipment *shipment;

    /* The same server, as the HTTP sender is told of it. */
    struct buffer url, authorization;
    struct connector_option options[2];
    struct connector_spec spec;
    struct address address;
    struct destination destination;
    void *poster;
    struct shipment posted;
};

static bool describe(struct remote_sender *sender, uint16_t http_port)
{
    const struct address *given = sender->given.address;
    const char *scheme = remote_link_is_secure(given) ? "https" : "http";
    const char *ca = connector_option(sender->given.spec, "ca");

    buffer_clear(&sender->url);
    buffer_printf(&sender->url, strchr(given->host, ':') ? "%s://[%s]:%u" : "%s://%s:%u", scheme, given->host,
                  http_port);
    buffer_append_string(&sender->url, "/v1/ingest/");
    url_append_encoded(&sender->url, text_of(given->path));
    buffer_clear(&sender->authorization);
    buffer_printf(&sender->authorization, "Bearer %s", given->password ? given->password : "");
    const char *authorization = buffer_string(&sender->authorization);
    sender->spec = *sender->given.spec;
    sender->spec.options = sender->options;
    sender->spec.option_count = 0;
    if (given->password != NULL)
        sender->options[sender->spec.option_count++] =
            (struct connector_option){"header.Authorization", .value = authorization};
    if (ca != NULL)
        sender->options[sender->spec.option_count++] = (struct connector_option){"ca", .value = ca};
    sender->address = *given;
    sender->address.scheme = scheme;
    sender->address.user = sender->address.password = NULL;
    sender->address.port = http_port;
    sender->address.url = buffer_string(&sender->url);
    sender->destination =
        (struct destination){sender->given.site, &sender->spec, &sender->address, sender->given.connector_id};
    return authorization != NULL && sender->address.url != NULL;
}

/* The link has served its purpose after the Welcome, so this always ends it. */
static bool welcomed(void *context, const Weir__Wire__Reply *reply, struct error *error)
{
    struct remote_sender *sender = context;

    if (!describe(sender, (uint16_t)reply->welcome->http_port))
        return error_no_memory(error);
    if ((sender->poster = http_sender.open(&sender->destination, error)) != NULL)
        *error = (struct error){0};
    return false;
}

static void forget_port(struct remote_sender *sender)
{
    if (sender->poster != NULL)
        http_sender.close(sender->poster);
    sender->poster = NULL;
}

/* After a failure the server may be back with another port. */
static void answered(struct shipment *posted)
{
    struct remote_sender *sender = posted->context;
    struct shipment *shipment = sender->shipment;

    shipment->error = posted->error;
    shipment->refused = posted->refused;
    shipment->wait_ms = posted->wait_ms;
    if (posted->error.code != ERROR_NONE)
        forget_port(sender);
    shipment->done(shipment);
}

static bool post(struct remote_sender *sender, struct error *error)
{
    sender->posted = *sender->shipment;
    sender->posted.done = answered;
    sender->posted.context = sender;
    return http_sender.send(sender->poster, &sender->posted, error);
}

static void link_ended(void *context, const struct error *why)
{
    struct remote_sender *sender = context;
    struct shipment *shipment = sender->shipment;

    shipment->error = *why;
    remote_link_close(sender->link);
    sender->link = NULL;
    if (why->code != ERROR_NONE || !post(sender, &shipment->error))
        shipment->done(shipment);
}

static bool send_rows(void *context, struct shipment *shipment, struct error *error)
{
    struct remote_sender *sender = context;

    sender->shipment = shipment;
    if (sender->poster != NULL)
        return post(sender, error);
    sender->link =
        remote_link_open(&sender->given, (struct remote_listener){welcomed, link_ended, NULL, sender}, error);
    return sender->link != NULL;
}

static void close_sender(void *context)
{
    struct remote_sender *sender = context;

    remote_link_close(sender->link);
    forget_port(sender);
    buffer_free(&sender->url);
    buffer_free(&sender->authorization);
    free(sender);
}

static void *open_sender(const struct destination *destination, struct error *error)
{
    struct remote_sender *sender = calloc(1, sizeof *sender);

    if (sender == NULL)
        error_no_memory(error);
    else
        sender->given = *destination;
    return sender;
}

const struct sender_type remote_sender = {.options = "password ca",
                                          .framing = FRAMING_DOCUMENT,
                                          .open = open_sender,
                                          .send = send_rows,
                                          .close = close_sender};
