#include "server/net/connection_socket.h"

#include "base/bounds.h"

#include <errno.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#define FIRST_READ_BYTES (4 * KIB)
#define LAST_INPUT_BYTES (8 * MIB) /* more than the kernel holds by default */
#define KEPT_BUFFER_BYTES (2 * MIB)
#define BACKLOG_BYTES (16 * KIB)

static void note_failure(struct connection *connection, int number)
{
    if (connection->failure == 0)
        connection->failure = number;
}

/* Returns whether there may be more. TLS gives a record at a time, and one that is begun is read to its end. */
static bool read_some(struct connection *connection, size_t bound)
{
    struct buffer *input = &connection->input;
    struct tls *tls = &connection->tls;
    char *room = buffer_reserve(input, FIRST_READ_BYTES - 1);

    if (room == NULL)
        return false;
    size_t room_size = (tls->ssl ? input->capacity : MIN(input->capacity, bound)) - input->size;
    ssize_t size = tls->ssl ? tls_read(tls, room, room_size) : recv(connection->fd, room, room_size, 0);
    if (size > 0) {
        input->size += (size_t)size;
        connection->arrived += (size_t)size;
    } else if (size == 0 || (errno != EAGAIN && errno != EINTR)) {
        connection->ended = true;
        note_failure(connection, size == 0 ? 0 : errno);
    }
    return size > 0 && (tls->ssl != NULL || (size_t)size == room_size);
}

void connection_read(struct connection *connection, size_t bound)
{
    struct buffer *input = &connection->input;

    if (connection->tls.ssl != NULL && !warden_peek(connection))
        return;
    connection->visit.stirred = true;
    buffer_consume(input, connection->consumed);
    connection->consumed = 0;
    for (bool more = true; more && (input->size < bound || tls_has_input(&connection->tls));)
        more = read_some(connection, bound);
    if (input->size >= BACKLOG_BYTES)
        connection->backlog_ns = clock_steady_ns();
    if (input->failed)
        connection_abort(connection);
    connection_wake(connection);
}

void connection_read_rest(struct connection *connection)
{
    if (!connection->ended)
        connection_read(connection, connection_input(connection).size + LAST_INPUT_BYTES);
}

void connection_cut(struct connection *connection)
{
    connection_read_rest(connection);
    if (connection->ended)
        return;
    shutdown(connection->fd, SHUT_RDWR); /* further input is answered with a reset */
    note_failure(connection, ECONNABORTED);
    connection_read_rest(connection);
}

void connection_empty_buffer(struct buffer *buffer)
{
    buffer->size = 0;
    if (buffer->capacity > KEPT_BUFFER_BYTES)
        buffer_free(buffer);
}

void connection_send(struct connection *connection)
{
    struct buffer *output = &connection->output;

    if (connection->sent < output->size && !connection->gone) {
        struct text rest = {output->bytes + connection->sent, output->size - connection->sent};
        ssize_t size = connection->tls.ssl ? tls_write(&connection->tls, rest.bytes, rest.size)
                                           : send(connection->fd, rest.bytes, rest.size, MSG_NOSIGNAL);
        if (size >= 0) {
            connection->sent += (size_t)size;
            connection->visit.stirred = true;
            if (connection->writing && evtimer_pending(connection->alarm, NULL))
                connection_set_alarm(connection, connection->alarm_ms);
        } else if (errno != EAGAIN && errno != EINTR) {
            note_failure(connection, errno);
            connection->gone = true;
            connection_wake(connection);
        }
    }
    if (connection->sent == output->size || connection->gone) {
        connection_empty_buffer(output);
        connection->sent = 0;
    } else if (connection->sent > output->size / 2) {
        buffer_consume(output, connection->sent);
        connection->sent = 0;
    }
}

bool connection_is_delivered(struct connection *connection)
{
    int number = 0;
    int unacknowledged = 0;

    if (ioctl(connection->fd, SIOCOUTQ, &unacknowledged) != 0 ||
        getsockopt(connection->fd, SOL_SOCKET, SO_ERROR, &number, &(socklen_t){sizeof number}) != 0)
        number = errno;
    note_failure(connection, number);
    connection->gone = connection->gone || connection->failure != 0;
    return !connection->gone && connection->output.size == 0 && unacknowledged == 0;
}

bool connection_is_established(struct connection *connection)
{
    if (connection->tls.ssl == NULL || tls_shake_hands(&connection->tls))
        return true;
    if (errno != EAGAIN) {
        note_failure(connection, errno);
        connection->ended = connection->gone = true;
    }
    return false;
}

void connection_probe_after(struct connection *connection, int64_t ms)
{
    int seconds = (int)((ms + 999) / 1000);

    setsockopt(connection->fd, IPPROTO_TCP, TCP_KEEPIDLE, &seconds, sizeof seconds);
    setsockopt(connection->fd, IPPROTO_TCP, TCP_KEEPINTVL, &seconds, sizeof seconds);
    setsockopt(connection->fd, IPPROTO_TCP, TCP_KEEPCNT, &(int){3}, sizeof(int));
}

void connection_reset(struct connection *connection)
{
    setsockopt(connection->fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
    connection_abort(connection);
}

void connection_explain(const struct connection *connection, struct error *error)
{
    if (connection->tls.trouble != NULL)
        error_fill(error, ERROR_UNAVAILABLE, "TLS failed: %s", connection->tls.trouble);
    else if (connection->failure != 0)
        error_fill(error, ERROR_UNAVAILABLE, "the connection broke: %s", strerror(connection->failure));
    else if (connection->input.failed || connection->output.failed)
        error_no_memory(error);
    else
        error_fill(error, ERROR_UNAVAILABLE, "the other side closed the connection");
}
