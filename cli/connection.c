#include "cli/connection.h"

#include "base/clock.h"
#include "cli/display.h"
#include "cli/signals.h"
#include "cli/terminal.h"
#include "client/endpoint.h"
#include "sim/failure.h"

#include <assert.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define START_PATIENCE_MS 2000
#define RETRY_MS 25
#define CANCEL_PATIENCE_MS 5000
#define MOVING_PATIENCE_MS 30000
#define MOVING_PAUSE_MS 250

struct contact connection_contact(const struct arguments *arguments)
{
    const char *servers = arguments_text(arguments, "server", arguments_variable("WEIR_SERVER", ""));
    bool secure = strcasestr(servers, TLS_SCHEME) != NULL;

    return (struct contact){.servers = servers,
                            .token = arguments_text(arguments, "token", arguments_variable("WEIR_TOKEN", NULL)),
                            .ca_file =
                                arguments_text(arguments, "ca", secure ? arguments_variable("WEIR_CA", NULL) : NULL)};
}

bool connection_read_retry(const struct arguments *arguments, int64_t *retry_ms, struct error *error)
{
    if (strcmp(arguments_text(arguments, "retry", ""), "off") != 0)
        return arguments_duration(arguments, "retry", UINT32_MAX, retry_ms, error);
    *retry_ms = WEIR_NO_RETRY;
    return true;
}

bool connection_should_stop(void *unused)
{
    (void)unused;
    return signals_stop_is_pending();
}

bool connection_error(struct error *error, const struct weir_error *cause)
{
    failure_take(error, cause);
    if (cause->code == WEIR_OK || cause->code > WEIR_ERROR_UNAVAILABLE)
        error->code = ERROR_UNAVAILABLE;
    return false;
}

/* `weir serve &` and a client on the next line of a script start together. */
static bool may_be_starting(const char *servers, const struct weir_error *cause)
{
    struct text first =
        text_trim(text_of(servers + (text_starts_with(text_of(servers), TLS_SCHEME) ? strlen(TLS_SCHEME) : 0)));
    bool local = first.size == 0 || text_starts_with(first, "127.") || text_starts_with(first, "localhost") ||
                 text_starts_with(first, "[::1]");

    return local && cause->code == WEIR_ERROR_DISCONNECTED && strstr(cause->message, strerror(ECONNREFUSED)) != NULL;
}

static enum exit_status dial(struct connection *connection, struct error *error)
{
    const struct weir_client_options options = {.name = "weir " WEIR_VERSION,
                                                .should_stop = connection_should_stop,
                                                .retry_ms = connection->retry_ms,
                                                .ca_file = connection->contact.ca_file,
                                                .token = connection->contact.token};
    int64_t deadline_ns = clock_steady_ns() + START_PATIENCE_MS * NS_PER_MS;
    struct weir_error cause;

    while ((connection->client = weir_client_connect(connection->contact.servers, &options, &cause)) == NULL &&
           may_be_starting(connection->contact.servers, &cause) && clock_steady_ns() < deadline_ns)
        poll(&(struct pollfd){.fd = connection->stop_fd, .events = POLLIN}, 1, RETRY_MS);
    if (connection->client != NULL)
        return EXIT_DONE;
    connection_error(error, &cause);
    if (strstr(cause.message, "TLS failed") != NULL)
        error_fill_hint(error, "tls:// needs a server with --tls-cert, whose certificate is current, names this host, "
                               "and comes from an authority of the system or of --ca FILE");
    else if (cause.code == WEIR_ERROR_DISCONNECTED)
        error_fill_hint(error, "start a server with \"weir serve\", or name one with --server or WEIR_SERVER");
    return cause.code == WEIR_ERROR_INVALID ? EXIT_USAGE : EXIT_FAILED;
}

enum exit_status connection_open_retrying(struct connection *connection, struct contact contact, int64_t retry_ms,
                                          struct error *error)
{
    *connection =
        (struct connection){.contact = contact, .retry_ms = retry_ms, .stop_fd = signals_open(SIGNALS_STOP, error)};
    return connection->stop_fd < 0 ? EXIT_FAILED : dial(connection, error);
}

enum exit_status connection_open(struct connection *connection, struct contact contact, struct error *error)
{
    return connection_open_retrying(connection, contact, 0, error);
}

bool connection_renew(struct connection *connection, struct error *error)
{
    if (connection->client != NULL && weir_client_process(connection->client, NULL))
        return true;
    weir_client_close(connection->client);
    return dial(connection, error) == EXIT_DONE;
}

static void warn(const char *what, const char *why)
{
    struct buffer out = {0};

    buffer_printf(&out, "%s: ", what);
    display_append(&out, text_of(why));
    buffer_append_byte(&out, '\n');
    terminal_notify(STDERR_FILENO, &out);
}

bool connection_move_on(struct connection *connection, const struct error *failure)
{
    struct error ignored;

    if (failure->code != ERROR_UNAVAILABLE || !weir_client_server(connection->client)->clustered ||
        signals_stop_is_pending())
        return false;
    if (connection->moving_until_ns == 0) {
        connection->moving_until_ns = clock_steady_ns() + MOVING_PATIENCE_MS * NS_PER_MS;
        warn("trying again", failure->message);
    }
    while (clock_steady_ns() < connection->moving_until_ns &&
           poll(&(struct pollfd){.fd = connection->stop_fd, .events = POLLIN}, 1, MOVING_PAUSE_MS) <= 0) {
        weir_client_close(connection->client);
        if (dial(connection, &ignored) == EXIT_DONE)
            return weir_client_server(connection->client)->clustered;
    }
    return false;
}

void connection_note_progress(struct connection *connection)
{
    connection->moving_until_ns = 0;
}

void connection_warn_if_stale(const struct weir_result *result)
{
    if (result != NULL && weir_result_is_stale(result))
        warn("stale", "the node has lost touch with its cluster, so this may be out of date");
}

void connection_close(struct connection *connection)
{
    weir_client_close(connection->client);
    if (connection->stop_fd >= 0)
        close(connection->stop_fd);
}

bool connection_wait(struct connection *connection, struct pollfd *others, size_t other_count, int timeout_ms,
                     struct error *error)
{
    struct pollfd all[CONNECTION_MAX_OTHERS + 2] = {
        {.fd = weir_client_descriptor(connection->client), .events = POLLIN},
        {.fd = connection->stop_fd, .events = POLLIN},
    };
    struct weir_error cause;

    assert(other_count <= CONNECTION_MAX_OTHERS);
    for (size_t i = 0; i < other_count; i++)
        all[2 + i] = (struct pollfd){.fd = others[i].fd, .events = others[i].events};
    if (poll(all, 2 + other_count, timeout_ms) < 0 && errno != EINTR)
        return error_set(error, ERROR_UNAVAILABLE, "cannot wait for the server: %s", strerror(errno));
    for (size_t i = 0; i < other_count; i++)
        others[i].revents = all[2 + i].revents;
    return all[0].revents == 0 || weir_client_process(connection->client, &cause) || connection_error(error, &cause);
}

/* Until the request is done, a stop signal is pending or the time is up. */
static bool await(struct connection *connection, const struct weir_request *request, int timeout_ms,
                  struct error *error)
{
    int64_t deadline_ns = clock_steady_ns() + timeout_ms * NS_PER_MS;

    while (!weir_request_is_done(request) && !signals_stop_is_pending() &&
           (timeout_ms < 0 || clock_steady_ns() < deadline_ns)) {
        if (!connection_wait(connection, NULL, 0, timeout_ms, error))
            return weir_request_is_done(request);
    }
    return true;
}

static bool await_cancelled(struct connection *connection, struct weir_request *request, struct error *error)
{
    int number = signals_next(connection->stop_fd);

    connection->interrupted = true;
    weir_request_cancel(request, NULL);
    bool waited = await(connection, request, CANCEL_PATIENCE_MS, error);
    if (number != SIGINT)
        raise(number);
    if (!waited || weir_request_is_done(request))
        return waited;
    error_fill(error, ERROR_UNAVAILABLE, "interrupted before the server answered");
    return error_hint(error, "a write may or may not have been stored");
}

struct weir_result *connection_query(struct connection *connection, const struct weir_query *query, struct error *error)
{
    struct weir_error cause;
    struct weir_request *request = weir_request_query(connection->client, query, &cause);

    connection->interrupted = false;
    if (request != NULL && !(await(connection, request, -1, error) &&
                             (weir_request_is_done(request) || await_cancelled(connection, request, error)))) {
        weir_request_free(request);
        return NULL;
    }
    struct weir_result *result = request != NULL ? weir_request_finish(request, &cause) : NULL;
    if (result == NULL)
        connection_error(error, &cause);
    return result;
}
