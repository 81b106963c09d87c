/* A sink's or a model's rows as the body of a request. */
#include "server/connect/transports/http.h"
#include "server/connect/web/fetch.h"

#include <stdlib.h>

struct poster {
    struct destination destination;
    struct fetch *fetch;
    struct shipment *shipment;
};

/* The other statuses of 4xx speak of the address, the credentials or the moment, and may be different next time. */
static bool blames_rows(long status)
{
    return status == 400 || status == 413 || status == 415 || status == 422;
}

static void on_answer(void *context, const struct fetch_answer *answer)
{
    struct poster *poster = context;
    struct shipment *shipment = poster->shipment;

    poster->fetch = NULL;
    shipment->error = answer->error;
    shipment->refused = blames_rows(answer->status);
    shipment->wait_ms = answer->error.code != ERROR_NONE ? answer->wait_ms : 0;
    shipment->reply = answer->body;
    shipment->done(shipment);
}

static struct text text_or_none(const char *string)
{
    return text_of(string != NULL ? string : "");
}

static struct text encoding_of(const struct message *message)
{
    for (size_t i = 0; i < message->header_count; i++) {
        if (text_is(message->headers[i].name, "Content-Encoding"))
            return message->headers[i].value;
    }
    return text_of("");
}

static bool post(void *sender, struct shipment *shipment, struct error *error)
{
    struct poster *poster = sender;
    const struct message *message = &shipment->messages[0];
    const struct message_header headers[] = {
        {text_of("Content-Type"), text_or_none(shipment->content_type)},
        {text_of("Idempotency-Key"), text_or_none(shipment->idempotency_key)},
        {text_of("Accept"), text_of(shipment->wants_reply ? "application/json" : "")},
        {text_of("Content-Encoding"), encoding_of(message)},
    };
    struct fetch_request request = {
        .destination = &poster->destination,
        .method = http_method_of(poster->destination.spec, "POST"),
        .body = message->body.bytes != NULL ? message->body : text_of(""),
        .headers = headers,
        .header_count = COUNT_OF(headers),
        .must_deliver = true,
        .skips_body = !shipment->wants_reply,
        .done = on_answer,
        .context = poster,
    };

    poster->shipment = shipment;
    return (poster->fetch = fetch_start(&request, error)) != NULL;
}

static void *open_poster(const struct destination *destination, struct error *error)
{
    struct poster *poster = calloc(1, sizeof *poster);

    if (poster == NULL)
        error_no_memory(error);
    else
        poster->destination = *destination;
    return poster;
}

static void close_poster(void *sender)
{
    fetch_cancel(((struct poster *)sender)->fetch);
    free(sender);
}

const struct sender_type http_sender = {
    .options = "user password header. ca method",
    .framing = FRAMING_DOCUMENT,
    .replies = true,
    .open = open_poster,
    .send = post,
    .close = close_poster,
};
