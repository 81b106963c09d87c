/* Makes the parts of a server, and frees them. */
#include "server/server.h"

#include "base/entropy.h"
#include "base/log.h"
#include "server/auth/auth.h"
#include "server/cluster/peers.h"
#include "server/connect/manager.h"
#include "server/flow/run/runtime.h"
#include "server/internal.h"
#include "server/net/listener.h"
#include "server/net/passage.h"
#include "server/net/ports.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#define MAX_WORKERS 64

static void end_wait(evutil_socket_t fd, short events, void *context)
{
    (void)fd, (void)events, (void)context;
}

void server_free_peers(struct server *server)
{
    peers_free(server->hub.peers);
    server->hub.peers = NULL;
}

void server_stop_listening(struct server *server)
{
    for (size_t i = 0; i < PORT_END; i++) {
        listener_close(server->listeners[i]);
        server->listeners[i] = NULL;
    }
}

static struct tls_context *load_tls(const struct server_options *options, struct error *error)
{
    struct tls_context *context = tls_server_context(options->tls_certificate, options->tls_key, error);

    if (context == NULL)
        error_fill_hint(
            error, "--tls-cert takes a PEM certificate with its chain, and --tls-key its PEM key without a password");
    else if (tls_context_has_expired(context))
        log_warning("tls_expired", NULL, "the certificate in %s has expired, and clients will refuse it",
                    options->tls_certificate);
    return context;
}

bool server_reload_tls(struct server *server, struct error *error)
{
    struct tls_context *context = load_tls(&server->options, error);

    if (context != NULL)
        tls_context_free(atomic_exchange(&server->reloaded, context));
    return context != NULL;
}

static bool open_warden(struct server *server, struct error *error)
{
    const struct server_options *options = &server->options;
    struct rlimit descriptors = {RLIM_INFINITY, RLIM_INFINITY};

    getrlimit(RLIMIT_NOFILE, &descriptors);
    quota_init(&server->hub.quota, &options->limits, descriptors.rlim_cur);
    if (server->hub.quota.limits.connections < options->limits.connections)
        log_warning("few_descriptors", NULL,
                    "the limit on open files (ulimit -n) leaves room for only %lld connections",
                    (long long)server->hub.quota.limits.connections);
    return options->tls_certificate == NULL || (server->hub.tls = load_tls(options, error)) != NULL;
}

/* Before the store, so that a node which is refused for its options leaves no file. */
static bool prepare_cluster(struct server *server, struct error *error)
{
    const struct cluster_options *options = &server->options.cluster;

    return options->address == NULL ||
           (cluster_check(options, error) && (server->hub.peers = peers_new(&server->hub, error)) != NULL);
}

static bool open_loop(struct server *server, struct error *error)
{
    struct event_config *config = event_config_new();

    if (config != NULL) {
        event_config_set_flag(config, EVENT_BASE_FLAG_NOLOCK);
        server->hub.base = event_base_new_with_config(config);
        event_config_free(config);
    }
    struct event_base *base = server->hub.base;
    if (base == NULL || (server->stop_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)) < 0 ||
        (server->ready_fd = eventfd(0, EFD_CLOEXEC)) < 0)
        return error_set(error, ERROR_UNAVAILABLE, "cannot make an event loop");
    if ((server->workers = workers_new(MAX_WORKERS, error)) == NULL)
        return false;
    server->events[WORKERS_EVENT] =
        event_new(base, workers_descriptor(server->workers), EV_READ | EV_PERSIST, end_wait, NULL);
    server->events[STOP_EVENT] = event_new(base, server->stop_fd, EV_READ, end_wait, NULL);
    server->events[TIMER_EVENT] = evtimer_new(base, end_wait, NULL);
    for (size_t i = 0; i < EVENT_COUNT; i++) {
        if (server->events[i] == NULL || (i != TIMER_EVENT && event_add(server->events[i], NULL) != 0))
            return error_no_memory(error);
    }
    return true;
}

static bool open_store(struct server *server, struct error *error)
{
    const struct server_options *options = &server->options;
    struct store_options store = {options->file, options->memory_bytes, options->result_bytes,
                                  &clock_system, server->workers,       options->cluster.address != NULL};
    uint64_t run_id = 0;

    if (!entropy_fill(&run_id, sizeof run_id, error))
        return false;
    if ((server->hub.store = store_open(&store, error)) == NULL ||
        (server->hub.auth = auth_new(&server->hub, error)) == NULL ||
        (server->hub.flows = flow_runtime_new(server->hub.store, error)) == NULL)
        return false;
    return ((server->hub.notify = notify_new(server->hub.store, run_id)) != NULL &&
            (server->manager = manager_new(&server->hub)) != NULL) ||
           error_no_memory(error);
}

static bool open_ports(struct server *server, struct error *error)
{
    struct hub *hub = &server->hub;
    struct server_addresses *at = &hub->addresses;

    *at = (struct server_addresses){"", server->options.client_port, server->options.data_port,
                                    server->options.http_port};
    bool listening = (server->listeners[PORT_CLIENT] =
                          listener_open(hub, PORT_CLIENT, &client_port, &at->client_port, "--port", error)) != NULL &&
                     (server->listeners[PORT_DATA] =
                          listener_open(hub, PORT_DATA, &data_port, &at->data_port, "--data-port", error)) != NULL &&
                     (server->listeners[PORT_HTTP] =
                          listener_open(hub, PORT_HTTP, &http_port, &at->http_port, "--http-port", error)) != NULL;
    node_table_attach(&server->node_table, hub);
    return listening;
}

static bool open_cluster(struct server *server, struct error *error)
{
    struct hub *hub = &server->hub;

    return server->options.cluster.address == NULL ||
           ((hub->cluster = cluster_new(hub, error)) != NULL && peers_start(hub->peers, error));
}

struct server *server_open(const struct server_options *options, struct error *error)
{
    struct server *server = calloc(1, sizeof *server);

    if (server == NULL) {
        error_no_memory(error);
        return NULL;
    }
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* a write past the file size limit then fails as on a full disk */
    server->options = *options;
    server->hub.options = &server->options;
    server->stop_fd = server->ready_fd = -1;
    hub_init(&server->hub);
    if (open_warden(server, error) && prepare_cluster(server, error) && open_loop(server, error) &&
        open_store(server, error) && listener_check_bind(&server->hub, options->bind, error) &&
        open_ports(server, error) && open_cluster(server, error))
        return server;
    server_close(server);
    return NULL;
}

const struct server_addresses *server_addresses(const struct server *server)
{
    return &server->hub.addresses;
}

int server_ready_descriptor(const struct server *server)
{
    return server->ready_fd;
}

void server_close(struct server *server)
{
    if (server == NULL)
        return;
    server_stop_listening(server);
    server_free_peers(server);
    passage_stop(&server->hub);
    cluster_free(server->hub.cluster);
    server->hub.cluster = NULL;
    manager_free(server->manager);
    flow_runtime_free(server->hub.flows);
    notify_free(server->hub.notify);
    store_close(server->hub.store);
    for (size_t i = 0; i < EVENT_COUNT; i++) {
        if (server->events[i] != NULL)
            event_free(server->events[i]);
    }
    workers_free(server->workers);
    auth_free(server->hub.auth);
    if (server->hub.base != NULL)
        event_base_free(server->hub.base);
    if (server->stop_fd >= 0)
        close(server->stop_fd);
    if (server->ready_fd >= 0)
        close(server->ready_fd);
    quota_free(&server->hub.quota);
    tls_context_free(server->hub.tls);
    tls_context_free(server->reloaded);
    free(server);
}
