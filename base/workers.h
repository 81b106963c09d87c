/* Threads that take slow work off the event loop, and the queue by which anything finished returns to it. */
#pragma once

#include "base/error.h"
#include "base/list.h"

/* Lives inside its owner, which keeps it until `done` is called. */
struct task {
    struct list link;
    void (*run)(struct task *task);  /* on a worker */
    void (*done)(struct task *task); /* on the loop, from workers_poll */
};

struct workers;

/* Threads start as they are needed, up to `max_threads`; further tasks wait their turn. NULL on failure. */
struct workers *workers_new(size_t max_threads, struct error *error);
/* Readable when another thread has finished a task, and at times just after that task was polled. */
int workers_descriptor(const struct workers *workers);

/* Loop thread: runs the task on a worker, then finishes it. */
void workers_submit(struct workers *workers, struct task *task);
/* Loop thread: finishes the task in this turn of the loop, without running it. */
void workers_defer(struct workers *workers, struct task *task);
/* Any thread: finishes the task without running it. */
void workers_post(struct workers *workers, struct task *task);

/* Loop thread: calls `done` for the tasks finished so far. Returns whether more have been deferred meanwhile. */
bool workers_poll(struct workers *workers);
/* Loop thread: whether a task is deferred, or was submitted and is not done. */
bool workers_busy(const struct workers *workers);
bool workers_has_deferred(const struct workers *workers);
/* Loop thread: blocks until a task has finished, and polls. */
void workers_wait(struct workers *workers);

/* Waits for every submitted task, and finishes them. Accepts NULL. */
void workers_free(struct workers *workers);
