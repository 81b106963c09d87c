#include "server/cluster/peers.h"

#include "base/log.h"
#include "server/cluster/file_transfer.h"
#include "server/cluster/guest.h"
#include "server/cluster/registry.h"
#include "server/cluster/timing.h"

#include <sodium.h>
#include <stdlib.h>

/* Added to the times that follow --cluster-timeout, for a machine that is busy. */
#define SLACK_MS 2000
#define IDLE_REDIAL_MS 1000

struct peers {
    struct switchboard board;
    struct timing timing;
    struct forwarder *forwarder;
    struct cluster_watch watch;

    struct channel writer;
    bool dialled, linked; /* `writer` is in use; and the forwarder has taken it */
    int64_t dialled_ms, logged_ms;
    int64_t failing_ms; /* since when the writer has been out of reach, or 0 */

    struct file_taker *taker;
    void (*copied)(void *context, const struct error *error); /* while a copy is asked for */
    void *copy_context;
};

struct switchboard *peers_switchboard(struct peers *peers)
{
    return &peers->board;
}

/* ---- The link to the writer */

static struct peers *peers_of(struct channel *writer)
{
    return CONTAINER_OF(writer, struct peers, writer);
}

static bool opened(struct channel *channel, struct error *error)
{
    struct peers *peers = peers_of(channel);

    peers->failing_ms = 0;
    peers->linked = forwarder_link(peers->forwarder);
    return peers->linked || error_set(error, ERROR_UNAVAILABLE, "this node has been the writer meanwhile");
}

static bool take(struct channel *channel, const Weir__Nodes__Message *message, struct error *error)
{
    return forwarder_take(peers_of(channel)->forwarder, message, error);
}

static bool give(struct channel *channel, struct buffer *out)
{
    return forwarder_next(peers_of(channel)->forwarder, out);
}

/* Not at once: a writer that has died is out of reach until another takes over. */
static void log_failure(struct peers *peers, const struct error *reason)
{
    int64_t now_ms = timing_now_ms();

    if (peers->failing_ms == 0)
        peers->failing_ms = now_ms;
    if (now_ms - peers->failing_ms < peers->timing.silence_ms || !timing_may_log(&peers->logged_ms))
        return;
    log_warning("writer_unreachable", peers->writer.peer.name, "writes cannot be forwarded to %s", reason->message);
}

static void ended(struct channel *channel, const struct error *reason)
{
    struct peers *peers = peers_of(channel);
    struct error told = *reason;

    error_fill_context(&told, "%s at %s:%u", channel->peer.name, channel->peer.host, channel->peer.client_port);
    if (peers->linked)
        forwarder_unlink(peers->forwarder);
    else
        log_failure(peers, &told);
    forwarder_explain(peers->forwarder, &told);
    peers->dialled = peers->linked = false;
}

/* A writer that has been replaced may still answer what it was sent, unless it is silent. */
static void leave_old_writer(struct peers *peers)
{
    struct error reason;

    error_fill(&reason, ERROR_UNAVAILABLE, "it is no longer the writer");
    if (!peers->linked || !forwarder_wind_down(peers->forwarder) ||
        timing_now_ms() - peers->writer.heard_ms > peers->timing.lease_ms)
        channel_fail(&peers->writer, &reason);
}

static void follow_writer(struct peers *peers)
{
    static const struct channel_role role = {opened, NULL, take, give, NULL, ended};
    struct cluster *cluster = peers->board.hub->cluster;
    const struct node_status *status = cluster_status(cluster);
    const struct node_card *writer = registry_find(cluster_registry(cluster), status->writer_run);
    int64_t now_ms = timing_now_ms();

    if (peers->dialled) {
        if (status->writer_run != peers->writer.peer.run)
            leave_old_writer(peers);
        return;
    }
    if (status->role != NODE_FOLLOWER || writer == NULL || writer->run == registry_own(cluster_registry(cluster))->run)
        return;
    if (writer->run == peers->writer.peer.run &&
        now_ms - peers->dialled_ms < (forwarder_has_waiting(peers->forwarder) ? RETRY_MS : IDLE_REDIAL_MS))
        return;
    peers->dialled = true;
    peers->dialled_ms = now_ms;
    channel_dial(&peers->writer, &peers->board, &role, writer);
}

static void cluster_changed(struct cluster_watch *watch)
{
    struct peers *peers = CONTAINER_OF(watch, struct peers, watch);

    follow_writer(peers);
    forwarder_tick(peers->forwarder);
}

static bool check_fresh(void *context, struct error *error)
{
    return cluster_check_fresh(((struct peers *)context)->board.hub->cluster, error);
}

static void wake(void *context)
{
    struct peers *peers = context;

    if (peers->linked)
        channel_wake(&peers->writer);
}

/* ---- Copies */

static void copied(void *context, const struct error *error)
{
    struct peers *peers = context;
    void (*done)(void *context, const struct error *error) = peers->copied;

    peers->taker = NULL;
    peers->copied = NULL;
    done(peers->copy_context, error);
}

void peers_copy_file(struct peers *peers, const struct node_card *peer, const char *path,
                     void (*done)(void *context, const struct error *error), void *context)
{
    peers->copied = done;
    peers->copy_context = context;
    peers->taker = file_taker_new(&peers->board, peer, path, copied, peers); /* the next tick reports a failure */
}

/* ---- The whole */

void peers_tick(struct peers *peers)
{
    struct error error;

    switchboard_tick(&peers->board);
    cluster_changed(&peers->watch);
    if (peers->copied != NULL && peers->taker == NULL) {
        error_no_memory(&error);
        copied(peers, &error);
    }
}

void peers_stop(struct peers *peers)
{
    forwarder_stop(peers->forwarder);
}

struct peers *peers_new(struct hub *hub, struct error *error)
{
    const struct cluster_options *options = &hub->options->cluster;
    struct timing timing = timing_of(options->takeover_ms);
    struct peers *peers = calloc(1, sizeof *peers);

    if (peers == NULL) {
        error_no_memory(error);
        return NULL;
    }
    peers->timing = timing;
    peers->board = (struct switchboard){
        .hub = hub, .ping_ms = MIN(timing.heartbeat_ms, MAX_CHATTER_MS), .silence_ms = timing.takeover_ms + SLACK_MS};
    list_init(&peers->board.channels);
    if ((options->secret_file != NULL && !switchboard_read_secret(&peers->board, options->secret_file, error)) ||
        (peers->board.tls = tls_client_context(options->ca_file, error)) == NULL) {
        peers_free(peers);
        return NULL;
    }
    return peers;
}

bool peers_start(struct peers *peers, struct error *error)
{
    struct hub *hub = peers->board.hub;
    struct forwarder_options forwarding = {2 * peers->timing.takeover_ms + SLACK_MS, node_renders, check_fresh, wake,
                                           peers};

    if ((peers->forwarder = forwarder_new(hub->store, &forwarding, error)) == NULL)
        return false;
    peers->watch.changed = cluster_changed;
    cluster_watch(hub->cluster, &peers->watch);
    hub->node_port = &node_port;
    return true;
}

void peers_free(struct peers *peers)
{
    if (peers == NULL)
        return;
    peers->board.hub->node_port = NULL;
    peers->failing_ms = 0;
    list_remove(&peers->watch.link);
    file_taker_abandon(peers->taker);
    switchboard_clear(&peers->board);
    forwarder_free(peers->forwarder);
    tls_context_free(peers->board.tls);
    sodium_memzero(peers->board.secret, sizeof peers->board.secret);
    free(peers);
}
