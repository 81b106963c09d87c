/* Feeds a server with simulated rows, or with a file's, at a chosen pace. A sim has its own client and its own thread.
 *
 * One thread owns it, and calls sim_open, sim_start, sim_wait and sim_close. Between open and close, any thread may
 * call sim_stop, sim_set_rate and sim_read_counters. */
#pragma once

#include "base/clock.h"
#include "client/weir.h"

#include <math.h>

#define SIM_RATE_MAX ((double)INFINITY) /* as fast as the server takes rows */
#define SIM_DEFAULT_RATE 10.0
#define SIM_MAX_SERIES 100000 /* symbols or sensors */

/* As the flags of the same names spell them; NULL for the default. docs/packets.md says what each means. */
struct sim_packet_options {
    const char *boards, *channels, *packet_size, *drift, *markers, *miss, *start;
};

/* Starts zeroed. Nothing in it but `clock` and `context` is used after sim_open returns. */
struct sim_options {
    const char *generator; /* "stocks", "sensors", "video", "packets" or "replay" */
    const char *servers;   /* as for weir_client_connect */
    const char *ca_file;   /* likewise */
    const char *token;     /* likewise */
    const char *into;      /* NULL for the generator's own, such as "ticks", or the file's name without its ending */
    double rate;           /* rows a second, over all series together; 0 for the default */
    uint64_t rows;         /* end after this many, history included; 0 for no limit */
    uint64_t seed;         /* the same seed and the same stored prices give the same values, at any pace */
    int64_t retry_ms;      /* as for a producer */

    /* stocks: ticks(ts, symbol, price, size). A count, or names with commas between; NULL for 5. They take turns. */
    const char *symbols;
    /* sensors: readings(ts, sensor, temperature, humidity). Likewise. */
    const char *sensors;
    /* Both stamp rows with the clock, strictly increasing. With a step, simulated history comes first, at full speed:
     * a row every `history_step_ns` from `history_start_ns` (since 1970) until that reaches the clock. */
    int64_t history_start_ns, history_step_ns;
    const struct clock *clock; /* NULL for the system's */

    /* packets: packets(ts, board, and an INT[] for each channel). By default they come as fast as they are recorded. */
    struct sim_packet_options packets;

    /* replay: a CSV or JSON Lines file, whose rows keep their own times. It ends with the file. */
    const char *file;
    const struct weir_input_option *input_options;
    size_t input_option_count;

    /* May be NULL. Asked while sim_open waits for the server, on the caller's thread; true makes it fail. */
    bool (*should_stop)(void *context);
    void *context;
};

struct sim_counters {
    uint64_t sent;     /* rows generated or read */
    uint64_t accepted; /* on the server's disk */
    uint64_t rejected;
    bool live;                 /* no simulated history is left to send */
    bool retrying;             /* the server is lost or cannot store rows, and is being tried again */
    char first_rejection[440]; /* where and why; empty when there is none */
    char ignored[200];         /* fields that the target lacks, with commas between */
};

struct sim;

/* Read "--rate 250" or "max", and "--interval 100ms" (the time between rows), as rows a second. */
bool sim_parse_rate(const char *text, double *rate, struct weir_error *error);
bool sim_parse_interval(const char *text, double *rate, struct weir_error *error);
/* Finds wrong usage (an unknown generator, bad symbols, an option that it does not take) without a server. */
bool sim_check_options(const struct sim_options *options, struct weir_error *error);

/* Checks the options, connects and reads what the generator needs from the target. Sends nothing yet. */
struct sim *sim_open(const struct sim_options *options, struct weir_error *error);
/* The target's name. Lasts as long as the sim. */
const char *sim_target(const struct sim *sim);

/* Starts the thread, which takes no signals. After a stop and a sim_wait, it goes on from where it was. */
bool sim_start(struct sim *sim, struct weir_error *error);
/* Rows a second, or SIM_RATE_MAX. Takes effect at once; 0 pauses. */
void sim_set_rate(struct sim *sim, double rate);
/* Asks the thread to end once the rows already sent are acknowledged. While it is retrying, it fails at once instead.
 * Also safe in a signal handler. */
void sim_stop(struct sim *sim);

enum sim_state {
    SIM_RUNNING, /* the time was up, or a signal came */
    SIM_ENDED,   /* stopped, or out of rows; every row sent is accepted or rejected */
    SIM_FAILED,  /* *error says why */
};
/* Waits for the thread to end, for at most `timeout_ms` (-1: no limit). */
enum sim_state sim_wait(struct sim *sim, int timeout_ms, struct weir_error *error);
void sim_read_counters(struct sim *sim, struct sim_counters *counters);

/* Ends the thread without waiting for the server. Accepts NULL. */
void sim_close(struct sim *sim);
