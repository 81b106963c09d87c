/* weir serve */
#include "base/log.h"
#include "cli/command.h"
#include "cli/host.h"
#include "cli/signals.h"
#include "cli/terminal.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define MAX_COUNT 100000000
#define MAX_TIMEOUT_MS (INT64_C(365) * 24 * 3600 * 1000)
#define MAX_LOG_REPLICAS 5 /* JetStream's own limit */

static const struct flag flags[] = {
    {"bind", "ADDRESS", .help = "where to listen (127.0.0.1); others need a user"},
    {"port", "N", .help = "the client port (7411); 0 picks a free one"},
    {"data-port", "N", .help = "the port for producers (7412)"},
    {"http-port", "N", .help = "the HTTP port (7413)"},
    {"memory", "SIZE", .help = "the budget for rows kept in memory (1GB)"},
    {"result-memory", "SIZE", .help = "what one result or collection may hold (256MB)"},
    {"allow-origin", "ORIGIN,...", .help = "web pages that may call the HTTP port"},
    {"files", "DIR", .help = "the folder that file sources and sinks may use"},
    {"models", "DIR", .help = "the folder of programs that models may run"},
    {"tls-cert", "FILE", .help = "a PEM certificate chain, for TLS on all ports"},
    {"tls-key", "FILE", .help = "its PEM key; SIGHUP reads both again"},
    {"max-connections", "N", .help = "on the three ports together (20000)"},
    {"max-address-connections", "N|off", .help = "from one address (1000; off for loopback)"},
    {"max-request-rate", "N|off", .help = "a second, by address (10000; off for loopback)"},
    {"handshake-timeout", "TIME", .help = "for TLS and a hello, token or HTTP head (10s)"},
    {"handshake-bytes", "SIZE", .help = "of a hello or token (64KB)"},
    {"idle-timeout", "TIME|off", .help = "for a client that does nothing (10m)"},
    {"request-memory", "SIZE", .help = "for all requests in flight (512MB)"},
    {"cluster", "ADDRESS", .help = "be a node: nats://HOST:PORT[,...]/NAME"},
    {"node-name", "NAME", .help = "in weir_nodes (made from the host and FILE)"},
    {"advertise", "HOST", .help = "where other nodes reach this one (as --bind)"},
    {"cluster-secret", "FILE", .help = "the same on all nodes; needed off loopback"},
    {"cluster-ca", "FILE", .help = "PEM authorities to trust for NATS and nodes"},
    {"cluster-timeout", "TIME", .help = "how long a writer may be silent (3s)"},
    {"cluster-replicas", "N", .help = "copies of a new log (3; 1 on a lone NATS)"},
    {"cluster-log-size", "SIZE", .help = "what a new log keeps (1GB)"},
    {"cluster-log-age", "TIME", .help = "how long a new log keeps it (24h)"},
    {"nats-credentials", "FILE", .help = "a NATS user's JWT and seed"},
    {"nats-cert", "FILE", .help = "a PEM client certificate for NATS"},
    {"nats-key", "FILE", .help = "its PEM key"},
    {0},
};

static bool read_port(const struct arguments *arguments, const char *name, int64_t number, uint16_t *port,
                      struct error *error)
{
    if (!arguments_integer(arguments, name, 0, UINT16_MAX, &number, error))
        return false;
    *port = (uint16_t)number;
    return true;
}

static bool read_off(const struct arguments *arguments, const char *name, int64_t *limit)
{
    bool off = strcmp(arguments_text(arguments, name, ""), "off") == 0;

    if (off)
        *limit = LIMIT_OFF;
    return off;
}

static bool read_count(const struct arguments *arguments, const char *name, int64_t *count, struct error *error)
{
    return read_off(arguments, name, count) || arguments_integer(arguments, name, 1, MAX_COUNT, count, error);
}

static bool read_limits(const struct arguments *arguments, struct client_limits *limits, struct error *error)
{
    return arguments_integer(arguments, "max-connections", 1, MAX_COUNT, &limits->connections, error) &&
           read_count(arguments, "max-address-connections", &limits->address_connections, error) &&
           read_count(arguments, "max-request-rate", &limits->request_rate, error) &&
           arguments_duration(arguments, "handshake-timeout", MAX_TIMEOUT_MS, &limits->handshake_ms, error) &&
           arguments_size(arguments, "handshake-bytes", &limits->handshake_bytes, error) &&
           (read_off(arguments, "idle-timeout", &limits->idle_ms) ||
            arguments_duration(arguments, "idle-timeout", MAX_TIMEOUT_MS, &limits->idle_ms, error)) &&
           arguments_size(arguments, "request-memory", &limits->request_bytes, error);
}

static bool check_alone(const struct arguments *arguments, struct error *error)
{
    for (size_t i = 0; i < arguments->setting_count; i++) {
        struct text name = text_of(arguments->settings[i].name);
        if (text_starts_with(name, "cluster-") || text_starts_with(name, "nats-") ||
            text_in(name, "node-name advertise")) {
            error_fill(error, ERROR_INVALID, "--%s is for a node of a cluster", name.bytes);
            return error_hint(error, "add --cluster nats://HOST:PORT/NAME, or leave it out");
        }
    }
    return true;
}

/* The programs that models run must not inherit it. The text stays where the process was given it. */
static const char *take_variable(const char *name)
{
    const char *value = arguments_variable(name, NULL);

    unsetenv(name);
    return value;
}

static bool read_cluster(const struct arguments *arguments, const char *bind, struct cluster_options *cluster,
                         struct error *error)
{
    const char *password = take_variable("WEIR_NATS_PASSWORD"), *token = take_variable("WEIR_NATS_TOKEN");

    if (arguments_text(arguments, "cluster", NULL) == NULL)
        return check_alone(arguments, error);
    *cluster = (struct cluster_options){
        .address = arguments_text(arguments, "cluster", NULL),
        .node_name = arguments_text(arguments, "node-name", NULL),
        .advertise = arguments_text(arguments, "advertise", NULL),
        .secret_file = arguments_text(arguments, "cluster-secret", NULL),
        .ca_file = arguments_text(arguments, "cluster-ca", NULL),
        .nats_credentials_file = arguments_text(arguments, "nats-credentials", NULL),
        .nats_certificate = arguments_text(arguments, "nats-cert", NULL),
        .nats_key = arguments_text(arguments, "nats-key", NULL),
        .nats_user = arguments_variable("WEIR_NATS_USER", NULL),
        .nats_password = password ? password : token,
    };
    if ((cluster->nats_user == NULL) != (password == NULL)) {
        error_fill(error, ERROR_INVALID, "WEIR_NATS_USER and WEIR_NATS_PASSWORD go together");
        return error_hint(error, "set both, or put a token in WEIR_NATS_TOKEN");
    }
    return arguments_integer(arguments, "cluster-replicas", 1, MAX_LOG_REPLICAS, &cluster->replicas, error) &&
           arguments_size(arguments, "cluster-log-size", &cluster->log_bytes, error) &&
           arguments_duration(arguments, "cluster-log-age", MAX_TIMEOUT_MS, &cluster->log_age_ms, error) &&
           arguments_duration(arguments, "cluster-timeout", MAX_TAKEOVER_MS, &cluster->takeover_ms, error) &&
           cluster_options_check(cluster, bind, error);
}

static bool read_options(const struct arguments *arguments, struct server_options *options, struct error *error)
{
    *options = (struct server_options){
        .file = arguments->operand_count > 0 ? arguments->operands[0] : "weir.db",
        .bind = arguments_text(arguments, "bind", "127.0.0.1"),
        .memory_bytes = SERVER_DEFAULT_MEMORY_BYTES,
        .result_bytes = SERVER_DEFAULT_RESULT_BYTES,
        .allow_origins = arguments_text(arguments, "allow-origin", NULL),
        .files = arguments_text(arguments, "files", NULL),
        .models = arguments_text(arguments, "models", NULL),
        .tls_certificate = arguments_text(arguments, "tls-cert", NULL),
        .tls_key = arguments_text(arguments, "tls-key", NULL),
    };
    if (options->file[0] == '\0')
        return error_set(error, ERROR_INVALID, "the file's name is empty");
    if ((options->tls_certificate == NULL) != (options->tls_key == NULL))
        return error_set(error, ERROR_INVALID, "--tls-cert and --tls-key go together");
    return read_limits(arguments, &options->limits, error) &&
           read_cluster(arguments, options->bind, &options->cluster, error) &&
           read_port(arguments, "port", 7411, &options->client_port, error) &&
           read_port(arguments, "data-port", 7412, &options->data_port, error) &&
           read_port(arguments, "http-port", 7413, &options->http_port, error) &&
           arguments_size(arguments, "memory", &options->memory_bytes, error) &&
           arguments_size(arguments, "result-memory", &options->result_bytes, error);
}

/* Each client takes a descriptor, and the usual soft limit is only 1,024. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

static void announce(const struct server_addresses *at)
{
    struct buffer out = {0};

    buffer_printf(&out, "weir ready client=%s:%u data=%s:%u http=%s:%u\n", at->host, at->client_port, at->host,
                  at->data_port, at->host, at->http_port);
    terminal_notify(STDOUT_FILENO, &out);
}

/* Takes the pending signal. With TLS, SIGHUP asks for the certificate to be read again, and not for a stop. */
static bool reloads(struct server *server, const struct server_options *options, int signal_fd)
{
    struct error error;

    if (options->tls_certificate == NULL || signals_next(signal_fd) != SIGHUP)
        return false;
    if (!server_reload_tls(server, &error))
        log_warning("tls_not_reloaded", NULL, "the earlier certificate stays in use: %s", error.message);
    return true;
}

static void await_end(struct host *host, const struct server_options *options, int signal_fd)
{
    enum { SIGNAL, ENDED, READY };
    struct pollfd events[] = {[SIGNAL] = {.fd = signal_fd, .events = POLLIN},
                              [ENDED] = {.fd = host->ended_fd, .events = POLLIN},
                              [READY] = {.fd = server_ready_descriptor(host->server), .events = POLLIN}};

    for (;;) {
        if (poll(events, COUNT_OF(events), -1) < 0) {
            if (errno != EINTR)
                return;
        } else if (events[READY].revents != 0) {
            announce(server_addresses(host->server));
            events[READY].fd = -1;
        } else if (events[ENDED].revents != 0 || !reloads(host->server, options, signal_fd)) {
            return;
        }
    }
}

static bool serve_until_signal(const struct server_options *options, int signal_fd, struct error *error)
{
    struct host host;

    if (!host_start(&host, options, error))
        return false;
    log_info("started", NULL, "Weir " WEIR_VERSION " serves %s", options->file);
    await_end(&host, options, signal_fd);
    log_info("stopping", NULL, "writing the last rows to disk");
    return host_stop(&host, error);
}

static enum exit_status run(const struct arguments *arguments, struct error *error)
{
    struct server_options options;

    if (!read_options(arguments, &options, error))
        return EXIT_USAGE;
    raise_descriptor_limit();
    if (options.tls_certificate != NULL)
        signal(SIGHUP, SIG_DFL); /* so that it is heard under nohup too */
    int signal_fd = signals_open(SIGNALS_STOP, error);
    if (signal_fd < 0)
        return EXIT_FAILED;
    bool served = serve_until_signal(&options, signal_fd, error);
    close(signal_fd);
    return served ? EXIT_DONE : EXIT_FAILED;
}

const struct command serve_command = {
    .name = "serve",
    .operands = "[FILE]",
    .summary = "run the server on a database file",
    .details = "Serves FILE (weir.db), a plain SQLite database that is created if it is missing.\n"
               "Once it listens, it prints a line that starts with \"weir ready\" and names its\n"
               "addresses. On Ctrl-C or SIGTERM it writes every row to disk and ends.\n"
               "\n"
               "Servers with the same --cluster are nodes that hold the same data, and take over\n"
               "from each other. Its address may start with tls://, and have USER:PASSWORD@ or\n"
               "TOKEN@ before the first host. Other users of the machine can see arguments, so\n"
               "prefer $WEIR_NATS_USER and $WEIR_NATS_PASSWORD, or $WEIR_NATS_TOKEN.\n",
    .examples = "  weir serve\n"
                "  weir serve prices.db --memory 256MB\n"
                "  weir serve test.db --port 0 --data-port 0 --http-port 0\n"
                "  weir serve a.db --cluster nats://nats1,nats2,nats3/prices\n",
    .flags = flags,
    .most_operands = 1,
    .run = run,
};
