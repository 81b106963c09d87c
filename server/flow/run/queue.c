/* The marks that wait in memory for a flow. When they are too many they are dropped, and it reads the file. */
#include "base/bounds.h"
#include "server/flow/run/runner.h"

#include <stdlib.h>

#define MAX_QUEUE_BYTES (32 * MIB)

static void drop_through(struct mark_queue *queue, uint64_t ordinal)
{
    while (!list_empty(&queue->marks) &&
           CONTAINER_OF(queue->marks.next, struct queued_mark, link)->mark.ordinal <= ordinal) {
        struct queued_mark *queued = CONTAINER_OF(list_shift(&queue->marks), struct queued_mark, link);
        queue->bytes -= queued->bytes;
        table_release(queued->mark.stream);
        batch_release(queued->mark.rows);
        free(queued);
    }
}

void mark_queue_restart(struct mark_queue *queue, uint64_t ordinal)
{
    drop_through(queue, UINT64_MAX);
    queue->after = queue->last = ordinal;
}

void mark_queue_add(struct mark_queue *queue, const struct mark *mark)
{
    size_t bytes = sizeof(struct queued_mark);

    if (mark->rows != NULL && mark->rows->row_count > 0)
        bytes += batch_bytes(mark->rows) / mark->rows->row_count * (size_t)(mark->end_rowid - mark->first_rowid);
    struct queued_mark *queued = queue->bytes < MAX_QUEUE_BYTES ? malloc(sizeof *queued) : NULL;
    if (queued == NULL) {
        mark_queue_restart(queue, mark->ordinal);
        return;
    }
    *queued = (struct queued_mark){.mark = *mark, .bytes = bytes};
    table_retain(mark->stream);
    if (mark->rows != NULL)
        batch_retain(mark->rows);
    list_append(&queue->marks, &queued->link);
    queue->bytes += bytes;
    queue->last = mark->ordinal;
}

void mark_queue_return(struct mark_queue *queue, struct list *marks, uint64_t handled)
{
    struct mark_queue returned = {.bytes = queue->bytes};

    list_init(&returned.marks);
    list_splice(&returned.marks, marks);
    drop_through(&returned, MAX(handled, queue->after));
    queue->bytes = returned.bytes;
    list_splice(&returned.marks, &queue->marks);
    list_splice(&queue->marks, &returned.marks);
    if (handled != UINT64_MAX)
        drop_through(queue, handled);
}
