/* Single-row SQL writes, and reads by key, from clients that each wait for one answer before they ask again. */
#include "base/random.h"
#include "tests/bench/meter.h"
#include "tests/bench/rivals/desk.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

#define DEFAULT_CLIENTS 32
#define DEFAULT_WRITES 50000
#define DEFAULT_READS 100000

struct work {
    const struct desk_type *type;
    bool writing;
    size_t clients, requests;
};

struct turn {
    const struct work *work;
    struct desk desk;
    struct random random;
    size_t asked, answered;
    int64_t expected[MAX_CLIENTS];
};

static bool ask_next(struct turn *turn, size_t client, struct error *error)
{
    bool writing = turn->work->writing;

    if (turn->asked == turn->work->requests)
        return true;
    int64_t id = 1 + (int64_t)(writing ? FIRST_ACCOUNTS + turn->asked : random_below(&turn->random, FIRST_ACCOUNTS));
    turn->asked++;
    turn->expected[client] = writing ? 1 : BALANCE_OF(id);
    return turn->work->type->ask(&turn->desk, client, id, error);
}

static bool serve(struct turn *turn, size_t client, struct error *error)
{
    struct answer answer = {0};

    if (!turn->work->type->receive(&turn->desk, client, &answer, error))
        return false;
    if (!answer.has_come)
        return true;
    if (answer.value != turn->expected[client])
        return error_set(error, ERROR_INVALID, "an answer was %" PRId64 " and not %" PRId64, answer.value,
                         turn->expected[client]);
    turn->answered++;
    return ask_next(turn, client, error);
}

static bool ask_all(struct turn *turn, struct score *score, struct error *error)
{
    struct pollfd descriptors[MAX_CLIENTS];
    size_t clients = turn->work->clients;
    struct meter meter = meter_start(turn->desk.server);

    for (size_t i = 0; i < clients; i++) {
        descriptors[i] = (struct pollfd){.fd = turn->desk.descriptors[i], .events = POLLIN};
        if (!ask_next(turn, i, error))
            return false;
    }
    while (turn->answered < turn->work->requests) {
        if (poll(descriptors, clients, MAX_SILENCE_S * 1000) == 0)
            return error_set(error, ERROR_UNAVAILABLE, "stalled after %zu answers", turn->answered);
        for (size_t i = 0; i < clients; i++) {
            if (descriptors[i].revents != 0 && !serve(turn, i, error))
                return false;
        }
        if (!bench_check_signals(error))
            return false;
    }
    *score = meter_stop(&meter, turn->answered);
    return true;
}

static bool check_count(struct turn *turn, struct error *error)
{
    int64_t stored = 0, expected = FIRST_ACCOUNTS + (int64_t)(turn->work->writing ? turn->work->requests : 0);

    return turn->work->type->count(&turn->desk, &stored, error) &&
           (stored == expected ||
            error_set(error, ERROR_INVALID, "it holds %" PRId64 " right rows of %" PRId64, stored, expected));
}

static bool take_turn(const void *context, const struct bench_options *options, struct score *score,
                      struct error *error)
{
    const struct work *work = context;
    void *state = calloc(1, work->type->state_size);
    struct turn turn = {work, {work->writing, work->clients, .state = state}, .random = {1}};

    if (state == NULL)
        return error_no_memory(error);
    bool succeeded =
        work->type->open(&turn.desk, options, error) && ask_all(&turn, score, error) && check_count(&turn, error);
    succeeded = work->type->close(&turn.desk, succeeded ? error : NULL) && succeeded;
    free(state);
    return succeeded;
}

static bool compare(bool writing, size_t default_requests, const struct bench_options *options, struct error *error)
{
    const char *name = writing ? "writes" : "reads";
    size_t clients = options->connections ? MIN(options->connections, MAX_CLIENTS) : DEFAULT_CLIENTS;
    size_t requests = options->rows ? options->rows : default_requests;
    const struct work weir = {&weir_desk, writing, clients, requests},
                      postgres = {&postgres_desk, writing, clients, requests};
    struct contest contest = {.figures = {"thousands of requests a second"},
                              .contenders = {{"Weir", take_turn, &weir}, {"PostgreSQL", take_turn, &postgres}}};

    printf("%s: %zu single-row %s from %zu clients, on a table of %d simulated accounts\n", name, requests,
           writing ? "INSERTs, each synced," : "SELECTs by key", clients, FIRST_ACCOUNTS);
    if (!contest_run(&contest, options, error))
        return false;
    contest_judge(&contest, (struct target){name, .yardstick = 1, .least = 1});
    return true;
}

static bool run_writes(const struct bench_options *options, struct error *error)
{
    return compare(true, DEFAULT_WRITES, options, error);
}

static bool run_reads(const struct bench_options *options, struct error *error)
{
    return compare(false, DEFAULT_READS, options, error);
}

const struct benchmark writes_benchmark = {.name = "writes", .run = run_writes};
const struct benchmark reads_benchmark = {.name = "reads", .run = run_reads};
