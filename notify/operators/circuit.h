/* A plan's steps at work: changed rows of tables go in, and changed rows of the result come out.
 * One thread at a time. Work that is begun on the loop can stop between any two rows, and go on on a worker. */
#pragma once

#include "notify/operators/intake.h"
#include "store/snapshot.h"

/* After any but the first two, the circuit can only be freed. */
enum circuit_outcome {
    CIRCUIT_DONE,
    CIRCUIT_LATE,      /* the rest is too much for the loop */
    CIRCUIT_RELOAD,    /* it does not hold what it needs for this change */
    CIRCUIT_EXHAUSTED, /* likewise, and more spare rows would have helped */
    CIRCUIT_TOO_LARGE,
    CIRCUIT_FAILED, /* the error says why */
};

struct circuit_limits {
    uint64_t spare_rows;  /* kept beyond a LIMIT, and in proportion behind each min and max */
    uint32_t loop_slices; /* the most that one run does on the loop, if the evaluator's time lasts */
    size_t state_bytes;
    size_t change_bytes; /* of what one run gives, beyond the size of what it took */
};

struct circuit;

/* Borrows the steps. NULL when memory runs out. */
struct circuit *circuit_new(const struct plan_step *steps, uint32_t count, struct circuit_limits limits);
void circuit_free(struct circuit *circuit); /* Accepts NULL. */

/* The caller has begun the evaluator at `now`. A new circuit is loaded first, unless it is one scan step alone. Its
 * changes are then all the rows of the result. */
enum circuit_outcome circuit_load(struct circuit *circuit, struct snapshot *snapshot, const struct batch *parameters,
                                  struct evaluator *evaluator, struct instant now, struct error *error);

/* Takes the parcels out of `intake`. The run before must be done. */
void circuit_feed(struct circuit *circuit, struct intake *intake);
/* Works through them, and moves on to the evaluator's time. */
enum circuit_outcome circuit_run(struct circuit *circuit, struct evaluator *evaluator, bool on_loop,
                                 struct error *error);

/* The rows that have left and entered the result, in that order, which the caller takes over. NULL if memory ran out.
 */
struct batch *circuit_take_changes(struct circuit *circuit);
size_t circuit_bytes(const struct circuit *circuit);
