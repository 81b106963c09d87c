#include "server/cluster/node.h"

struct call {
    struct task task;
    struct cluster *cluster;
    void (*function)(struct cluster *cluster, void *argument);
    void *argument;
    bool returned;
};

static void make_call(struct task *task)
{
    struct call *call = CONTAINER_OF(task, struct call, task);
    struct cluster *cluster = call->cluster;

    call->function(cluster, call->argument);
    pthread_mutex_lock(&cluster->mutex);
    call->returned = true;
    pthread_cond_broadcast(&cluster->changed);
    pthread_mutex_unlock(&cluster->mutex);
}

void node_call(struct cluster *cluster, void (*function)(struct cluster *cluster, void *argument), void *argument)
{
    struct call call = {{.done = make_call}, cluster, function, argument, false};

    workers_post(cluster->workers, &call.task);
    pthread_mutex_lock(&cluster->mutex);
    while (!call.returned)
        pthread_cond_wait(&cluster->changed, &cluster->mutex);
    pthread_mutex_unlock(&cluster->mutex);
}

void node_wait(struct cluster *cluster, int64_t ms)
{
    int64_t end_ns = clock_steady_ns() + ms * NS_PER_MS;

    pthread_cond_timedwait(&cluster->changed, &cluster->mutex,
                           &(struct timespec){end_ns / NS_PER_SECOND, end_ns % NS_PER_SECOND});
}

bool node_pause(struct cluster *cluster, int64_t ms)
{
    int64_t end_ms = timing_now_ms() + ms;

    pthread_mutex_lock(&cluster->mutex);
    for (; ms > 0 && !cluster->retiring; ms = end_ms - timing_now_ms())
        node_wait(cluster, ms);
    pthread_mutex_unlock(&cluster->mutex);
    return !cluster->retiring;
}

struct findings *node_amend(struct cluster *cluster)
{
    pthread_mutex_lock(&cluster->mutex);
    return &cluster->findings;
}

static void take_news(struct task *task)
{
    struct cluster *cluster = CONTAINER_OF(task, struct cluster, news);

    pthread_mutex_lock(&cluster->mutex);
    cluster->news_posted = false;
    pthread_mutex_unlock(&cluster->mutex);
    standing_refresh(cluster);
}

void node_publish(struct cluster *cluster)
{
    if (!cluster->news_posted) {
        cluster->news_posted = true;
        cluster->news.done = take_news;
        workers_post(cluster->workers, &cluster->news);
    }
    pthread_cond_broadcast(&cluster->changed);
    pthread_mutex_unlock(&cluster->mutex);
}

void node_report(struct cluster *cluster, const struct error *trouble)
{
    struct findings *findings = node_amend(cluster);

    findings->trouble = *trouble;
    findings->unreachable = false;
    node_publish(cluster);
}

void node_refuse(struct cluster *cluster, const struct error *refusal)
{
    struct findings *findings = node_amend(cluster);

    findings->trouble = findings->refusal = *refusal;
    cluster->retiring = true;
    node_publish(cluster);
}

void node_refuse_version(struct cluster *cluster)
{
    struct error refusal;

    error_fill(&refusal, ERROR_INVALID, "the cluster's log has an entry from a newer version of Weir");
    error_fill_hint(&refusal, "upgrade this node, which runs " WEIR_VERSION);
    node_refuse(cluster, &refusal);
}
