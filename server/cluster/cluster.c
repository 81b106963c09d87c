#include "server/cluster/nats_dial.h"
#include "server/cluster/node.h"
#include "server/cluster/registry.h"

#include <stdlib.h>

static void note_farewell(struct task *task)
{
    CONTAINER_OF(task, struct cluster, farewell)->running = false;
}

/* Until it has an outcome NATS is not known to be unreachable, which would end the wait of the first requests. */
static void await_first_dial(struct cluster *cluster)
{
    struct error ignored;

    while (!nats_link_check(cluster->link, &ignored) && !nats_link_is_cut_off(cluster->link) &&
           node_pause(cluster, RETRY_MS / 5)) {
    }
}

static void *run_node(void *argument)
{
    struct cluster *cluster = argument;

    copying_clean_up(cluster);
    await_first_dial(cluster);
    do
        joining_run(cluster);
    while (node_pause(cluster, RETRY_MS));
    cluster->farewell.done = note_farewell;
    workers_post(cluster->workers, &cluster->farewell);
    return NULL;
}

static bool check_name(struct cluster *cluster, struct error *error)
{
    struct node_status *status = &cluster->status;
    const char *name = nats_link_name(cluster->link);

    status->standing = replica_standing(cluster->hub->store, &status->place);
    if (status->standing != FILE_MEMBER || strcmp(status->place.name, name) == 0)
        return true;
    error_fill(error, ERROR_INVALID, "%s belongs to another cluster, named \"%s\" and not \"%s\"", cluster->path,
               status->place.name, name);
    return error_hint(error, "correct the name in --cluster, or start this node with a new file");
}

static bool start(struct cluster *cluster, struct error *error)
{
    const struct cluster_options *options = &cluster->hub->options->cluster;

    if ((cluster->link = nats_link_open(options, error)) == NULL || !check_name(cluster, error) ||
        (cluster->registry = registry_new(cluster->hub, cluster->link, error)) == NULL)
        return false;
    log_stream_init(&cluster->stream, cluster->link, options);
    cluster->writer.stream = &cluster->stream;
    cluster->writer.timing = &cluster->timing;
    int fault = pthread_create(&cluster->thread, NULL, run_node, cluster);
    cluster->running = cluster->has_thread = fault == 0;
    return fault == 0 || error_set(error, ERROR_UNAVAILABLE, "cannot start the node's thread: %s", strerror(fault));
}

bool cluster_check(const struct cluster_options *options, struct error *error)
{
    struct arena arena = {0};
    struct nats_address address;
    bool usable = nats_address_parse(options->address, &arena, &address, error) &&
                  nats_dial_check(options, address.servers, error);

    arena_free(&arena);
    return usable;
}

struct cluster *cluster_new(struct hub *hub, struct error *error)
{
    struct cluster *cluster = calloc(1, sizeof *cluster);
    pthread_condattr_t steady;

    if (cluster == NULL) {
        error_no_memory(error);
        return NULL;
    }
    cluster->hub = hub;
    cluster->workers = store_options(hub->store)->workers;
    cluster->path = hub->options->file;
    cluster->timing = timing_of(hub->options->cluster.takeover_ms);
    cluster->status.stale = true;
    cluster->opened_ms = cluster->linked_ms = timing_now_ms();
    pthread_mutex_init(&cluster->mutex, NULL);
    pthread_mutex_init(&cluster->writer.mutex, NULL);
    pthread_condattr_init(&steady);
    pthread_condattr_setclock(&steady, CLOCK_MONOTONIC);
    pthread_cond_init(&cluster->changed, &steady);
    pthread_condattr_destroy(&steady);
    list_init(&cluster->backlog.commits);
    list_init(&cluster->watches);
    barriers_init(&cluster->barriers);
    if (start(cluster, error))
        return cluster;
    cluster_free(cluster);
    return NULL;
}

bool cluster_tick(struct cluster *cluster, struct error *error)
{
    standing_refresh(cluster);
    registry_tick(cluster->registry, &cluster->status);
    pthread_mutex_lock(&cluster->mutex);
    bool refused = cluster->findings.refusal.code != ERROR_NONE;
    if (refused)
        *error = cluster->findings.refusal;
    pthread_mutex_unlock(&cluster->mutex);
    return !refused;
}

bool cluster_has_started(const struct cluster *cluster)
{
    return cluster->started;
}

void cluster_retire(struct cluster *cluster)
{
    node_amend(cluster);
    cluster->retiring = true;
    node_publish(cluster);
}

void cluster_free(struct cluster *cluster)
{
    if (cluster == NULL)
        return;
    if (cluster->has_thread) {
        cluster->stopping = cluster->writer.hurried = true;
        cluster_retire(cluster);
        /* Once the thread has gone, only the loop posts news. */
        while (cluster->running || cluster->news_posted || cluster->barriers.asking)
            workers_wait(cluster->workers);
        pthread_join(cluster->thread, NULL);
    }
    while (list_shift(&cluster->watches) != NULL) {
    }
    registry_free(cluster->registry);
    nats_link_close(cluster->link);
    buffer_free(&cluster->writer.bytes);
    pthread_cond_destroy(&cluster->changed);
    pthread_mutex_destroy(&cluster->writer.mutex);
    pthread_mutex_destroy(&cluster->mutex);
    free(cluster);
}

const struct node_status *cluster_status(const struct cluster *cluster)
{
    return &cluster->status;
}

struct registry *cluster_registry(const struct cluster *cluster)
{
    return cluster->registry;
}

void cluster_watch(struct cluster *cluster, struct cluster_watch *watch)
{
    list_append(&cluster->watches, &watch->link);
}
