/* How flows reach models, which live in a layer above them. Loop thread only. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/list.h"
#include "base/tries.h"

#define MODEL_BATCH_OPTION "batch_rows"
#define DEFAULT_MODEL_BATCH_ROWS 500
#define MAX_MODEL_BATCH_ROWS 100000

enum call_outcome {
    CALL_OPEN,     /* it has none yet, and must be made again */
    CALL_ANSWERED, /* `answer` has a JSON value for each row */
    CALL_REFUSED,  /* the model says that some of these rows are bad */
    CALL_FAILED,   /* the last retry is used up */
};

/* Some rows for a model, and what came of them. The flow owns it. */
struct model_call {
    const char *model;
    uint64_t generation; /* of the definition that the rows were written for */
    struct buffer lines; /* a JSON object and a line end for each row */
    uint32_t row_count;
    uint64_t identity; /* the same just for these rows of this flow */

    /* The model sets these, takes `link` out of its list, and calls `done`. */
    enum call_outcome outcome;
    struct buffer answer; /* a JSON array */
    struct error error;
    void (*done)(struct model_call *call);
    void *context;

    struct list link; /* these three are the model's while it has the call */
    int64_t asked_ns;
    struct tries tries;
};

/* A model that is running. Neither function calls `done`. */
struct model_port {
    struct list link;
    uint64_t generation; /* of its definition */
    const char *name;
    void (*ask)(struct model_port *port, struct model_call *call);
    void (*withdraw)(struct model_port *port, struct model_call *call);
};
