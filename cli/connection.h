/* A command's link to a server, whose waits end on Ctrl-C or SIGTERM. */
#pragma once

#include "cli/command.h"
#include "client/weir.h"

#include <poll.h>

#define CONNECTION_MAX_OTHERS 2

// clang-format off
#define SERVER_FLAG {"server", "HOST:PORT,...", .help = "the server ($WEIR_SERVER, or 127.0.0.1:7411)"}, \
    {"ca", "FILE", .help = "the authorities to trust for tls:// ($WEIR_CA)"}, \
    {"token", "TOKEN", .help = "for a server that has users ($WEIR_TOKEN)"}
// clang-format on

/* Where a server is, and how to reach it. */
struct contact {
    const char *servers; /* empty for the default */
    const char *ca_file; /* or NULL */
    const char *token;   /* or NULL */
};

struct connection {
    struct contact contact;
    int64_t retry_ms;
    struct weir_client *client;
    int64_t moving_until_ns; /* for connection_move_on; 0 while all is well */
    int stop_fd;             /* of SIGNALS_STOP */
    bool interrupted;        /* the last query took a stop signal */
};

/* From the flags of SERVER_FLAG, or their variables. */
struct contact connection_contact(const struct arguments *arguments);
/* From --retry DURATION|off, as the library's `retry_ms`. Leaves it as it is when the flag is absent. */
bool connection_read_retry(const struct arguments *arguments, int64_t *retry_ms, struct error *error);

/* Blocks the stop signals and connects, giving a server on this machine a moment to start. Borrows the strings. A
 * malformed address is EXIT_USAGE. Close the connection whatever the outcome. */
enum exit_status connection_open(struct connection *connection, struct contact contact, struct error *error);
/* The same, with the client's `retry_ms`. */
enum exit_status connection_open_retrying(struct connection *connection, struct contact contact, int64_t retry_ms,
                                          struct error *error);
/* Connects again if the connection has been lost. */
bool connection_renew(struct connection *connection, struct error *error);
/* Whether work that failed for this reason may succeed if it is begun again, on this node of a cluster or another. If
 * so, this says so on standard error and connects anew, for up to 30 s after the first of such failures in a row. */
bool connection_move_on(struct connection *connection, const struct error *failure);
/* Says that the work has come further than before. */
void connection_note_progress(struct connection *connection);
/* Warns on standard error if a stale node gave the result. */
void connection_warn_if_stale(const struct weir_result *result);
void connection_close(struct connection *connection);

/* Waits for the server, a stop signal, one of `others` or the time limit (-1 for none), then runs the library's
 * callbacks. A signal is left pending. Fails as weir_client_process does. */
bool connection_wait(struct connection *connection, struct pollfd *others, size_t other_count, int timeout_ms,
                     struct error *error);

/* Runs a query, and returns its result for the caller to free, or NULL. A stop signal cancels it, and the answer still
 * says whether it took effect; a second one gives up waiting. SIGINT is taken, and other signals stay pending. */
struct weir_result *connection_query(struct connection *connection, const struct weir_query *query,
                                     struct error *error);

/* For the library's `should_stop`. */
bool connection_should_stop(void *unused);
/* Fills *error from the library's, and returns false. */
bool connection_error(struct error *error, const struct weir_error *cause);
