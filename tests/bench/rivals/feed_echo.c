/* The yardstick for latency: a child process that sends each row straight back over loopback TCP. */
#include "tests/bench/feed.h"
#include "tests/bench/rivals/peer.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <unistd.h>

struct state {
    struct peer peer;
    int socket;
};

static bool fail(struct error *error)
{
    return error_set(error, ERROR_UNAVAILABLE, "the echo failed: %s", strerror(errno));
}

static bool send_at_once(int socket)
{
    return setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0;
}

/* Ends when the other side closes. */
static void echo(int listener)
{
    int connection = accept(listener, NULL, NULL);
    struct tick tick;

    for (bool open = send_at_once(connection); open;)
        open = recv(connection, &tick, sizeof tick, MSG_WAITALL) == sizeof tick &&
               write(connection, &tick, sizeof tick) == sizeof tick;
    _exit(0);
}

static bool open_feed(struct feed *feed, const struct bench_options *options, struct error *error)
{
    struct state *state = feed->state;
    int listener = peer_bind(&state->peer.port, error);
    const struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(state->peer.port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};

    (void)options;
    state->peer.stop_signal = SIGKILL;
    state->socket = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (listener < 0)
        return false;
    if (state->socket >= 0 && listen(listener, 1) == 0 && send_at_once(state->socket) &&
        connect(state->socket, (const struct sockaddr *)&address, sizeof address) == 0 &&
        (state->peer.process = fork()) == 0) {
        close(state->socket);
        echo(listener);
    }
    feed->server = state->peer.process;
    bool started = feed->server > 0 || fail(error);
    close(listener);
    return started;
}

static bool has_room(const struct feed *feed)
{
    return feed->sent == feed->acknowledged;
}

static bool send_batch(struct feed *feed, const struct tick *ticks, size_t count, struct error *error)
{
    const struct state *state = feed->state;

    return write(state->socket, ticks, count * sizeof *ticks) == (ssize_t)(count * sizeof *ticks) || fail(error);
}

/* Blocks in the read itself, which is the shortest way. */
static bool receive(struct feed *feed, int64_t timeout_ns, struct error *error)
{
    const struct state *state = feed->state;
    struct tick tick;

    (void)timeout_ns;
    if (has_room(feed))
        return true;
    if (recv(state->socket, &tick, sizeof tick, MSG_WAITALL) != sizeof tick)
        return fail(error);
    feed_deliver(feed, tick.symbol, tick.size);
    feed->acknowledged++;
    return true;
}

static bool count_rows(struct feed *feed, int64_t *stored, struct error *error)
{
    (void)error;
    *stored = (int64_t)feed->acknowledged;
    return true;
}

static bool close_feed(struct feed *feed, struct error *error)
{
    struct state *state = feed->state;

    (void)error;
    close(state->socket);
    peer_stop(&state->peer);
    return true;
}

const struct feed_type echo_feed = {sizeof(struct state), open_feed, has_room, send_batch, receive,
                                    count_rows,           close_feed};
