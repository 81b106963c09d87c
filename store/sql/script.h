/* The SQL of one request: its statements, what kind each is, and its parameters. */
#pragma once

#include "base/batch.h"
#include "base/role.h"
#include "store/sql/token.h"

#define CONNECTOR_DEFINITIONS "weir_connector_definitions"
/* Users' SQL may not name these: they hold secrets, hashes of them, or what is for one user alone. */
#define PRIVATE_TABLES CONNECTOR_DEFINITIONS " weir_credentials weir_users weir_replies weir_connector_states"
/* Where SQLite is built with STAT4, ANALYZE copies keys of every table to this one, those of private tables too. */
#define INDEX_SAMPLES "sqlite_stat4"

enum statement_kind {
    /* These can run on a read-only connection. */
    STATEMENT_SELECT,
    STATEMENT_OTHER, /* EXPLAIN, a PRAGMA that reads, and whatever SQLite will refuse */
    STATEMENT_ASSERT,
    STATEMENT_BEGIN,
    STATEMENT_COMMIT,
    STATEMENT_ROLLBACK,
    /* This is answered on the loop. */
    STATEMENT_EXPLAIN_WATCH,
    /* These need the writer. */
    STATEMENT_CHANGE,    /* INSERT, UPDATE or DELETE */
    STATEMENT_SAVEPOINT, /* also RELEASE and ROLLBACK TO */
    STATEMENT_SETTING,   /* a PRAGMA that sets something for the request, or in the file's header */
    STATEMENT_FOREIGN_KEYS,
    STATEMENT_VACUUM,
    STATEMENT_SCHEMA,
    STATEMENT_ALTER, /* a table or a stream */
    STATEMENT_CREATE_STREAM,
    STATEMENT_DROP_STREAM,
    STATEMENT_ADVANCE_STREAM,
    STATEMENT_FLOW,      /* CREATE [OR REPLACE], PAUSE, RESUME, REBUILD or DROP FLOW */
    STATEMENT_CONNECTOR, /* likewise for a source, source type, sink or model; and RETRY DEAD LETTERS */
    STATEMENT_PROJECT,   /* CREATE [OR REPLACE], PAUSE, RESUME, STOP or DROP PROJECT */
};

struct statement {
    struct span span; /* without the semicolon */
    enum statement_kind kind;
};

struct script {
    struct arena arena;
    struct text text; /* its own copy */
    struct statement *statements;
    size_t statement_count;       /* at least 1 */
    struct text *parameter_names; /* by number less one, with their sign; empty for "?" */
    uint32_t parameter_count;
    enum role role;  /* the least that may run it */
    bool restricted; /* as struct query has it */
    bool writes;
    bool alone;                /* it changes settings of the connection, so it shares no transaction */
    bool without_foreign_keys; /* it starts with PRAGMA foreign_keys = OFF */
};

/* Fills a zeroed script. Call script_free whether or not this fails. */
bool script_parse(struct script *script, struct text sql, struct error *error);
void script_free(struct script *script);

/* For a script that is an EXPLAIN WATCH: the script of what follows those words, with the same text and parameters.
 * It borrows from `script` and keeps its statement in *statement, so it is not freed. */
struct script script_explained(const struct script *script, struct statement *statement);

/* Returns a batch with a column for each parameter by number, or NULL on failure. `given` may be NULL for none.
 * `names` is NULL, or names each column of `given`. Times become text. */
struct batch *script_bind(const struct script *script, const struct batch *given, const char *const *names,
                          struct error *error);

/* Sets the error's position to that of `token`, and returns false. */
bool script_blame(const struct script *script, const struct token *token, struct error *error);

/* Fails for PRIVATE_TABLES, and for the tables in which SQLite offers the file's pages or a connection's statements. */
bool script_check_readable(struct text table, struct error *error);

/* The statement's first token after its WITH clause, if it has one. */
const struct token *statement_verb(struct span statement);
