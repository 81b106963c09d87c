/* The running half of a step, and what an operator must provide. */
#pragma once

#include "notify/operators/circuit.h"

/* What one run of a circuit gives its operators. */
struct pass {
    struct evaluator *evaluator;
    bool on_loop;
    struct circuit_limits limits;
    enum circuit_outcome outcome; /* why a function returned false */
    struct error *error;
};

struct inlet {
    struct batch *rows;
    uint32_t next;
};

/* An operator's state starts with this, and the rest of it starts zeroed. */
struct node {
    const struct plan_step *step;
    struct inlet inlets[2];
    struct batch *output; /* the parent's inlet, or the circuit's changes */
    size_t full_bytes;    /* of the output, for now */
    size_t bytes;         /* held */
};

/* A function that stops the pass with CIRCUIT_LATE has changed nothing, and is called again on a worker. After any
 * other outcome the node is only closed. All but `name` and `size` may be NULL. */
struct operator_type {
    const char *name;
    size_t size;
    /* Before any row. */
    bool (*open)(struct node *node, struct pass *pass);
    /* One row enters or leaves. Without this, rows go through the step's formula, if it has one. */
    bool (*take)(struct node *node, uint32_t side, const struct value *row, int weight, struct pass *pass);
    /* Its inputs have given all they have. Sets *more if it stopped because node_is_full. */
    bool (*settle)(struct node *node, bool *more, struct pass *pass);
    /* How many bytes it can give up at the price of reloads; and if `now`, does so. */
    size_t (*shed)(struct node *node, bool now);
    void (*close)(struct node *node);
};

static inline bool node_is_full(const struct node *node)
{
    return batch_bytes(node->output) >= node->full_bytes || node->output->failed;
}

/* Passes on a row of the step's own. */
static inline void node_emit(struct node *node, const struct value *row, int weight)
{
    for (uint32_t i = 0; i < node->step->width; i++)
        batch_put(node->output, row[node->step->picks[i]]);
    batch_end_row(node->output, 0, weight);
}

/* These return false. */
static inline bool pass_stop(struct pass *pass, enum circuit_outcome outcome)
{
    pass->outcome = outcome;
    return false;
}

static inline bool pass_no_memory(struct pass *pass)
{
    error_no_memory(pass->error);
    return pass_stop(pass, CIRCUIT_FAILED);
}

/* What fails on the loop may only be too long or too slow for it. */
static inline bool pass_unevaluated(struct pass *pass)
{
    return pass_stop(pass, pass->on_loop ? CIRCUIT_LATE : CIRCUIT_FAILED);
}

/* top.c: how many rows a top step keeps. */
uint64_t top_capacity(const struct plan_step *step, const struct circuit_limits *limits);
