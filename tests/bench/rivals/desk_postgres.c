/* PostgreSQL as a desk: prepared statements with binary parameters, through libpq. */
#include "tests/bench/rivals/desk.h"
#include "tests/bench/rivals/postgres.h"

#include <endian.h>
#include <stdlib.h>

#define OWNER "simulated"

struct state {
    struct postgres postgres;
    PGconn *clients[MAX_CLIENTS];
    int64_t values[MAX_CLIENTS]; /* of answers whose end has yet to come */
};

static bool open_desk(struct desk *desk, const struct bench_options *options, struct error *error)
{
    struct state *state = desk->state;
    const char *prepare = desk->writing ? "PREPARE one AS INSERT INTO accounts VALUES ($1, $2, $3)"
                                        : "PREPARE one AS SELECT balance, owner FROM accounts WHERE id = $1";

    if (!postgres_start(&state->postgres, options, error))
        return false;
    desk->server = state->postgres.peer.process;
    for (size_t i = 0; i < desk->client_count; i++) {
        if (!postgres_connect(&state->postgres, &state->clients[i], error) ||
            (i == 0 && !(postgres_sql(state->clients[0], CREATE_ACCOUNTS("BIGINT"), NULL, error) &&
                         postgres_sql(state->clients[0], "VACUUM ANALYZE accounts", NULL, error))) ||
            !postgres_sql(state->clients[i], prepare, NULL, error))
            return false;
        desk->descriptors[i] = PQsocket(state->clients[i]);
    }
    return true;
}

static bool ask(struct desk *desk, size_t client, int64_t id, struct error *error)
{
    static const int sizes[] = {8, sizeof OWNER - 1, 8}, binary[] = {1, 1, 1};
    const struct state *state = desk->state;
    uint64_t key = htobe64((uint64_t)id), balance = htobe64((uint64_t)BALANCE_OF(id));
    const char *values[] = {(char *)&key, OWNER, (char *)&balance};

    return PQsendQueryPrepared(state->clients[client], "one", desk->writing ? 3 : 1, values, sizes, binary, 0) == 1 ||
           postgres_fail(state->clients[client], error);
}

static bool receive(struct desk *desk, size_t client, struct answer *answer, struct error *error)
{
    struct state *state = desk->state;
    PGconn *connection = state->clients[client];
    bool sound = PQconsumeInput(connection) == 1;

    while (sound && !PQisBusy(connection)) {
        PGresult *result = PQgetResult(connection);

        if (result == NULL) {
            *answer = (struct answer){true, state->values[client]};
            break;
        }
        sound = PQresultStatus(result) == (desk->writing ? PGRES_COMMAND_OK : PGRES_TUPLES_OK);
        state->values[client] =
            strtoll(PQntuples(result) > 0 ? PQgetvalue(result, 0, 0) : PQcmdTuples(result), NULL, 10);
        PQclear(result);
    }
    return sound || postgres_fail(connection, error);
}

static bool count_rows(struct desk *desk, int64_t *stored, struct error *error)
{
    const struct state *state = desk->state;

    return postgres_sql(state->clients[0], COUNT_ACCOUNTS, stored, error);
}

static bool close_desk(struct desk *desk, struct error *error)
{
    struct state *state = desk->state;

    (void)error;
    for (size_t i = 0; i < desk->client_count; i++)
        PQfinish(state->clients[i]);
    peer_stop(&state->postgres.peer);
    return true;
}

const struct desk_type postgres_desk = {sizeof(struct state), open_desk, ask, receive, count_rows, close_desk};
