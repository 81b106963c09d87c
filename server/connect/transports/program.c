#include "server/connect/transports/program.h"

#include "base/workers.h"
#include "server/connect/transports/command.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* The children that wait for the worker. One task serves them in turn, so that many programs take no more threads. */
struct nursery {
    struct workers *workers;
    struct list line;
    struct task task;
    struct child *served; /* or NULL */
    bool reaps;           /* what the task does for it */
};

struct child {
    struct program program;
    struct nursery *nursery;
    struct list link;
    struct command command;
    pid_t pid; /* 0 while there is no process */
    bool ends;
    program_fn *tell; /* or NULL */
    void *context;
};

/* The group is killed before its leader is reaped, while its number can be no other's. */
static void serve(struct task *task)
{
    const struct nursery *nursery = CONTAINER_OF(task, struct nursery, task);
    struct child *child = nursery->served;

    if (!nursery->reaps) {
        command_run(&child->command, &child->pid, child->program.pipes, &child->program.error);
    } else if (child->pid > 0) {
        kill(-child->pid, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(child->pid, &child->program.status, 0));
    }
}

static void serve_next(struct nursery *nursery)
{
    if (nursery->served != NULL || list_empty(&nursery->line))
        return;
    nursery->served = CONTAINER_OF(list_shift(&nursery->line), struct child, link);
    nursery->reaps = nursery->served->ends;
    workers_submit(nursery->workers, &nursery->task);
}

static void child_free(struct child *child)
{
    for (int i = 0; i < PROGRAM_PIPE_COUNT; i++) {
        if (child->program.pipes[i] >= 0)
            close(child->program.pipes[i]);
    }
    arena_free(&child->command.arena);
    free(child);
}

static void served(struct task *task)
{
    struct nursery *nursery = CONTAINER_OF(task, struct nursery, task);
    struct child *child = nursery->served;

    if (child->tell != NULL && child->ends == nursery->reaps)
        child->tell(child->context, &child->program);
    if (nursery->reaps)
        child_free(child);
    else if (child->ends)
        list_prepend(&nursery->line, &child->link);
    nursery->served = NULL;
    serve_next(nursery);
}

static void *nursery_make(struct site *site, struct error *error)
{
    struct nursery *nursery = calloc(1, sizeof *nursery);

    if (nursery == NULL) {
        (void)error_no_memory(error);
        return NULL;
    }
    nursery->workers = store_options(site->hub->store)->workers;
    nursery->task = (struct task){.run = serve, .done = served};
    list_init(&nursery->line);
    return nursery;
}

static void nursery_free(void *shared)
{
    struct nursery *nursery = shared;

    while (nursery->served != NULL)
        workers_wait(nursery->workers);
    free(nursery);
}

static const struct shared_type nursery_type = {nursery_make, nursery_free};

bool program_check(const struct destination *destination, struct error *error)
{
    struct command command = {0};
    char path[PATH_MAX];
    bool sound = command_read(&command, destination, error) &&
                 (command_locate(&command, path, error) || error->code != ERROR_DENIED);

    arena_free(&command.arena);
    return sound;
}

struct program *program_start(const struct destination *destination, program_fn *started, void *context,
                              struct error *error)
{
    struct nursery *nursery = site_shared(destination->site, &nursery_type, error);
    struct child *child = nursery ? malloc(sizeof *child) : NULL;

    if (child == NULL) {
        (void)error_no_memory(error);
        return NULL;
    }
    *child = (struct child){{.pipes = {-1, -1, -1}}, nursery, .tell = started, .context = context};
    if (!command_read(&child->command, destination, error)) {
        child_free(child);
        return NULL;
    }
    list_append(&nursery->line, &child->link);
    serve_next(nursery);
    return &child->program;
}

void program_end(struct program *program, program_fn *ended)
{
    struct child *child = CONTAINER_OF(program, struct child, program);

    child->tell = ended;
    child->ends = true;
    if (child->nursery->served != child && !list_linked(&child->link))
        list_append(&child->nursery->line, &child->link);
    serve_next(child->nursery);
}
