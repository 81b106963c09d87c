/* Weir as a desk: SQL with parameters, through libweir. */
#include "sim/failure.h"
#include "tests/bench/rivals/desk.h"
#include "tests/bench/served.h"

struct state {
    struct served served;
    struct weir_client *clients[MAX_CLIENTS];
    struct weir_request *requests[MAX_CLIENTS];
};

static bool open_desk(struct desk *desk, const struct bench_options *options, struct error *error)
{
    struct state *state = desk->state;
    struct weir_error cause;

    if (!served_start(&state->served, options, NULL, error) ||
        !served_sql(&state->served, CREATE_ACCOUNTS("INTEGER"), NULL, error))
        return false;
    desk->server = state->served.process;
    for (size_t i = 0; i < desk->client_count; i++) {
        if ((state->clients[i] = weir_client_connect(state->served.address, NULL, &cause)) == NULL)
            return failure_take(error, &cause);
        desk->descriptors[i] = weir_client_descriptor(state->clients[i]);
    }
    return true;
}

static bool ask(struct desk *desk, size_t client, int64_t id, struct error *error)
{
    struct state *state = desk->state;
    const struct weir_value values[] = {weir_integer(id), weir_text("simulated"), weir_integer(BALANCE_OF(id))};
    const struct weir_query write = {"INSERT INTO accounts VALUES (?, ?, ?)", values, .parameter_count = 3},
                            read = {"SELECT balance, owner FROM accounts WHERE id = ?", values, .parameter_count = 1};
    struct weir_error cause;

    state->requests[client] = weir_request_query(state->clients[client], desk->writing ? &write : &read, &cause);
    return state->requests[client] != NULL || failure_take(error, &cause);
}

static bool receive(struct desk *desk, size_t client, struct answer *answer, struct error *error)
{
    struct state *state = desk->state;
    struct weir_error cause;

    if (!weir_client_process(state->clients[client], &cause))
        return failure_take(error, &cause);
    if (state->requests[client] == NULL || !weir_request_is_done(state->requests[client]))
        return true;
    struct weir_result *result = weir_request_finish(state->requests[client], &cause);
    state->requests[client] = NULL;
    if (result == NULL)
        return failure_take(error, &cause);
    answer->has_come = true;
    answer->value =
        desk->writing ? (int64_t)weir_result_changes(result) : weir_row_at(weir_result_row(result, 0), 0).integer;
    weir_result_free(result);
    return true;
}

static bool count_rows(struct desk *desk, int64_t *stored, struct error *error)
{
    const struct state *state = desk->state;

    return served_sql(&state->served, COUNT_ACCOUNTS, stored, error);
}

static bool close_desk(struct desk *desk, struct error *error)
{
    struct state *state = desk->state;

    for (size_t i = 0; i < desk->client_count; i++) {
        weir_request_free(state->requests[i]);
        weir_client_close(state->clients[i]);
    }
    return served_stop(&state->served, error);
}

const struct desk_type weir_desk = {sizeof(struct state), open_desk, ask, receive, count_rows, close_desk};
