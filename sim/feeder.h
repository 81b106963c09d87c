/* Moves a generator's rows into a producer, and counts what becomes of them. One thread at a time. */
#pragma once

#include "sim/generator.h"
#include "sim/pace.h"
#include "sim/unreadable.h"

#define FEEDER_MAX_ROWS 1000 /* in one feeder_send */

/* Starts zeroed. */
struct feeder {
    const struct generator_type *type;
    void *generator;
    struct buffer target_name;
    struct target target;
    const struct clock *clock;
    struct timeline timeline;
    uint64_t row_limit;
    int64_t retry_ms;

    struct run run; /* its row_count is what is left of it */
    struct weir_producer *producer;
    struct weir_value *values;
    size_t value_capacity;
    struct unreadable unreadable;
    struct sim_counters counters;
};

/* Borrows the client. The feeder must not move, and needs feeder_close after a failure too. */
bool feeder_open(struct feeder *feeder, const struct generator_type *type, const struct sim_options *options,
                 struct weir_client *client, struct error *error);

/* Sets *ready to how many rows feeder_send can take, which is 0 at the end. Between the generator's runs, every row
 * sent must have been acknowledged first, which keeps them in order. */
bool feeder_prepare(struct feeder *feeder, size_t *ready, struct error *error);
/* Whether feeder_send would not block. */
bool feeder_has_room(const struct feeder *feeder);
/* Sends that many rows, or fewer where simulated history ends. */
bool feeder_send(struct feeder *feeder, size_t count, struct error *error);
/* Sends any lingering rows, and sets *pending to whether some are not acknowledged yet. */
bool feeder_push(struct feeder *feeder, bool *pending, struct error *error);
/* Whether a producer is trying the server again. */
bool feeder_is_retrying(const struct feeder *feeder);

void feeder_close(struct feeder *feeder);
