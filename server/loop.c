/* The turns of a server's event loop, and how they end. */
#include "base/log.h"
#include "server/auth/auth.h"
#include "server/cluster/peers.h"
#include "server/connect/manager.h"
#include "server/flow/run/runtime.h"
#include "server/internal.h"
#include "server/net/passage.h"

#include <sys/eventfd.h>

#define TICK_NS (100 * NS_PER_MS)
#define STOPPING_NS (3 * NS_PER_SECOND) /* for connections to finish what they had sent */
#define STOPPING_CONNECTORS_NS (20 * NS_PER_SECOND)
#define STOPPING_LINES_NS (30 * NS_PER_SECOND)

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
    server_free_peers(server);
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
    server_stop_listening(server);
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
