/* exec: a model that is a program. It reads a line of JSON for each row, and writes one for each, in order. It is
 * kept running, and started again for the next shipment once it has ended or lost step. The reply is a JSON array. */
#include "server/connect/model_answer.h"
#include "server/connect/transports/program.h"
#include "server/net/timer.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define READ_BYTES 65536
#define STDERR_TAIL_BYTES 200
#define TRIAL_MS 100 /* a shipment of no rows shows whether the program lasts this long */

enum { TRIAL_EVENT = PROGRAM_PIPE_COUNT, EXEC_EVENT_COUNT };

struct exec {
    const struct destination *destination;
    struct program *program;                /* or NULL */
    struct event *events[EXEC_EVENT_COUNT]; /* all NULL unless it runs */
    bool ending;
    struct error fault; /* why it is being ended, unless it ended by itself */
    struct buffer tail; /* of its stderr */

    struct shipment *shipment; /* or NULL */
    bool offered;              /* to this very process */
    struct text unsent;
    size_t unanswered;
    struct buffer reply;
    bool in_line;
};

static void started(void *context, struct program *program);

static void forget_events(struct exec *exec)
{
    for (int i = 0; i < EXEC_EVENT_COUNT; i++) {
        if (exec->events[i] != NULL)
            event_free(exec->events[i]);
        exec->events[i] = NULL;
    }
}

/* The sender may be closed by the time that this returns. */
static void finish(struct exec *exec, const struct error *error)
{
    struct shipment *shipment = exec->shipment;
    struct buffer reply = exec->reply;

    exec->shipment = NULL;
    exec->reply = (struct buffer){0};
    buffer_append_byte(&reply, ']');
    shipment->error = error ? *error : (struct error){0};
    if (reply.failed)
        (void)error_no_memory(&shipment->error);
    shipment->reply = buffer_text(&reply);
    shipment->done(shipment);
    buffer_free(&reply);
}

static ssize_t read_stderr(struct exec *exec)
{
    char bytes[READ_BYTES];
    ssize_t size = read(exec->program->pipes[PROGRAM_STDERR], bytes, sizeof bytes);
    size_t kept = MIN((size_t)MAX(size, 0), STDERR_TAIL_BYTES);

    buffer_append(&exec->tail, bytes + MAX(size, 0) - kept, kept);
    if (exec->tail.size > STDERR_TAIL_BYTES)
        buffer_consume(&exec->tail, exec->tail.size - STDERR_TAIL_BYTES);
    return size;
}

static void describe_end(struct exec *exec, struct error *error)
{
    int status = exec->program->status;
    char how[sizeof error->message];

    read_stderr(exec);
    text_mend_utf8(exec->tail.bytes, exec->tail.size);
    for (size_t i = 0; i < exec->tail.size; i++)
        exec->tail.bytes[i] = (char)((unsigned char)exec->tail.bytes[i] < ' ' ? ' ' : exec->tail.bytes[i]);
    struct text tail = text_trim(buffer_text(&exec->tail));
    if (exec->fault.code != ERROR_NONE)
        snprintf(how, sizeof how, "%s", exec->fault.message);
    else
        snprintf(how, sizeof how, "the program ended %s %d", WIFEXITED(status) ? "with status" : "by signal",
                 WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
    error_fill(error, ERROR_UNAVAILABLE, "%s%s%.*s", how, tail.size > 0 ? "; its stderr ends: " : "", (int)tail.size,
               tail.bytes);
    error_fill_hint(error, "%s", exec->fault.hint);
}

static bool start(struct exec *exec, struct error *error)
{
    exec->tail.size = 0;
    exec->offered = true;
    return (exec->program = program_start(exec->destination, started, exec, error)) != NULL;
}

static void ended(void *context, struct program *program)
{
    struct exec *exec = context;
    struct error error;

    (void)program;
    describe_end(exec, &error);
    exec->program = NULL;
    exec->ending = false;
    if (exec->shipment != NULL && (exec->offered || !start(exec, &error)))
        finish(exec, &error);
}

static void end(struct exec *exec, const struct error *fault)
{
    exec->fault = fault ? *fault : (struct error){0};
    exec->ending = true;
    forget_events(exec);
    program_end(exec->program, ended);
}

/* Joins the lines with commas, and skips empty ones. */
static bool take_output(struct exec *exec, struct text output, struct error *error)
{
    for (const char *at = output.bytes, *stop = at + output.size; at < stop;) {
        const char *line_end = memchr(at, '\n', (size_t)(stop - at));
        struct text part = {at, (size_t)((line_end ? line_end : stop) - at)};
        at += part.size + (line_end != NULL);
        if (!exec->in_line && text_trim(part).size == 0)
            continue;
        if (exec->unanswered == 0) {
            error_fill(error, ERROR_INVALID, "the program wrote more lines than it was sent rows");
            return error_hint(error, "its stdout is for one line a row; write all else to stderr");
        }
        buffer_append_string(&exec->reply, !exec->in_line && exec->reply.size > 1 ? "," : "");
        buffer_append(&exec->reply, part.bytes, part.size);
        exec->in_line = line_end == NULL;
        exec->unanswered -= line_end != NULL;
    }
    return exec->reply.size <= MAX_MODEL_ANSWER_BYTES || model_answer_is_too_large(error);
}

static bool would_block(ssize_t size)
{
    return size < 0 && (errno == EAGAIN || errno == EINTR);
}

static void on_stdout(evutil_socket_t fd, short events, void *context)
{
    struct exec *exec = context;
    char bytes[READ_BYTES];
    ssize_t size = read(fd, bytes, sizeof bytes);
    bool awaited = exec->unanswered > 0;
    struct error fault;

    (void)events;
    if (would_block(size))
        return;
    if (size <= 0 || !take_output(exec, (struct text){bytes, (size_t)size}, &fault)) {
        end(exec, size > 0 ? &fault : NULL);
    } else if (awaited && exec->unanswered == 0 && exec->unsent.size > 0) {
        error_fill(&fault, ERROR_INVALID, "the program answered rows that it had not read");
        end(exec, &fault);
    } else if (awaited && exec->unanswered == 0) {
        finish(exec, NULL);
    }
}

static void on_stderr(evutil_socket_t fd, short events, void *context)
{
    struct exec *exec = context;
    ssize_t size = read_stderr(exec);

    (void)fd, (void)events;
    if (size <= 0 && !would_block(size))
        event_del(exec->events[PROGRAM_STDERR]);
}

/* A program that has closed its stdin is left to end, which says more than the failed write would. */
static void on_stdin(evutil_socket_t fd, short events, void *context)
{
    struct exec *exec = context;
    ssize_t size = write(fd, exec->unsent.bytes, exec->unsent.size);

    (void)events;
    if (size > 0)
        exec->unsent = (struct text){exec->unsent.bytes + size, exec->unsent.size - (size_t)size};
    if (exec->unsent.size == 0 || (size < 0 && !would_block(size)))
        event_del(exec->events[PROGRAM_STDIN]);
}

static void on_trial(evutil_socket_t fd, short events, void *context)
{
    (void)fd, (void)events;
    finish(context, NULL);
}

static bool offer(struct exec *exec, struct error *error)
{
    int64_t timeout_ms = DEFAULT_TIMEOUT_MS;

    exec->offered = true;
    exec->unsent = exec->shipment->messages[0].body;
    exec->unanswered = 0;
    exec->in_line = false;
    for (size_t i = 0; i < exec->unsent.size; i++)
        exec->unanswered += exec->unsent.bytes[i] == '\n';
    buffer_clear(&exec->reply);
    buffer_append_byte(&exec->reply, '[');
    if (exec->unanswered > 0)
        return event_add(exec->events[PROGRAM_STDIN], NULL) == 0 || error_no_memory(error);
    if (!connector_option_duration(exec->destination->spec, "timeout", &timeout_ms, error))
        return false;
    return timer_set(exec->events[TRIAL_EVENT], MIN(TRIAL_MS, timeout_ms / 4)) || error_no_memory(error);
}

static bool watch(struct exec *exec, struct error *error)
{
    static const event_callback_fn callbacks[PROGRAM_PIPE_COUNT] = {on_stdin, on_stdout, on_stderr};
    struct event_base *base = exec->destination->site->hub->base;

    for (int i = 0; i < PROGRAM_PIPE_COUNT; i++) {
        exec->events[i] = event_new(base, exec->program->pipes[i],
                                    EV_PERSIST | (i == PROGRAM_STDIN ? EV_WRITE : EV_READ), callbacks[i], exec);
        if (exec->events[i] == NULL || (i != PROGRAM_STDIN && event_add(exec->events[i], NULL) != 0))
            return error_no_memory(error);
    }
    return (exec->events[TRIAL_EVENT] = evtimer_new(base, on_trial, exec)) != NULL || error_no_memory(error);
}

static void started(void *context, struct program *program)
{
    struct exec *exec = context;
    struct error error = program->error;

    if (error.code != ERROR_NONE || !watch(exec, &error) || !offer(exec, &error))
        end(exec, &error);
}

static bool exec_send(void *sender, struct shipment *shipment, struct error *error)
{
    struct exec *exec = sender;

    exec->shipment = shipment;
    exec->offered = false;
    return exec->ending || (exec->program == NULL ? start(exec, error) : offer(exec, error));
}

static void *exec_open(const struct destination *destination, struct error *error)
{
    struct exec *exec = calloc(1, sizeof *exec);

    if (exec != NULL)
        exec->destination = destination;
    else
        (void)error_no_memory(error);
    return exec;
}

static void exec_close(void *sender)
{
    struct exec *exec = sender;

    forget_events(exec);
    if (exec->program != NULL)
        program_end(exec->program, NULL);
    buffer_free(&exec->tail);
    buffer_free(&exec->reply);
    free(exec);
}

static const struct sender_type exec_sender = {.options = "args",
                                               .framing = FRAMING_LINES,
                                               .replies = true,
                                               .only_models = true,
                                               .open = exec_open,
                                               .send = exec_send,
                                               .close = exec_close};

const struct transport exec_transport = {.schemes = "exec", .check = program_check, .sender = &exec_sender};
