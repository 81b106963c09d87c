/* Where a sim's rows come from. A generator is a file, and one line in the list in options.c. */
#pragma once

#include "base/records.h"
#include "sim/sim.h"
#include "sim/target.h"

#define RUN_ENDLESS UINT64_MAX

/* Rows that have the same fields. They last until the next run. */
struct run {
    const struct weir_field *fields;
    size_t field_count;
    uint64_t row_count;  /* 0 when the generator has no more */
    size_t most_at_once; /* unless 0, a row's bytes last only until so many more are made */
};

/* The options that not every generator takes. */
enum { TAKES_SYMBOLS = 1, TAKES_SENSORS = 2, TAKES_HISTORY = 4, TAKES_FILE = 8, TAKES_BOARDS = 16 };

struct generator_type {
    const char *name;
    const char *default_target; /* NULL for the file's name */
    unsigned takes;

    /* Finds what is wrong with its own options, without a server. */
    bool (*check)(const struct sim_options *options, struct error *error);
    size_t state_size;
    /* Fills the zeroed state, and borrows `target`, which is described. It needs `close` after a failure too. */
    bool (*open)(void *state, const struct sim_options *options, struct target *target, struct error *error);
    /* Unless NULL, the rows a second to send if no rate is given. */
    double (*natural_rate)(const void *state);
    /* Called once every earlier row is acknowledged. */
    bool (*next_run)(void *state, struct run *run, struct error *error);
    /* Fills a value for each field, whose bytes last as long as the run. */
    bool (*next_row)(void *state, int64_t time_ns, struct weir_value *row, struct error *error);
    /* If the run's next row could not be read, this takes it in place of next_row: it fills *bad, and sets *header_note
     * as in struct records. They last as long as the run. NULL without a file. */
    bool (*next_unreadable)(void *state, struct rejection *bad, const char **header_note);
    /* The line of the file that the run's nth good row (from 0) came from. NULL without a file. */
    int64_t (*line_of)(const void *state, uint64_t nth);
    void (*close)(void *state);
};

extern const struct generator_type stocks_generator;
extern const struct generator_type sensors_generator;
extern const struct generator_type video_generator;
extern const struct generator_type packets_generator;
extern const struct generator_type replay_generator;

/* The generator that the options name, if they suit it. NULL on failure. */
const struct generator_type *generator_find(const struct sim_options *options, struct error *error);
