/* Replaces a file that the log cannot bring up to date with a peer's backup. */
#include "base/log.h"
#include "server/cluster/node.h"
#include "server/cluster/peers.h"
#include "server/cluster/registry.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#define MAX_SOURCES 16
#define INCOMING_PATH "%s-from-peer"

struct copy {
    struct cluster *cluster;
    const char *cluster_id;
    struct node_card sources[MAX_SOURCES];
    size_t source_count;
    const struct node_card *source;
    char path[PATH_MAX], old_path[PATH_MAX];
    /* Guarded by the node's mutex. */
    bool finished;
    struct error failure;
};

/* Followers come first, to spare the writer. */
static void list_sources(struct cluster *cluster, void *argument)
{
    struct copy *copy = argument;
    const struct node_card *peer;

    for (enum node_role role = NODE_FOLLOWER; role <= NODE_WRITER; role++) {
        for (size_t i = 0; copy->source_count < MAX_SOURCES && (peer = registry_peer(cluster->registry, i)); i++) {
            if (peer->status.role == role && strcmp(peer->status.place.cluster, copy->cluster_id) == 0)
                copy->sources[copy->source_count++] = *peer;
        }
    }
}

static bool choose_source(struct copy *copy, struct survey *survey)
{
    struct chain chain;
    struct error ignored;

    node_call(copy->cluster, list_sources, copy);
    for (size_t i = 0; i < copy->source_count; i++) {
        copy->source = &copy->sources[copy->cluster->copy_turn++ % copy->source_count];
        const struct node_status *status = &copy->source->status;
        if ((!status->stale && status->place.epoch == survey->head.epoch) ||
            survey_find(survey, &status->place, &chain, &ignored) == LOG_YES)
            return true;
    }
    return false;
}

static void finish_step(void *context, const struct error *error)
{
    struct copy *copy = context;
    struct cluster *cluster = copy->cluster;

    node_amend(cluster);
    copy->failure = error ? *error : (struct error){0};
    copy->finished = true;
    node_publish(cluster);
}

static void fetch(struct cluster *cluster, void *argument)
{
    struct copy *copy = argument;

    if (cluster->hub->peers != NULL)
        peers_copy_file(cluster->hub->peers, copy->source, copy->path, finish_step, copy);
}

static void install(struct cluster *cluster, void *argument)
{
    struct copy *copy = argument;

    replica_replace_file(cluster->hub->store, copy->path, copy->old_path[0] ? copy->old_path : NULL, finish_step, copy);
}

/* The peers are freed before the node stops, and a fetch then never finishes. */
static bool run_step(struct copy *copy, void (*step)(struct cluster *cluster, void *argument))
{
    struct cluster *cluster = copy->cluster;

    copy->finished = false;
    node_call(cluster, step, copy);
    pthread_mutex_lock(&cluster->mutex);
    while (!copy->finished && !(step == fetch && cluster->stopping))
        pthread_cond_wait(&cluster->changed, &cluster->mutex);
    bool done = copy->finished && copy->failure.code == ERROR_NONE;
    pthread_mutex_unlock(&cluster->mutex);
    return done;
}

static bool replace(struct copy *copy, enum old_file old)
{
    struct cluster *cluster = copy->cluster;

    snprintf(copy->path, sizeof copy->path, INCOMING_PATH, cluster->path);
    if (old == OLD_FILE_DIVERGED) {
        snprintf(copy->old_path, sizeof copy->old_path, "%s.diverged-%lld", cluster->path, (long long)nats_Now());
    } else if (old == OLD_FILE_DOUBTFUL) {
        snprintf(copy->old_path, sizeof copy->old_path, "%s.previous", cluster->path);
        unlink(copy->old_path);
    }
    unlink(copy->path);
    if (!run_step(copy, fetch) || cluster->retiring || !run_step(copy, install)) {
        unlink(copy->path);
        return false;
    }
    log_info("file_copied", copy->source->name, "this node now has a copy of that node's file");
    if (old == OLD_FILE_DIVERGED)
        log_warning("file_diverged", NULL, "the old file disagreed with the log, and is kept as %s", copy->old_path);
    else if (old == OLD_FILE_DOUBTFUL)
        log_info("file_kept", NULL, "the old file is kept as %s; delete it if no write is missing", copy->old_path);
    cluster->has_kept_file |= old == OLD_FILE_DIVERGED;
    cluster->must_copy = cluster->is_retrying = false;
    return true;
}

void copying_clean_up(const struct cluster *cluster)
{
    char path[PATH_MAX];

    snprintf(path, sizeof path, INCOMING_PATH, cluster->path);
    unlink(path);
}

void copying_run(struct cluster *cluster, struct survey *survey, enum old_file old)
{
    struct copy copy = {.cluster = cluster, .cluster_id = survey->head.cluster};
    struct error trouble;

    if (!choose_source(&copy, survey)) {
        error_fill(&trouble, ERROR_UNAVAILABLE,
                   "the log does not go on from this file, and it waits for a node that has the cluster's data");
        error_fill_hint(&trouble, "start a node that was up to date; if none is left, delete the stream %s in NATS",
                        cluster->stream.name);
        node_report(cluster, &trouble);
        node_pause(cluster, RETRY_MS);
        return;
    }
    error_fill(&trouble, ERROR_UNAVAILABLE, "it is copying the file of another node");
    if (!cluster->has_failed_copy)
        node_report(cluster, &trouble);
    cluster->has_failed_copy = !replace(&copy, old);
    if (copy.failure.code != ERROR_NONE) {
        error_fill_context(&copy.failure, "cannot copy the file of the node %s", copy.source->name);
        node_report(cluster, &copy.failure);
        node_pause(cluster, cluster->timing.probe_ms);
    }
}
