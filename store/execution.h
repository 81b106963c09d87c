/* Runs users' statements on a connection, under the guard. */
#pragma once

#include "store/catalog.h"
#include "store/db.h"
#include "store/result.h"
#include "store/shelf.h"
#include "store/sql/rewrite.h"
#include "store/sql/script.h"

struct execution {
    struct db *db;
    struct shelf *shelf; /* of that connection, or NULL */
    const struct catalog *catalog;
    const struct script *script;
    const struct batch *parameters;
    uint32_t parameter_row;
    struct deadline *deadline; /* may be NULL */
    const char *spool_beside;  /* the data file, if rows that are many may go to the result's spool */
    size_t max_result_bytes;   /* in memory */
    size_t max_prepare_bytes;  /* see budget.h */
    bool last_column_is_id;    /* it goes to the rows' ids, and is no column of the result */
    struct result *result;
    const char *user; /* as struct query has it */
};

/* Starts the rewrite of a statement, with its times normalised. Free it whether or not this fails. */
bool execution_rewrite(const struct execution *execution, const struct statement *statement, struct rewrite *rewrite,
                       struct error *error);

/* Prepares the rewritten statement and fills the result's columns. Call it under the guard. NULL on failure. */
sqlite3_stmt *execution_prepare(const struct execution *execution, const struct rewrite *rewrite, struct error *error);

/* Runs the rewritten statement. Its columns and rows replace those of the result. */
bool execution_run(const struct execution *execution, const struct rewrite *rewrite, struct error *error);

/* Runs a STATEMENT_SELECT, STATEMENT_OTHER or STATEMENT_ASSERT. */
bool execution_read(const struct execution *execution, const struct statement *statement, struct error *error);

/* Runs all of a script that does not write. */
bool execution_read_script(const struct execution *execution, struct error *error);
