#include "server/server.h"

#include "base/entropy.h"
#include "base/log.h"
#include "server/auth/auth.h"
#include "server/cluster/node_table.h"
#include "server/cluster/peers.h"
#include "server/connect/manager.h"
#include "server/flow/run/runtime.h"
#include "server/net/listener.h"
#include "server/net/passage.h"
#include "server/net/ports.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#define MAX_WORKERS 64
#define TICK_NS (100 * NS_PER_MS)
#define STOPPING_NS (3 * NS_PER_SECOND) /* for connections to finish what they had sent */
#define STOPPING_CONNECTORS_NS (20 * NS_PER_SECOND)
#define STOPPING_LINES_NS (30 * NS_PER_SECOND)

enum { WORKERS_EVENT, STOP_EVENT, TIMER_EVENT, EVENT_COUNT };

struct server {
    struct server_options options;
    struct hub hub;
    struct workers *workers;
    struct manager *manager;
    struct node_table node_table;
    struct listener *listeners[PORT_END];
    struct event *events[EVENT_COUNT]; /* they only end the wait; each turn looks at everything */
    int stop_fd, ready_fd;
    bool ready;
    struct error refusal; /* why the cluster will not have this file, if it has a code */
    atomic_bool stopping;
    struct tls_context *_Atomic reloaded; /* on its way to the hub */
    int64_t tick_due_ns;
    int64_t timer_due_ns;
};

static void end_wait(evutil_socket_t fd, short events, void *context)
{
    (void)fd, (void)events, (void)context;
}

static void wait_for_events(struct server *server)
{
    int64_t now_ns = clock_steady_ns();
    int64_t due_ns = MIN(server->tick_due_ns, notify_due_ns(server->hub.notify));
    bool busy = due_ns <= now_ns || hub_has_work(&server->hub) || workers_has_deferred(server->workers) ||
                manager_has_work(server->manager);

    if (!busy && (due_ns != server->timer_due_ns || !evtimer_pending(server->events[TIMER_EVENT], NULL))) {
        server->timer_due_ns = due_ns;
        evtimer_add(server->events[TIMER_EVENT], (&(struct timeval){0, (due_ns - now_ns) / 1000 + 1}));
    }
    event_base_loop(server->hub.base, busy ? EVLOOP_ONCE | EVLOOP_NONBLOCK : EVLOOP_ONCE);
}

static void take_reloaded(struct server *server)
{
    if (atomic_load_explicit(&server->reloaded, memory_order_relaxed) == NULL)
        return;
    tls_context_free(server->hub.tls);
    server->hub.tls = atomic_exchange(&server->reloaded, NULL);
    log_info("tls_reloaded", NULL, "new connections get the certificate that is now in %s",
             server->options.tls_certificate);
}

static void tick_cluster(struct server *server)
{
    if (server->hub.peers != NULL)
        peers_tick(server->hub.peers);
    if (server->hub.cluster != NULL && !cluster_tick(server->hub.cluster, &server->refusal))
        atomic_store(&server->stopping, true);
    if (server->hub.cluster != NULL)
        passage_tick(&server->hub);
}

static void note_ready(struct server *server)
{
    if (server->ready || (server->hub.cluster != NULL && !cluster_has_started(server->hub.cluster)))
        return;
    server->ready = true;
    eventfd_write(server->ready_fd, 1);
}

static void free_peers(struct server *server)
{
    peers_free(server->hub.peers);
    server->hub.peers = NULL;
}

/* All the input that is there becomes commits before anything is pushed, so pushes merge as the load grows. */
static void turn(struct server *server)
{
    wait_for_events(server);
    hub_serve(&server->hub);
    if (clock_steady_ns() >= server->tick_due_ns) {
        server->tick_due_ns = clock_steady_ns() + TICK_NS;
        take_reloaded(server);
        warden_tick(&server->hub);
        auth_tick(server->hub.auth);
        store_tick(server->hub.store);
        flow_runtime_tick(server->hub.flows);
        manager_tick(server->manager);
        tick_cluster(server);
    }
    workers_poll(server->workers);
    manager_follow(server->manager);
    notify_flush(server->hub.notify);
    hub_serve(&server->hub);
}

static void stop_listening(struct server *server)
{
    for (size_t i = 0; i < PORT_END; i++) {
        listener_close(server->listeners[i]);
        server->listeners[i] = NULL;
    }
}

static bool drain(struct server *server, struct error *error)
{
    hub_close_all(&server->hub);
    manager_stop(server->manager);
    for (int64_t end_ns = clock_steady_ns() + STOPPING_CONNECTORS_NS;
         !manager_has_stopped(server->manager) && clock_steady_ns() < end_ns;)
        turn(server);
    flow_runtime_stop(server->hub.flows);
    if (server->hub.cluster != NULL)
        cluster_retire(server->hub.cluster);
    free_peers(server);
    bool stored = true;
    do { /* a file that is being decoded becomes an ingest, and a source that is late has its next one to decode */
        while (workers_busy(server->workers))
            workers_wait(server->workers);
        stored = store_drain(server->hub.store, error) && stored;
    } while (workers_busy(server->workers));
    hub_close_all(&server->hub); /* those that connectors have let go of */
    return stored;
}

bool server_run(struct server *server, struct error *error)
{
    while (!atomic_load(&server->stopping)) {
        note_ready(server);
        turn(server);
    }
    event_base_loop(server->hub.base, EVLOOP_ONCE | EVLOOP_NONBLOCK); /* accepts those who have connected already */
    stop_listening(server);
    if (server->hub.peers != NULL)
        peers_stop(server->hub.peers);
    int64_t started_ns = clock_steady_ns();
    bool lines_left = false;
    for (int64_t waited_ns = 0; !list_empty(&server->hub.connections); waited_ns = clock_steady_ns() - started_ns) {
        lines_left = hub_stop_reading(&server->hub);
        if (waited_ns > (lines_left ? STOPPING_LINES_NS : STOPPING_NS))
            break;
        turn(server);
        lines_left = false;
    }
    bool drained = drain(server, error);
    if (server->refusal.code != ERROR_NONE) {
        *error = server->refusal;
        return false;
    }
    return drained &&
           (!lines_left || error_set(error, ERROR_UNAVAILABLE,
                                     "a producer of lines was still sending, and the rest of its lines are lost"));
}

void server_stop(struct server *server)
{
    atomic_store(&server->stopping, true);
    eventfd_write(server->stop_fd, 1);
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
           ((hub->cluster = cluster_new(hub, error)) != NULL && (hub->peers = peers_new(hub, error)) != NULL);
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
    if (open_warden(server, error) && open_loop(server, error) && open_store(server, error) &&
        listener_check_bind(&server->hub, options->bind, error) && open_ports(server, error) &&
        open_cluster(server, error))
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
    stop_listening(server);
    free_peers(server);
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
