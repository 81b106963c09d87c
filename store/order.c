/* The one order of commits.
 *
 * Streamed rows go to memory at once and queue for the disk. Every other write goes to disk first, in a group. While a
 * group is with the writer, streamed rows wait, so that memory and the file agree on the order; they get their turn
 * before the next group. */
#include "base/bounds.h"
#include "base/log.h"
#include "store/internal.h"

#define MAX_QUEUED_BYTES (16 * MIB)
/* Less than a slice of retention deletes, so that producers cannot outrun it. */
#define MAX_QUEUED_BYTES_BEHIND (768 * KIB)
#define MAX_GROUP_WRITES 512

bool store_is_full(const struct store *store)
{
    return store->queued_bytes >= (store->retention.behind ? MAX_QUEUED_BYTES_BEHIND : MAX_QUEUED_BYTES);
}

void store_publish(struct store *store, const struct commit *commit)
{
    store->seq = commit->seq;
    if (store->listener.committed != NULL)
        store->listener.committed(store->listener.context, commit);
}

void store_diverge(struct store *store, const struct error *reason)
{
    if (store->diverged)
        return;
    log_warning("reloading memory from the data file: %s", reason->message);
    store->diverged = store->degraded = true;
    store->lost = *reason;
    store_schedule(store);
}

static void finish_writes(struct list *writes, const struct error *error)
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
        catalog_release(store->catalog);
        store->catalog = job->catalog;
        store->durable_seq = store->group.commit.seq;
        store->diverged = false;
        store->degraded = recovery;
        store_publish(store, &store->group.commit);
    }
    group_clear(&store->group);
    while (!list_empty(&store->group.postponed)) {
        struct list *link = store->group.postponed.previous;
        list_remove(link);
        list_prepend(write_of(link)->queue, link);
    }
    finish_writes(&store->group.writes, NULL);
    reads_advance(store);
    if (store->retention.due && !store->diverged)
        retention_check(store);
    if (!recovery || job->catalog != NULL) {
        store_schedule(store);
        return;
    }
    /* The next tick tries again. */
    finish_writes(&store->ingests, &job->error);
    finish_writes(&store->writes, &job->error);
}

static void submit_exclusive(struct store *store, enum job_kind kind)
{
    store->exclusive = true;
    store->unfinished++;
    store->group.commit.seq = store->seq;
    store->job = (struct job){.task.done = exclusive_job_done, .kind = kind, .group = &store->group};
    writer_submit(store->writer, &store->job);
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
        if (holds_origin(group, write_of(link)->origin) || !store_try_append(store, write_of(link))) {
            list_append(group, link);
            count++;
        }
    }
}

static void pump(struct task *task)
{
    struct store *store = CONTAINER_OF(task, struct store, pump);
    struct list *group = &store->group.writes;

    if (store->exclusive)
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
    finish_writes(&expired, NULL);
}

void store_queue_write(struct store *store, struct write *write)
{
    write->queue = &store->writes;
    list_append(write->queue, &write->link);
    store_schedule(store);
}

void store_order_init(struct store *store)
{
    list_init(&store->writes);
    list_init(&store->ingests);
    list_init(&store->group.writes);
    list_init(&store->group.postponed);
    store->pump.done = pump;
}
