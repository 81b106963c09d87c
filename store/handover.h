/* Hands appends to the writer, and wakes it for a lone small one only after this turn's pushes have gone. Waking takes
 * a system call, and a writer that shares the loop's core could run its whole commit first. Loop thread only. */
#pragma once

#include "store/writer.h"

/* Starts zeroed, and must last until its task is no longer linked. */
struct handover {
    struct task task;
    struct writer *writer;
    struct workers *workers;
    size_t durable_watchers; /* their pushes wait for the writer, so while there are any it is woken at once */
};

void handover_submit(struct handover *handover, struct writer *writer, struct workers *workers, struct job *job);
