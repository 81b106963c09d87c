/* The outline of a SELECT: its clauses, sources and result columns. Expressions stay tokens, for SQLite to read.
 * Nothing here fails: wrong SQL gives some outline, and SQLite then refuses the statement. */
#pragma once

#include "store/sql/token.h"

/* Each clause is without its keywords, and empty when absent. */
struct select {
    struct span with, columns, from, where, group_by, having, window, order_by, limit;
    bool distinct;
    bool compound; /* the clauses are those of the first member, but for order_by and limit */
    bool values;   /* VALUES, and no SELECT */
};

/* Also finds FROM and WHERE in an UPDATE or DELETE. */
void select_parse(struct span span, struct select *select);

struct select_source {
    const struct token *name;  /* a table, view, CTE or function; NULL for a subquery */
    const struct token *alias; /* what the query calls it: `name` unless renamed. May be NULL */
    struct span subquery;
    bool function;
};

/* Takes the next source off a FROM clause. False at its end. */
bool select_next_source(struct span *from, struct select_source *source);
/* Reads [schema.]name [[AS] alias] and returns the token after it. */
const struct token *select_read_source(const struct token *token, struct select_source *source);

struct select_column {
    struct span expression;
    const struct token *alias;      /* or NULL */
    bool star;                      /* "*", or "table.*" */
    const struct token *star_table; /* or NULL */
};

bool select_next_column(struct span *columns, struct select_column *column);

/* The name in "column" or "table.column", and NULL for any other expression. *table may become NULL. */
const struct token *select_column_name(struct span expression, const struct token **table);

struct select_order {
    struct span expression; /* with its COLLATE */
    bool descending;
    bool nulls_first;
};

bool select_next_order(struct span *order_by, struct select_order *order);

/* Whether the FROM at `token` starts a clause, which it does not in IS DISTINCT FROM. */
bool select_is_from(const struct token *token);
