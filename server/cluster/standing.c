/* A node's status, from what its thread has found and from the clock. */
#include "base/log.h"
#include "server/cluster/node.h"
#include "server/cluster/registry.h"

#include <inttypes.h>

#define FIRST_ATTEMPT_MS 3000
#define FIRST_CONNECTION_MS 1000

struct progress {
    struct findings findings;
    uint64_t applied; /* the file has every commit up to this position */
    int64_t now_ms, lag_ms;
};

static void measure(struct cluster *cluster, struct progress *progress)
{
    uint64_t oldest = 0;

    pthread_mutex_lock(&cluster->mutex);
    progress->findings = cluster->findings;
    int64_t written_ms = cluster->findings.behind_ms;
    progress->applied = cluster->backlog.failure.code == ERROR_NONE ? cluster->findings.read : 0;
    if (backlog_oldest(&cluster->backlog, &oldest, &written_ms))
        progress->applied = MIN(progress->applied, oldest - 1);
    pthread_mutex_unlock(&cluster->mutex);
    progress->now_ms = timing_now_ms();
    progress->lag_ms = written_ms != 0 && !cluster->leading ? progress->now_ms - written_ms : 0;
}

static bool check_writer(struct cluster *cluster, struct error *error)
{
    return (!cluster->writer.ended && timing_now_ms() - cluster->writer.confirmed_ms <= cluster->timing.lease_ms) ||
           (nats_link_check(cluster->link, error) &&
            error_set(error, ERROR_UNAVAILABLE, "the log does not confirm that it is still the writer"));
}

static bool check_follower(struct cluster *cluster, const struct progress *progress, struct error *error)
{
    const struct findings *findings = &progress->findings;
    const struct timing *timing = &cluster->timing;
    bool was_stale = cluster->status.stale;

    if (progress->now_ms - cluster->linked_ms > timing->probe_ms && !nats_link_check(cluster->link, error))
        return false;
    bool silent = progress->now_ms - findings->heard_ms > timing_of(findings->takeover_ms).silence_ms;
    if (findings->trouble.code != ERROR_NONE && (!findings->unreachable || silent || was_stale)) {
        *error = findings->trouble;
        return false;
    }
    if (findings->round == 0)
        return error_set(error, ERROR_UNAVAILABLE, "it is looking for the log");
    if ((was_stale && progress->applied < findings->goal) ||
        progress->lag_ms > (was_stale ? timing->takeover_ms : timing->lag_ms))
        return error_set(error, ERROR_UNAVAILABLE, "it is catching up with the log");
    return !silent || error_set(error, ERROR_UNAVAILABLE, "nothing new has come from the log for too long");
}

bool cluster_check_fresh(struct cluster *cluster, struct error *error)
{
    struct progress progress;
    bool joining = cluster->status.role == NODE_JOINING;

    if (!cluster->leading)
        measure(cluster, &progress);
    bool fresh = cluster->leading ? check_writer(cluster, error) : check_follower(cluster, &progress, error);
    if (fresh && !joining)
        return true;
    if (fresh)
        error_fill(error, ERROR_UNAVAILABLE, "it has only just caught up");
    error->code = ERROR_UNAVAILABLE;
    return error_context(error, joining ? "this node is joining its cluster" : "this node is stale");
}

static void log_changes(struct cluster *cluster, const struct node_status *before, const struct error *reason)
{
    const struct node_status *status = &cluster->status;

    if (status->role != before->role)
        log_info(status->role == NODE_WRITER ? "node_leads" : "node_follows", NULL,
                 "this node is %s in epoch %" PRIu64 ", at seq %" PRIu64,
                 status->role == NODE_WRITER ? "the writer" : "a follower", status->epoch, status->place.seq);
    else if (before->stale && !status->stale)
        log_info("node_fresh", NULL, "this node is up to date again");
    if (status->stale && strcmp(reason->message, cluster->staleness.message) != 0)
        log_write(status->role == NODE_JOINING ? "info" : "warning",
                  status->role == NODE_JOINING ? "node_joining" : "node_stale", NULL, "%s%s%s", reason->message,
                  reason->hint[0] ? "; " : "", reason->hint);
    cluster->staleness = status->stale ? *reason : (struct error){0};
}

static void tell_watches(struct cluster *cluster)
{
    struct list untold;

    list_init(&untold);
    list_splice(&untold, &cluster->watches);
    for (struct list *link; (link = list_shift(&untold)) != NULL;) {
        struct cluster_watch *watch = CONTAINER_OF(link, struct cluster_watch, link);
        list_append(&cluster->watches, link);
        watch->changed(watch);
    }
}

static bool is_first_attempt_over(const struct cluster *cluster, const struct progress *progress)
{
    int64_t waited_ms = progress->now_ms - cluster->opened_ms;

    if (progress->findings.refusal.code != ERROR_NONE)
        return false;
    if (!cluster->status.stale && cluster->status.writer_run != 0 &&
        (cluster->leading || registry_find(cluster->registry, cluster->status.writer_run) != NULL))
        return true;
    return waited_ms >= (progress->findings.unreachable ? FIRST_CONNECTION_MS : FIRST_ATTEMPT_MS);
}

void standing_refresh(struct cluster *cluster)
{
    struct node_status *status = &cluster->status;
    struct node_status before = *status;
    struct progress progress;
    struct error reason;

    measure(cluster, &progress);
    if (nats_link_check(cluster->link, &reason))
        cluster->linked_ms = progress.now_ms;
    status->stale = !(cluster->leading ? check_writer(cluster, &reason) : check_follower(cluster, &progress, &reason));
    /* A file that is part way through the log may lack its users, so it serves nothing until it has first caught up. */
    if (cluster->leading || before.role != NODE_JOINING || !status->stale)
        status->role = cluster->leading ? NODE_WRITER : NODE_FOLLOWER;
    status->standing = replica_standing(cluster->hub->store, &status->place);
    status->epoch = MAX(progress.findings.epoch, status->place.epoch);
    status->writer_run = progress.findings.writer_run;
    if (!cluster->leading && status->writer_run == registry_own(cluster->registry)->run)
        status->writer_run = 0;
    status->lag_ms = progress.lag_ms;
    status->unreachable = progress.findings.unreachable;
    cluster->started = cluster->started || is_first_attempt_over(cluster, &progress);
    if (!cluster->retiring)
        log_changes(cluster, &before, &reason);
    if (status->role != before.role || status->stale != before.stale || status->writer_run != before.writer_run) {
        registry_tick(cluster->registry, status);
        tell_watches(cluster);
    }
    barriers_advance(cluster, progress.findings.round,
                     status->stale || cluster->leading ? UINT64_MAX : progress.applied);
}
