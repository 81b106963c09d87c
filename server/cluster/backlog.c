#include "server/cluster/backlog.h"

#include "base/bounds.h"
#include "server/cluster/node.h"

#include <stdlib.h>

#define MAX_BACKLOG_BYTES (32 * MIB)
#define MAX_BACKLOG_COMMITS 4096

struct waiting_commit {
    struct list link;
    struct task task;
    struct logged_commit commit;
    struct cluster *cluster;
    uint64_t bytes;
    int64_t written_ms;
};

static void fail(struct cluster *cluster, const struct error *error)
{
    if (cluster->backlog.failure.code != ERROR_NONE)
        return;
    cluster->backlog.failure = cluster->findings.trouble = *error;
    error_fill_context(&cluster->findings.trouble, "cannot apply a commit from the log");
    cluster->findings.unreachable = false;
    cluster->findings.read = 0;
}

static void finish_commit(struct logged_commit *commit, const struct error *error)
{
    struct waiting_commit *waiting = CONTAINER_OF(commit, struct waiting_commit, commit);
    struct cluster *cluster = waiting->cluster;

    node_amend(cluster);
    if (error != NULL)
        fail(cluster, error);
    list_remove(&waiting->link);
    cluster->backlog.count--;
    cluster->backlog.bytes -= waiting->bytes;
    node_publish(cluster);
    transcript_free(commit->transcript);
    free(waiting);
}

static void apply_commit(struct task *task)
{
    struct waiting_commit *waiting = CONTAINER_OF(task, struct waiting_commit, task);

    if (backlog_has_failed(waiting->cluster))
        finish_commit(&waiting->commit, NULL);
    else
        replica_apply(waiting->cluster->hub->store, &waiting->commit);
}

bool backlog_add(struct cluster *cluster, struct transcript *transcript, const struct log_place *place,
                 int64_t written_ms)
{
    struct commit_backlog *backlog = &cluster->backlog;
    struct waiting_commit *waiting = malloc(sizeof *waiting);

    pthread_mutex_lock(&cluster->mutex);
    if (waiting == NULL) {
        struct error error;
        error_no_memory(&error);
        fail(cluster, &error);
        transcript_free(transcript);
    } else {
        *waiting = (struct waiting_commit){.task.done = apply_commit,
                                           .commit = {.transcript = transcript, .place = *place, .done = finish_commit},
                                           .cluster = cluster,
                                           .bytes = transcript ? transcript_size(transcript) : 0,
                                           .written_ms = written_ms};
        list_append(&backlog->commits, &waiting->link);
        backlog->count++;
        backlog->bytes += waiting->bytes;
        workers_post(cluster->workers, &waiting->task);
    }
    while (backlog->bytes > MAX_BACKLOG_BYTES || backlog->count >= MAX_BACKLOG_COMMITS)
        pthread_cond_wait(&cluster->changed, &cluster->mutex);
    bool sound = backlog->failure.code == ERROR_NONE;
    pthread_mutex_unlock(&cluster->mutex);
    return sound;
}

bool backlog_await(struct cluster *cluster, int64_t ms)
{
    pthread_mutex_lock(&cluster->mutex);
    if (cluster->backlog.count > 0)
        node_wait(cluster, ms);
    bool empty = cluster->backlog.count == 0;
    pthread_mutex_unlock(&cluster->mutex);
    return empty;
}

bool backlog_has_failed(struct cluster *cluster)
{
    pthread_mutex_lock(&cluster->mutex);
    bool failed = cluster->backlog.failure.code != ERROR_NONE;
    pthread_mutex_unlock(&cluster->mutex);
    return failed;
}

bool backlog_finish(struct cluster *cluster, struct error *error)
{
    pthread_mutex_lock(&cluster->mutex);
    while (cluster->backlog.count > 0)
        pthread_cond_wait(&cluster->changed, &cluster->mutex);
    *error = cluster->backlog.failure;
    cluster->backlog.failure.code = ERROR_NONE;
    cluster->findings.read = 0;
    pthread_mutex_unlock(&cluster->mutex);
    return error->code == ERROR_NONE;
}

bool backlog_oldest(const struct commit_backlog *backlog, uint64_t *position, int64_t *written_ms)
{
    if (backlog->count == 0)
        return false;
    const struct waiting_commit *oldest = CONTAINER_OF(backlog->commits.next, struct waiting_commit, link);
    *position = oldest->commit.place.position;
    *written_ms = oldest->written_ms;
    return true;
}
