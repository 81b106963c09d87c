#include "server/net/warden.h"

#include "base/bounds.h"
#include "base/log.h"
#include "server/net/connection.h"
#include "server/net/passage.h"
#include "server/net/ports.h"

#include <errno.h>
#include <netdb.h>

#define MAX_TURNED_AWAY 128            /* that are being told why. Further ones are just closed */
#define TURNED_AWAY_MS 2000            /* for their first bytes */
#define SMALL_MESSAGE_BYTES (64 * KIB) /* taken however scarce memory is */
#define MAX_SWEEP_MS 1000
#define LOG_PAUSE_NS (60 * NS_PER_SECOND)

void warden_init(struct warden *warden)
{
    list_init(&warden->slowed);
    list_init(&warden->large);
}

/* ---- Refusing */

static void explain(const struct connection *connection, enum refusal refusal, struct error *error)
{
    if (refusal != REFUSAL_TLS) {
        quota_explain(&connection->hub->quota, refusal, error);
    } else if (connection->hub->tls != NULL) {
        error_fill(error, ERROR_INVALID, "this port needs TLS");
        error_fill_hint(error, "connect to %s://HOST:PORT", connection->visit.port == PORT_HTTP ? "https" : "tls");
    } else {
        error_fill(error, ERROR_INVALID, "this port does not speak TLS");
        error_fill_hint(error, "start the server with --tls-cert and --tls-key");
    }
}

static void record(const struct connection *connection, enum refusal refusal, struct error *error)
{
    struct hub *hub = connection->hub;
    int64_t *logged_ns = &hub->warden.logged_ns[refusal];
    int64_t now_ns = clock_steady_ns();

    explain(connection, refusal, error);
    hub->quota.refused[refusal]++;
    if (refusal == REFUSAL_IDLE || (*logged_ns != 0 && now_ns - *logged_ns < LOG_PAUSE_NS))
        return;
    *logged_ns = now_ns;
    log_warning("client_refused", quota_refusal_name(refusal), "refused %s on the %s port: %s",
                connection->visit.address, quota_port_name(connection->visit.port), error->message);
}

void warden_refuse(struct connection *connection, enum refusal refusal)
{
    struct error error;

    record(connection, refusal, &error);
    list_remove(&connection->visit.large_link);
    if (connection->visit.has_spoken)
        connection->protocol->refuse(connection, refusal, &error);
    else
        connection_abort(connection);
}

/* ---- Coming and going */

bool warden_enter(struct connection *connection, enum port port, const struct sockaddr *peer)
{
    struct hub *hub = connection->hub;
    struct visit *visit = &connection->visit;

    *visit = (struct visit){.port = port, .is_local = quota_is_loopback(peer), .quiet_since_ns = clock_steady_ns()};
    getnameinfo(peer, peer->sa_family == AF_INET6 ? sizeof(struct sockaddr_in6) : sizeof(struct sockaddr_in),
                visit->address, sizeof visit->address, NULL, 0, NI_NUMERICHOST);
    visit->verdict = quota_enter(&hub->quota, port, peer, &visit->visitor);
    warden_await_greeting(connection);
    if (visit->visitor != NULL)
        return true;
    visit->greeting_due_ns = visit->quiet_since_ns + TURNED_AWAY_MS * NS_PER_MS;
    if (++hub->warden.turned_away <= MAX_TURNED_AWAY)
        return true;
    record(connection, visit->verdict, &(struct error){0});
    return false;
}

void warden_leave(struct connection *connection)
{
    struct hub *hub = connection->hub;
    struct visit *visit = &connection->visit;

    if (visit->visitor != NULL)
        quota_leave(&hub->quota, visit->port, visit->visitor);
    else if (visit->port != PORT_NONE)
        hub->warden.turned_away--;
    hub->quota.held_bytes -= visit->held_bytes;
    list_remove(&visit->slowed_link);
    list_remove(&visit->large_link);
}

void warden_exempt(struct connection *connection)
{
    warden_leave(connection);
    connection->visit = (struct visit){.port = PORT_NONE};
}

void warden_greeted(struct connection *connection)
{
    connection->visit.greeting_due_ns = 0;
}

void warden_await_greeting(struct connection *connection)
{
    if (connection->visit.greeting_due_ns == 0)
        connection->visit.greeting_due_ns = clock_steady_ns() + connection->hub->quota.limits.handshake_ms * NS_PER_MS;
}

bool warden_peek(struct connection *connection)
{
    struct visit *visit = &connection->visit;
    char first = TLS_FIRST_BYTE;

    if (visit->peeked || visit->port == PORT_NONE)
        return true;
    if (recv(connection->fd, &first, 1, MSG_PEEK) < 0 && (errno == EAGAIN || errno == EINTR))
        return false;
    visit->peeked = true;
    if (first != TLS_FIRST_BYTE) {
        tls_free(&connection->tls);
        visit->verdict = REFUSAL_TLS;
    }
    return true;
}

/* Such a connection still counts as turned away, with that bound and deadline, until it has given its proof. */
static bool claims_to_be_node(const struct connection *connection)
{
    return connection->visit.port == PORT_CLIENT && connection->hub->node_port != NULL &&
           text_starts_with(connection_input(connection), NODE_PREAMBLE);
}

bool warden_may_serve(struct connection *connection)
{
    struct visit *visit = &connection->visit;

    if (visit->port == PORT_NONE)
        return true;
    connection_need(connection, 0); /* only a protocol that says so again is waiting for the rest of a message */
    if (!visit->has_spoken && connection_input(connection).size > 0) {
        visit->has_spoken = true;
        if (connection->hub->tls == NULL && connection_input(connection).bytes[0] == TLS_FIRST_BYTE)
            visit->verdict = REFUSAL_TLS;
        else if (visit->verdict != REFUSAL_TLS && claims_to_be_node(connection))
            visit->verdict = REFUSAL_NONE;
    }
    if (visit->verdict != REFUSAL_NONE && (visit->has_spoken || connection->ended))
        warden_refuse(connection, visit->verdict);
    return visit->verdict == REFUSAL_NONE && (visit->peeked || connection->tls.ssl == NULL);
}

/* ---- Rates */

bool warden_may_request(struct connection *connection)
{
    struct hub *hub = connection->hub;
    struct visit *visit = &connection->visit;

    if (!quota_has_rate(&hub->quota, visit->visitor) || quota_allows(&hub->quota, visit->visitor, clock_steady_ns()))
        return true;
    if (!list_linked(&visit->slowed_link))
        list_append(&hub->warden.slowed, &visit->slowed_link);
    return false;
}

void warden_count_request(struct connection *connection)
{
    if (quota_has_rate(&connection->hub->quota, connection->visit.visitor))
        quota_charge(&connection->hub->quota, connection->visit.visitor, clock_steady_ns());
}

/* The first goes last, so that no connection of an address always finds its requests used up. */
static void wake_slowed(struct warden *warden)
{
    if (!list_empty(&warden->slowed))
        list_append(&warden->slowed, list_shift(&warden->slowed));
    for (struct list *link; (link = list_shift(&warden->slowed)) != NULL;)
        connection_wake(CONTAINER_OF(link, struct connection, visit.slowed_link));
}

/* ---- Memory */

bool warden_is_memory_scarce(const struct hub *hub)
{
    return hub->quota.held_bytes > hub->quota.limits.request_bytes;
}

static struct burden burden_of(const struct connection *connection)
{
    return connection->protocol->burden ? connection->protocol->burden(connection) : (struct burden){0};
}

/* The message that passes the bound is refused, unless another has dawdled, so that slow senders cannot keep it all. */
static void shed(struct connection *growing)
{
    struct hub *hub = growing->hub;
    struct connection *oldest = CONTAINER_OF(hub->warden.large.next, struct connection, visit.large_link);
    bool dawdles = clock_steady_ns() - oldest->visit.large_since_ns > hub->quota.limits.handshake_ms * NS_PER_MS;
    struct connection *chosen = dawdles && connection_is_open(oldest) ? oldest : growing;

    warden_refuse(chosen, REFUSAL_MEMORY);
}

void warden_weigh(struct connection *connection)
{
    struct hub *hub = connection->hub;
    struct visit *visit = &connection->visit;

    if (visit->port == PORT_NONE)
        return;
    struct burden burden = burden_of(connection);
    size_t input = connection_input(connection).size;
    size_t unfinished = burden.unfinished_bytes + (connection->needed > 0 ? input : 0);
    bool grows = input + burden.held_bytes > visit->held_bytes;

    hub->quota.held_bytes += input + burden.held_bytes - visit->held_bytes;
    visit->held_bytes = input + burden.held_bytes;
    if (unfinished <= SMALL_MESSAGE_BYTES || !connection_is_open(connection)) {
        list_remove(&visit->large_link);
    } else if (!list_linked(&visit->large_link)) {
        list_append(&hub->warden.large, &visit->large_link);
        visit->large_since_ns = clock_steady_ns();
    }
    if (visit->greeting_due_ns != 0 && !burden.bounds_greeting && unfinished > hub->quota.limits.handshake_bytes &&
        connection_is_open(connection))
        warden_refuse(connection, REFUSAL_HANDSHAKE_BYTES);
    else if (grows && list_linked(&visit->large_link) && warden_is_memory_scarce(hub))
        shed(connection);
}

/* ---- Deadlines */

static void check_deadlines(struct connection *connection, int64_t now_ns)
{
    struct visit *visit = &connection->visit;
    int64_t idle_ms = connection->hub->quota.limits.idle_ms;

    if (list_linked(&visit->slowed_link) || list_linked(&connection->blocked_link) || passage_is_waiting(connection))
        return; /* the wait is ours */
    if (visit->stirred || burden_of(connection).is_busy)
        visit->quiet_since_ns = now_ns;
    visit->stirred = false;
    if (visit->greeting_due_ns != 0 && now_ns > visit->greeting_due_ns)
        warden_refuse(connection, visit->verdict != REFUSAL_NONE ? visit->verdict : REFUSAL_HANDSHAKE_TIME);
    else if (idle_ms != LIMIT_OFF && now_ns - visit->quiet_since_ns > idle_ms * NS_PER_MS)
        warden_refuse(connection, REFUSAL_IDLE);
}

void warden_tick(struct hub *hub)
{
    const struct client_limits *limits = &hub->quota.limits;
    int64_t shortest_ms =
        limits->idle_ms == LIMIT_OFF ? limits->handshake_ms : MIN(limits->handshake_ms, limits->idle_ms);
    int64_t now_ns = clock_steady_ns();

    if (now_ns >= hub->warden.sweep_due_ns) {
        hub->warden.sweep_due_ns = now_ns + MIN(shortest_ms / 4, MAX_SWEEP_MS) * NS_PER_MS;
        LIST_EACH(link, &hub->connections) {
            struct connection *connection = CONTAINER_OF(link, struct connection, link);
            if (connection->visit.port != PORT_NONE && connection_is_open(connection))
                check_deadlines(connection, now_ns);
        }
        quota_forget(&hub->quota, now_ns);
    }
    wake_slowed(&hub->warden);
}
