/* Following, leading and the changes between them, as the loop sees them. Each step is a job that has the writer to
 * itself. */
#include "store/file.h"
#include "store/internal.h"
#include "store/writer_state.h"

#include <assert.h>
#include <stdlib.h>

enum store_mode store_mode(const struct store *store)
{
    enum replica_phase phase = store->replica.phase;

    if (phase == REPLICA_ALONE)
        return STORE_ALONE;
    return phase == REPLICA_LEADING || phase == REPLICA_TAKING_OVER ? STORE_LEADING : STORE_FOLLOWING;
}

bool store_is_writer(const struct store *store)
{
    return store->replica.phase == REPLICA_ALONE || store->replica.phase == REPLICA_LEADING;
}

bool store_is_unwritten_member(const struct store *store)
{
    return store->replica.unwritten;
}

enum file_standing replica_standing(const struct store *store, struct log_place *place)
{
    struct writer *writer = store->writer;

    pthread_mutex_lock(&writer->mutex);
    enum file_standing standing = writer->standing;
    *place = writer->place;
    pthread_mutex_unlock(&writer->mutex);
    return standing;
}

void accounts_follow(struct store *store, accounts_fn *take, void *context)
{
    store->replica.take_accounts = take;
    store->replica.accounts_context = context;
}

static void submit(struct store *store, writer_step_fn *step, void (*done)(struct task *task))
{
    store_submit_exclusive(store, (struct job){.task.done = done, .kind = JOB_REPLICA, .step = step, .store = store});
}

/* Users come first, so that nobody who has lost the right to a commit is shown it. */
static void publish(struct store *store)
{
    struct replica *replica = &store->replica;
    const struct commit *commit = &store->group.commit;

    if (replica->accounts != NULL && replica->take_accounts != NULL)
        replica->take_accounts(replica->accounts_context, replica->accounts);
    else
        accounts_free(replica->accounts);
    replica->accounts = NULL;
    store->durable_seq = commit->seq;
    if (commit->rewound)
        reads_rewind(store, commit->seq);
    if (commit->rewound || commit->seq != store->seq) {
        store_publish_group(store, store->job.catalog);
    } else {
        catalog_release(store->catalog);
        store->catalog = store->job.catalog;
    }
}

/* Returns the job's error, or NULL. */
static const struct error *conclude(struct store *store)
{
    const struct job *job = &store->job;

    store->exclusive = false;
    store->unfinished--;
    store->diverged = job->diverged;
    store->ordinal = store->group.ordinal;
    ledger_forget(&store->ledger);
    if (job->catalog != NULL)
        publish(store);
    group_clear(&store->group);
    reads_advance(store);
    return job->error.code != ERROR_NONE ? &job->error : NULL;
}

static void finish_commits(struct store *store, const struct error *error)
{
    struct replica *replica = &store->replica;

    if (error != NULL)
        list_splice(&replica->applying, &replica->waiting);
    for (struct list *link; (link = list_shift(&replica->applying)) != NULL;) {
        struct logged_commit *commit = CONTAINER_OF(link, struct logged_commit, link);
        store->unfinished--;
        commit->done(commit, error);
    }
}

static void applied(struct task *task)
{
    struct store *store = CONTAINER_OF(task, struct store, job.task);

    finish_commits(store, conclude(store));
    store_schedule(store);
}

static void start_applying(struct store *store)
{
    struct replica *replica = &store->replica;
    uint64_t bytes = 0;

    for (size_t count = 0; count < MAX_APPLIED_COMMITS && bytes < MAX_COMMIT_BYTES && !list_empty(&replica->waiting);
         count++) {
        struct logged_commit *commit = CONTAINER_OF(list_shift(&replica->waiting), struct logged_commit, link);
        list_append(&replica->applying, &commit->link);
        bytes += commit->transcript ? transcript_size(commit->transcript) : 0;
    }
    submit(store, replica_run_apply, applied);
}

void replica_apply(struct store *store, struct logged_commit *commit)
{
    assert(store->replica.phase == REPLICA_FOLLOWING);
    store->unfinished++;
    list_append(&store->replica.waiting, &commit->link);
    store_schedule(store);
}

static void refuse_writes(struct store *store)
{
    struct error error;
    struct list refused;

    if (list_empty(&store->ingests) && list_empty(&store->writes))
        return;
    error_fill(&error, ERROR_UNAVAILABLE, "this node is not the writer");
    error_fill_hint(&error, "send it again");
    replica_tell_unapplied(&error);
    list_init(&refused);
    list_splice(&refused, &store->ingests);
    list_splice(&refused, &store->writes);
    store_finish_writes(&refused, &error);
}

static void took_over(struct task *task)
{
    struct store *store = CONTAINER_OF(task, struct store, job.task);
    const struct error *error = conclude(store);
    struct error failure;

    if (error == NULL && store->describer == NULL &&
        (store->describer = readers_take(store->readers, &failure)) == NULL)
        error = &failure;
    if (error != NULL)
        replica_resign(store, error);
    if (store->replica.phase == REPLICA_TAKING_OVER) {
        store->replica.phase = REPLICA_LEADING;
        store->degraded = false;
        replica_level_streams(store);
        store_tell_defined(store, true);
    }
    store_schedule(store);
}

void replica_lead(struct store *store, struct replica_log log)
{
    assert(store->replica.phase == REPLICA_FOLLOWING && list_empty(&store->replica.waiting));
    store->replica.phase = REPLICA_TAKING_OVER;
    store->replica.log = log;
    atomic_store(&store->writer->deposed, false);
    store_schedule(store);
}

void replica_resign(struct store *store, const struct error *reason)
{
    if (store_mode(store) != STORE_LEADING)
        return;
    store->replica.phase = REPLICA_RESIGNING;
    store->replica.reason = *reason;
    atomic_store(&store->writer->deposed, true);
    store_tell_defined(store, true);
    store_schedule(store);
}

/* After a failure the next tick tries again. */
static void recovered(struct task *task)
{
    struct store *store = CONTAINER_OF(task, struct store, job.task);
    const struct error *error = conclude(store);

    if (error != NULL)
        finish_commits(store, error);
    if (error == NULL || store->replica.phase != REPLICA_FOLLOWING || store->replica.replacement.done != NULL)
        store_schedule(store);
    else
        refuse_writes(store);
}

static void resigned(struct task *task)
{
    struct store *store = CONTAINER_OF(task, struct store, job.task);
    struct replica *replica = &store->replica;

    replica->phase = REPLICA_FOLLOWING;
    recovered(task);
    refuse_writes(store);
    replica->log.resigned(replica->log.context, &replica->reason);
}

static void replaced(struct task *task)
{
    struct store *store = CONTAINER_OF(task, struct store, job.task);
    const struct error *error = conclude(store);
    struct replacement replacement = store->replica.replacement;

    store->replica.replacement = (struct replacement){0};
    store->unfinished--;
    free(replacement.path);
    free(replacement.old_path);
    reads_advance(store);
    store_schedule(store);
    replacement.done(replacement.context, error);
}

void replica_replace_file(struct store *store, const char *path, const char *old_path,
                          void (*done)(void *context, const struct error *error), void *context)
{
    struct replacement *replacement = &store->replica.replacement;
    struct error ignored;

    assert(store->replica.phase == REPLICA_FOLLOWING && replacement->done == NULL);
    *replacement = (struct replacement){NULL, old_path ? strdup(old_path) : NULL, done, context, clock_steady_ns()};
    if (old_path == NULL || replacement->old_path != NULL)
        replacement->path = file_name(path, &ignored);
    store->unfinished++;
    store_schedule(store);
}

bool replica_take_turn(struct store *store)
{
    struct replica *replica = &store->replica;

    if (store_is_writer(store))
        return false;
    if (replica->phase == REPLICA_FOLLOWING)
        refuse_writes(store);
    if (replica->phase == REPLICA_TAKING_OVER) {
        submit(store, replica_run_take_over, took_over);
    } else if (replica->phase == REPLICA_RESIGNING) {
        submit(store, replica_run_recovery, resigned);
    } else if (replica->replacement.done != NULL) {
        if (store->reads.running_count == 0) /* or else the last of them asks again */
            submit(store, replica_run_replacement, replaced);
    } else if (store->diverged) {
        submit(store, replica_run_recovery, recovered);
    } else if (!list_empty(&replica->waiting)) {
        start_applying(store);
    }
    return true;
}

void replica_init(struct store *store)
{
    store->replica.phase = store->options.clustered ? REPLICA_FOLLOWING : REPLICA_ALONE;
    list_init(&store->replica.waiting);
    list_init(&store->replica.applying);
    pthread_mutex_init(&store->replica.describer_mutex, NULL);
}
