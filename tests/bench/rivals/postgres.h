/* Debian's PostgreSQL with a new cluster in the scratch folder, on loopback. End it with peer_stop. */
#pragma once

#include "tests/bench/rivals/peer.h"

#include <libpq-fe.h>

struct postgres {
    struct peer peer;
    char address[256]; /* for libpq, with the password */
};

/* It needs peer_stop after a failure too. */
bool postgres_start(struct postgres *postgres, const struct bench_options *options, struct error *error);
/* *connection needs PQfinish after a failure too. */
bool postgres_connect(const struct postgres *postgres, PGconn **connection, struct error *error);
/* Runs SQL, and gives the integer that starts its result, or 0. `value` may be NULL. */
bool postgres_sql(PGconn *connection, const char *sql, int64_t *value, struct error *error);
/* Takes the connection's latest error, and returns false. */
bool postgres_fail(const PGconn *connection, struct error *error);
