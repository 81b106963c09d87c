/* The rows that a step cannot pass on yet, and all that has happened since to the steps after it: watermarks, the
 * clock, and the rows of joined streams. Those steps later see it in the order that it came, so no result depends on
 * how long the wait was. Nothing here is saved: the pipeline's output is not taken while a backlog has anything. */
#pragma once

#include "server/flow/step.h"

enum backlog_kind { BACKLOG_WATERMARK, BACKLOG_CLOCK, BACKLOG_INPUT_WATERMARK, BACKLOG_INPUT_ROWS };

struct backlog_event {
    enum backlog_kind kind;
    uint32_t input;
    struct instant time;
    struct batch *rows;
    uint32_t before_row;
};

/* Starts zeroed, but for `full_rows`. Its step points to it. */
struct backlog {
    uint32_t full_rows; /* with so many, the run should end */
    struct batch *rows; /* may be NULL */
    uint32_t next_row;
    struct backlog_event *events;
    size_t event_count, event_capacity, next_event;
    struct instant clock; /* as the steps after it have it */
    size_t bytes;
};

static inline uint32_t backlog_row_count(const struct backlog *backlog)
{
    return backlog != NULL && backlog->rows != NULL ? backlog->rows->row_count : 0;
}

/* Each of these works on step->backlog. */

/* Copies the row, with an id of the step's choice. `extra_bytes` is what the step keeps besides. */
bool backlog_add_row(struct step *step, const struct batch *rows, uint32_t row, int64_t id, size_t extra_bytes,
                     struct error *error);
/* For one that has rows. It takes over the event's rows. */
bool backlog_add_event(struct step *step, struct backlog_event event, struct error *error);
/* Gives `pass` each of the next rows, and the later steps all that came before the row after them. */
typedef bool backlog_pass_fn(struct step *step, uint32_t row, struct error *error);
bool backlog_release(struct step *step, uint32_t count, backlog_pass_fn *pass, struct error *error);
void backlog_free(struct step *step);
