/* A link's way to its Hello: each address in turn, until one connects, passes TLS and is to its taste. */
#include "base/clock.h"
#include "client/link_internal.h"
#include "client/report.h"

#include <errno.h>

/* A program that was away this long before the Hello may have missed the server's deadline for it. */
#define ABSENCE_NS NS_PER_SECOND

static void restart_deadline(struct link *link)
{
    int64_t timeout_ns = link->settings->connect_timeout_ms * NS_PER_MS;

    link->stepped_ns = clock_steady_ns();
    poller_schedule(link->settings->poller, &link->watch, link->stepped_ns + timeout_ns);
}

/* The next step comes from the poller, since the handler may hear of it only there. */
void link_dial_give_up(struct link *link, const struct error *reason)
{
    struct error earlier = link->error;

    link_socket_close(link);
    buffer_clear(&link->input);
    error_fill(&link->error, reason->code, "%s%s %s: %s", earlier.message,
               earlier.code ? "; nor to" : "cannot connect to", link->endpoint->label, reason->message);
    error_fill_hint(&link->error, "%s", reason->hint[0] ? reason->hint : "is \"weir serve\" running there?");
    link->state = LINK_IDLE;
    poller_schedule(link->settings->poller, &link->watch, 0);
}

void link_dial(struct link *link, const struct endpoint *endpoint)
{
    struct error error;

    link->endpoint = endpoint;
    link->state = LINK_DIALING;
    restart_deadline(link);
    if (!link_socket_connect(link, &error))
        link_dial_give_up(link, &error);
}

void link_dial_round(struct link *link, const struct endpoint_list *list, const struct endpoint *first,
                     enum link_taste taste)
{
    link->round = list;
    link->endpoints_left = list->count - 1;
    link->taste = taste;
    link_dial(link, first);
}

bool link_dial_next(struct link *link)
{
    if (link->endpoints_left > 0) {
        link->endpoints_left--;
        link_dial(link, endpoint_after(link->round, link->endpoint));
        return true;
    }
    if (link->taste != LINK_PREFER_FRESH || link->fallback == NULL)
        return false;
    link->taste = LINK_ANY;
    link_dial(link, link->fallback);
    return true;
}

bool link_dial_check_taste(struct link *link, const Weir__Wire__Welcome *welcome, struct error *error)
{
    if (!welcome->stale || link->taste == LINK_ANY)
        return true;
    if (link->fallback == NULL || welcome->seq > link->fallback_seq) {
        link->fallback = link->endpoint;
        link->fallback_seq = welcome->seq;
    }
    return (link->taste == LINK_PREFER_FRESH && link->endpoints_left == 0 && link->fallback == link->endpoint) ||
           error_set(error, ERROR_UNAVAILABLE, "this node is stale");
}

/* The Hello goes by itself, so that queued requests reach no server but the one that is kept. */
static bool greet(struct link *link, struct error *error)
{
    Weir__Wire__Hello hello = WEIR__WIRE__HELLO__INIT;
    Weir__Wire__Request request = WEIR__WIRE__REQUEST__INIT;
    struct buffer frame = {0};

    hello.protocol_version = PROTOCOL_VERSION;
    hello.client_name = (char *)link->settings->client_name;
    hello.token = (char *)link->settings->token;
    request.id = HELLO_ID;
    request.body_case = WEIR__WIRE__REQUEST__BODY_HELLO;
    request.hello = &hello;
    if (!frame_append(&frame, &request.base, error))
        return false;
    /* A failed connect shows here. A new socket always has room for so few bytes. */
    bool sent =
        (link_socket_send(link, frame.bytes, frame.size) == (ssize_t)frame.size && link_socket_watch(link, EPOLLIN)) ||
        link_socket_failure(link, error);
    buffer_free(&frame);
    link->state = LINK_GREETING;
    restart_deadline(link);
    return sent;
}

static bool shake_hands(struct link *link, struct error *error)
{
    if (link->state == LINK_DIALING && !tls_start(&link->tls, link->settings->tls, link->socket, link->endpoint->host))
        return error_no_memory(error);
    link->state = LINK_SECURING;
    if (tls_shake_hands(&link->tls))
        return greet(link, error);
    if (errno != EAGAIN)
        return link_socket_failure(link, error);
    restart_deadline(link);
    return link_socket_watch(link, link->tls.read_needs_output ? EPOLLOUT : EPOLLIN) ||
           link_socket_failure(link, error);
}

/* Whether the server took the connection and gave up on it while the program did not run the client. */
static bool has_overslept(const struct link *link, uint32_t events)
{
    return !(events & (EPOLLERR | EPOLLHUP)) && clock_steady_ns() - link->stepped_ns > ABSENCE_NS &&
           link_is_hung_up(link);
}

bool link_dial_advance(struct link *link, uint32_t events, struct error *error)
{
    if (!has_overslept(link, events))
        return link->settings->tls != NULL ? shake_hands(link, error) : greet(link, error);
    link_socket_close(link);
    link_dial(link, link->endpoint);
    return true;
}
