/* Plain SQLite on a database of its own, with a clock that the test sets. Open a store first: it configures SQLite. */
#pragma once

#include "tests/unit/notify/random/trial.h"

#include <sqlite3.h>

/* A query that needs more is given up, so that no case takes long. */
#define MAX_ORACLE_ROWS 2500
#define MAX_ORACLE_INSTRUCTIONS 300000

struct oracle {
    sqlite3 *sqlite;
    sqlite3_vfs vfs;
    char vfs_name[40];
    int64_t now_s;
};

/* The oracle must stay where it is. */
void oracle_open(struct oracle *oracle);
void oracle_close(struct oracle *oracle);
/* For the statements that are prepared from now on. */
void oracle_stop_optimizing(struct oracle *oracle);

void oracle_run(struct oracle *oracle, const char *sql);
int64_t oracle_count(struct oracle *oracle, const char *table);
/* Binds the trial's parameters. */
sqlite3_stmt *oracle_prepare(struct oracle *oracle, const char *sql, const struct sample_case *trial);
/* NULL if the query fails or needs too much. */
struct batch *oracle_answer(sqlite3_stmt *statement);

/* The aggregate witness(...) gives a blob with this hash of its arguments for each row, starting from 0. */
uint64_t witness_hash(uint64_t hash, struct value value);
