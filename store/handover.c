#include "store/handover.h"

/* With more, it pays to store the rows while they are routed and pushed. */
#define MAX_SMALL_ROWS 16

static void wake_writer(struct task *task)
{
    writer_wake(CONTAINER_OF(task, struct handover, task)->writer);
}

/* Deferred tasks are finished before the pushes of their turn. */
static void await_next_turn(struct task *task)
{
    task->done = wake_writer;
    workers_defer(CONTAINER_OF(task, struct handover, task)->workers, task);
}

static bool is_small(const struct job *job)
{
    return job->append_count == 1 && job->appends[0].rows->row_count <= MAX_SMALL_ROWS;
}

void handover_submit(struct handover *handover, struct writer *writer, struct workers *workers, struct job *job)
{
    if (handover->durable_watchers > 0 || list_linked(&handover->task.link) || !is_small(job)) {
        writer_submit(writer, job);
        return;
    }
    writer_queue(writer, job);
    handover->task.done = await_next_turn;
    handover->writer = writer;
    handover->workers = workers;
    workers_defer(workers, &handover->task);
}
