/* The one order of commits.
 *
 * Streamed rows go to memory at once and queue for the disk. Every other write goes to disk first, in a group. While a
 * group is with the writer, streamed rows wait, so that memory and the file agree on the order; they get their turn
 * before the next group. */
#include "base/bounds.h"
#include "base/log.h"
#include "store/forward.h"
#include "store/internal.h"
#include "store/table_watch.h"

#define MAX_QUEUED_BYTES (16 * MIB)
/* Less than a slice of retention deletes, so that producers cannot outrun it. */
#define MAX_QUEUED_BYTES_BEHIND (768 * KIB)
#define MAX_GROUP_WRITES 512

bool store_is_full(const struct store *store)
{
    return store->queued_bytes >= (store->retention.behind ? MAX_QUEUED_BYTES_BEHIND : MAX_QUEUED_BYTES) ||
           (store->forwarder != NULL && forwarder_is_draining(store->forwarder));
}

static void store_publish(struct store *store, const struct commit *commit)
{
    store->seq = commit->seq;
    store->replica.unwritten = false;
    if (store->listener.committed != NULL)
        store->listener.committed(store->listener.context, commit);
    table_watch_tell(store, commit);
    if (store->forwarder != NULL)
        forwarder_note_commit(store->forwarder);
}

void store_diverge(struct store *store, const struct error *reason)
{
    replica_resign(store, reason);
    if (store->diverged)
        return;
    store->diverged = store->degraded = true;
    if (!store->options.clustered || store->seq > store->durable_seq) {
        log_warning("commit_failed", NULL, "reloading memory from the data file: %s", reason->message);
        store->lost = *reason;
    }
    store_schedule(store);
}

static void announce(struct store *store, const struct mark *mark)
{
    store->ordinal = mark->ordinal;
    if (store->flow_listener.marked != NULL)
        store->flow_listener.marked(store->flow_listener.context, mark);
}

void store_append(struct store *store, struct job *job, struct hold *hold)
{
    struct commit commit = {.seq = store->seq + 1, .changes = job->changes, .change_count = job->append_count};

    for (size_t i = 0; i < job->append_count; i++) {
        const struct append *append = &job->appends[i];
        mirror_append(store->mirror, append->table, append->rows, &append->state, commit.seq);
        job->changes[i] = (struct change){append->table, append->rows};
    }
    if (job->append_count == 0)
        mirror_skip_to(store->mirror, commit.seq);
    for (size_t i = 0; i < job->marks.count; i++)
        job->marks.items[i].ordinal = store->ordinal + 1 + i;
    job->seq = commit.seq;
    handover_submit(&store->handover, store->writer, store->options.workers, job);
    store->announcing = true;
    store_publish(store, &commit);
    for (size_t i = 0; i < job->marks.count; i++) {
        if (hold != NULL)
            gate_note(hold, &job->marks.items[i]);
        announce(store, &job->marks.items[i]);
    }
    store->announcing = false;
}

void store_finish_append(struct store *store, struct job *job)
{
    job_clear_appends(job);
    if (job->diverged)
        store_diverge(store, &job->error);
    if (job->error.code == ERROR_NONE)
        store->durable_seq = job->seq;
    reads_advance(store);
}

void store_tell_defined(struct store *store, bool rewound)
{
    store->rewinds += rewound;
    if (store->flow_listener.defined != NULL)
        store->flow_listener.defined(store->flow_listener.context, rewound);
    if (store->connector_hooks.defined != NULL)
        store->connector_hooks.defined(store->connector_hooks.context, rewound);
}

void store_publish_group(struct store *store, struct catalog *catalog)
{
    const struct group *group = &store->group;
    const struct mark *mark = group->marks.items;
    bool defined = catalog != store->catalog;

    catalog_release(store->catalog);
    store->catalog = catalog;
    store->announcing = true;
    store_publish(store, &group->commit);
    if (defined)
        store_tell_defined(store, group->commit.rewound);
    for (size_t i = 0; i < group->marks.count; i++)
        announce(store, &mark[i]);
    store->announcing = false;
    size_t next = 0;
    LIST_EACH(link, &group->writes) {
        const struct write *write = write_of(link);
        for (; write->error.code == ERROR_NONE && next < group->marks.count && mark[next].ordinal <= write->end_ordinal;
             next++) {
            if (write->hold != NULL)
                gate_note(write->hold, &mark[next]);
        }
    }
}

void store_finish_writes(struct list *writes, const struct error *error)
{
    for (struct list *link; (link = list_shift(writes)) != NULL;) {
        if (error != NULL)
            write_of(link)->error = *error;
        write_of(link)->done(write_of(link));
    }
}

static void exclusive_job_done(struct task *task)
{
    struct store *store = CONTAINER_OF(task, struct store, job.task);
    struct job *job = &store->job;
    bool recovery = job->kind == JOB_RECOVER;

    store->exclusive = false;
    ledger_forget(&store->ledger);
    store->unfinished--;
    if (job->diverged)
        store_diverge(store, &job->error);
    if (job->catalog != NULL) {
        store->durable_seq = store->group.commit.seq;
        store->diverged = false;
        store->degraded = recovery;
        store_publish_group(store, job->catalog);
    }
    store->ordinal = store->group.ordinal;
    group_clear(&store->group);
    while (!list_empty(&store->group.postponed)) {
        struct list *link = store->group.postponed.previous;
        list_remove(link);
        list_prepend(write_of(link)->queue, link);
    }
    store_finish_writes(&store->group.writes, NULL);
    reads_advance(store);
    if (store->retention.due && !store->diverged)
        retention_check(store);
    if (!recovery || job->catalog != NULL) {
        store_schedule(store);
        return;
    }
    /* The next tick tries again. */
    store_finish_writes(&store->ingests, &job->error);
    store_finish_writes(&store->writes, &job->error);
}

void store_submit_exclusive(struct store *store, struct job job)
{
    store->exclusive = true;
    store->unfinished++;
    store->group.commit.seq = store->seq;
    store->group.ordinal = store->ordinal;
    store->job = job;
    store->job.group = &store->group;
    writer_submit(store->writer, &store->job);
}

static void submit_exclusive(struct store *store, enum job_kind kind)
{
    store_submit_exclusive(store, (struct job){.task.done = exclusive_job_done, .kind = kind});
}

static bool holds_origin(const struct list *writes, const void *origin)
{
    for (struct list *link = writes->previous; link != writes; link = link->previous) {
        if (write_of(link)->origin == origin)
            return true;
    }
    return false;
}

/* Appends what memory can take, and moves the rest into the group. */
static void take_ingests(struct store *store)
{
    struct list *group = &store->group.writes;
    size_t count = 0;

    for (struct list *link; count < MAX_GROUP_WRITES && (link = list_shift(&store->ingests)) != NULL;) {
        if (holds_origin(group, write_of(link)->origin) || !write_of(link)->try_append(store, write_of(link))) {
            list_append(group, link);
            count++;
        }
    }
}

static void pump(struct task *task)
{
    struct store *store = CONTAINER_OF(task, struct store, pump);
    struct list *group = &store->group.writes;

    if (store->exclusive || replica_take_turn(store))
        return;
    if (store->diverged) {
        submit_exclusive(store, JOB_RECOVER);
        return;
    }
    /* One that must be alone goes before ingests that need a group, unless the last group was such a one too. */
    bool alone = !list_empty(&store->writes) && write_of(store->writes.next)->alone;
    store->went_alone = alone && (!store->went_alone || list_empty(&store->ingests));
    if (store->went_alone) {
        list_append(group, list_shift(&store->writes));
    } else {
        take_ingests(store);
        for (size_t count = 0;
             count < MAX_GROUP_WRITES && !list_empty(&store->writes) && !write_of(store->writes.next)->alone; count++)
            list_append(group, list_shift(&store->writes));
    }
    if (!list_empty(group))
        submit_exclusive(store, JOB_GROUP);
    else if (alone)
        store_schedule(store);
}

void store_schedule(struct store *store)
{
    if (!store->exclusive && !list_linked(&store->pump.link))
        workers_defer(store->options.workers, &store->pump);
}

void store_expire_writes(struct store *store)
{
    struct list expired;

    list_init(&expired);
    LIST_EACH(link, &store->writes) {
        if (write_of(link)->gives_up != NULL && write_of(link)->gives_up(write_of(link))) {
            list_remove(link);
            list_append(&expired, link);
        }
    }
    store_finish_writes(&expired, NULL);
}

void store_queue_write(struct store *store, struct write *write)
{
    write->queue = &store->writes;
    list_append(write->queue, &write->link);
    store_schedule(store);
}

void store_queue_ingest(struct store *store, struct write *write)
{
    write->queue = &store->ingests;
    if (!store->exclusive && !store->diverged && store_is_writer(store) && list_empty(write->queue) &&
        write->try_append(store, write))
        return;
    list_append(write->queue, &write->link);
    store_schedule(store);
}

void store_order_init(struct store *store)
{
    list_init(&store->writes);
    list_init(&store->ingests);
    list_init(&store->watches);
    list_init(&store->group.writes);
    list_init(&store->group.postponed);
    store->group.flow_hooks = &store->flow_hooks;
    store->group.connector_hooks = &store->connector_hooks;
    store->pump.done = pump;
}
