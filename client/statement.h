/* Turns the requests of weir.h into messages of the client port. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "client/weir.h"
#include "protocol/weir.pb-c.h"

#define STATEMENT_MAX_ROWS_MESSAGES 2 /* new values, and a filter's */

/* A request and the memory of its parts. It also borrows the caller's strings, and must not move. */
struct statement {
    Weir__Wire__Request request;
    union {
        Weir__Wire__Open open;
        Weir__Wire__Insert insert;
        Weir__Wire__Update update;
        Weir__Wire__Remove remove;
        Weir__Wire__Retrieve retrieve;
    };
    Weir__Wire__Sql sql;
    Weir__Wire__Filter filter;
    Weir__Wire__Rows rows[STATEMENT_MAX_ROWS_MESSAGES];
    struct batch *batches[STATEMENT_MAX_ROWS_MESSAGES];
    size_t rows_count;
    struct arena arena;
};

/* Each fills a statement, which needs statement_free after a failure too. */
bool statement_query(struct statement *statement, const struct weir_query *query, struct error *error);
bool statement_open(struct statement *statement, const struct weir_query *query, struct error *error);
bool statement_insert(struct statement *statement, const struct weir_insert *insert, struct error *error);
bool statement_update(struct statement *statement, const struct weir_update *update, struct error *error);
bool statement_delete(struct statement *statement, const struct weir_delete *deletion, struct error *error);
bool statement_retrieve(struct statement *statement, const struct weir_retrieve *retrieve, struct error *error);

void statement_free(struct statement *statement);
