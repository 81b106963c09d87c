/* A new server with a table of accounts, and clients that each have one single-row request under way. */
#pragma once

#include "tests/bench/bench.h"

#include <sys/types.h>

#define MAX_CLIENTS 64
#define FIRST_ACCOUNTS 100000

/* Both systems take this SQL, but for the key's type. An account's balance is three times its id. */
#define CREATE_ACCOUNTS(key_type)                                                              \
    "CREATE TABLE accounts (id " key_type " PRIMARY KEY, owner TEXT, balance BIGINT);"         \
    "WITH RECURSIVE ids (id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM ids WHERE id < 100000)" \
    " INSERT INTO accounts SELECT id, 'simulated', 3 * id FROM ids"
#define COUNT_ACCOUNTS "SELECT count(*) FROM accounts WHERE balance = 3 * id"
#define BALANCE_OF(id) (3 * (id))

struct desk {
    bool writing; /* a request inserts an account; otherwise it reads one */
    size_t client_count;
    void *state; /* the type's; starts zeroed */
    pid_t server;
    int descriptors[MAX_CLIENTS];
};

struct answer {
    bool has_come;
    int64_t value; /* the balance read, or the number of rows written */
};

struct desk_type {
    size_t state_size;
    /* `close` follows, after a failure too. */
    bool (*open)(struct desk *desk, const struct bench_options *options, struct error *error);
    bool (*ask)(struct desk *desk, size_t client, int64_t id, struct error *error);
    /* For a client whose descriptor is readable. *answer starts zeroed. */
    bool (*receive)(struct desk *desk, size_t client, struct answer *answer, struct error *error);
    /* Runs COUNT_ACCOUNTS. */
    bool (*count)(struct desk *desk, int64_t *stored, struct error *error);
    /* `error` may be NULL, to keep an earlier one. */
    bool (*close)(struct desk *desk, struct error *error);
};

extern const struct desk_type weir_desk, postgres_desk;
