#include "store/reads.h"

#include "base/bounds.h"
#include "store/file.h"
#include "store/guard.h"
#include "store/internal.h"

#define MAX_RUNNING_READS 48
#define MAX_BACKGROUND_READS 4
#define LARGE_LOG_BYTES ((int64_t)(96 * MIB)) /* new reads wait for the running ones, if those are young */
#define HUGE_LOG_BYTES ((int64_t)(512 * MIB)) /* whatever their age */
#define MAX_LOG_BYTES ((int64_t)(2048 * MIB)) /* the running ones are cancelled */
#define CHECKPOINT_WAIT_NS NS_PER_SECOND
#define YOUNG_READ_NS (5 * NS_PER_SECOND)

static struct read *read_of(struct list *link)
{
    return CONTAINER_OF(link, struct read, link);
}

static void call_done(struct task *task)
{
    struct read *read = CONTAINER_OF(task, struct read, task);

    read->done(read);
}

void reads_skip(struct store *store, struct read *read)
{
    list_remove(&read->link);
    read->task.done = call_done;
    workers_defer(store->options.workers, &read->task);
}

static void run(struct task *task)
{
    struct read *read = CONTAINER_OF(task, struct read, task);
    struct readers *readers = read->store->readers;
    struct error error;
    struct db *db = readers_take(readers, &error);
    uint64_t seq = 0;

    if (db == NULL || !file_begin_read(db, &seq, &error) || !read->run(read, db, read->catalog, &error))
        read->error = error;
    /* After commits were taken back, the file's seq is lower, though it holds all that is left of them. In a cluster
     * their numbers are used again. */
    read->seq = read->store->options.clustered ? seq : MAX(read->seq, seq);
    if (db != NULL) {
        db_roll_back(db);
        readers_give_back(readers, db);
    }
}

static void ran(struct task *task)
{
    struct read *read = CONTAINER_OF(task, struct read, task);
    struct store *store = read->store;

    list_remove(&read->link);
    read->running = false;
    store->reads.running_count--;
    store->reads.background_count -= read->background;
    catalog_release(read->catalog);
    store->seen_seq = MAX(store->seen_seq, read->seq);
    if (read->crowded_out && read->error.code != ERROR_NONE)
        error_set(&read->error, ERROR_LIMIT, "the read was cancelled, since over 2 GiB were written while it ran");
    if (read->displaced && read->error.code != ERROR_NONE)
        error_set(&read->error, ERROR_UNAVAILABLE, "the read was cancelled, since this node takes another's file");
    if (read->published && read->seq > store->seq && store->exclusive)
        list_append(&store->reads.unpublished, &read->link);
    else
        read->done(read);
    reads_advance(store);
    if (store->replica.replacement.done != NULL)
        store_schedule(store);
}

static int64_t log_growth(struct store *store)
{
    int64_t bytes = writer_log_bytes(store->writer);

    store->reads.stuck_log_bytes = MIN(store->reads.stuck_log_bytes, bytes);
    LIST_EACH(link, &store->reads.running) {
        if (read_of(link)->backup)
            return 0;
    }
    return bytes - store->reads.stuck_log_bytes;
}

static void checkpoint_done(struct task *task)
{
    struct store *store = CONTAINER_OF(task, struct store, reads.checkpoint.task);

    store->unfinished--;
    store->reads.checkpointing = false;
    store->reads.stuck_log_bytes = writer_log_bytes(store->writer);
    reads_advance(store);
}

/* A slow write must not hold reads up, so they wait only briefly for the checkpoint. */
static bool must_wait_for_log(struct store *store)
{
    struct reads *reads = &store->reads;
    int64_t growth = log_growth(store);

    if (reads->checkpointing || growth < LARGE_LOG_BYTES)
        return reads->checkpointing && clock_steady_ns() - reads->checkpoint_ns < CHECKPOINT_WAIT_NS;
    if (reads->running_count > 0)
        return growth >= HUGE_LOG_BYTES || clock_steady_ns() - read_of(reads->running.next)->started_ns < YOUNG_READ_NS;
    reads->checkpointing = true;
    reads->checkpoint_ns = clock_steady_ns();
    reads->checkpoint = (struct job){.task.done = checkpoint_done, .kind = JOB_CHECKPOINT};
    store->unfinished++;
    writer_submit(store->writer, &reads->checkpoint);
    return true;
}

static bool has_file(struct store *store)
{
    if (!store->options.clustered)
        return true;
    if (store->replica.replacement.done != NULL || pthread_mutex_trylock(&store->replica.describer_mutex) != 0)
        return false;
    bool connected = !store->replica.disconnected;
    pthread_mutex_unlock(&store->replica.describer_mutex);
    return connected;
}

static void start_due(struct store *store, struct list *waiting)
{
    struct reads *reads = &store->reads;

    while (!list_empty(waiting) && reads->running_count < MAX_RUNNING_READS && has_file(store)) {
        struct read *read = read_of(waiting->next);
        if ((read->background && reads->background_count == MAX_BACKGROUND_READS) ||
            (read->seq > store->durable_seq && !store->diverged) || must_wait_for_log(store))
            break;
        list_append(&reads->running, list_shift(waiting));
        reads->running_count++;
        reads->background_count += read->background;
        read->running = true;
        read->started_ns = clock_steady_ns();
        read->catalog = catalog_retain(store->catalog);
        read->task = (struct task){.run = run, .done = ran};
        workers_submit(store->options.workers, &read->task);
    }
}

void reads_advance(struct store *store)
{
    LIST_EACH(link, &store->reads.unpublished) {
        if (read_of(link)->seq <= store->seq || !store->exclusive)
            reads_skip(store, read_of(link));
    }
    start_due(store, &store->reads.waiting);
    start_due(store, &store->reads.waiting_background);
}

void reads_rewind(struct store *store, uint64_t seq)
{
    LIST_EACH(link, &store->reads.waiting)
        read_of(link)->seq = MIN(read_of(link)->seq, seq);
    LIST_EACH(link, &store->reads.waiting_background)
        read_of(link)->seq = MIN(read_of(link)->seq, seq);
    store->seen_seq = MIN(store->seen_seq, seq);
}

void reads_start(struct store *store, struct read *read)
{
    read->store = store;
    read->seq = store->seq;
    list_append(read->background ? &store->reads.waiting_background : &store->reads.waiting, &read->link);
    reads_advance(store);
}

void reads_cancel(struct read *read)
{
    if (list_linked(&read->link) && !read->running && !deadline_check(read->deadline, &read->error))
        reads_skip(read->store, read);
}

void reads_tick(struct store *store)
{
    bool crowded = log_growth(store) >= MAX_LOG_BYTES;
    const struct replacement *replacement = &store->replica.replacement;
    bool displaces = replacement->done != NULL && clock_steady_ns() - replacement->asked_ns >= YOUNG_READ_NS;

    LIST_EACH(link, &store->reads.waiting)
        reads_cancel(read_of(link));
    LIST_EACH(link, &store->reads.waiting_background)
        reads_cancel(read_of(link));
    LIST_EACH(link, &store->reads.running) {
        read_of(link)->crowded_out = read_of(link)->crowded_out || crowded;
        read_of(link)->displaced = displaces;
        if (crowded || displaces)
            atomic_store(&read_of(link)->deadline->cancellation, CANCEL_NOW);
    }
    reads_advance(store);
}

void reads_init(struct reads *reads)
{
    list_init(&reads->waiting);
    list_init(&reads->waiting_background);
    list_init(&reads->running);
    list_init(&reads->unpublished);
}
