/* An expression as a tree, by SQLite's grammar. It is meant for SQL that SQLite has accepted, and checks little. */
#pragma once

#include "store/sql/token.h"

enum expression_kind {
    EXPRESSION_CONSTANT, /* a literal, a parameter, or CURRENT_TIME and its like */
    EXPRESSION_COLUMN,
    EXPRESSION_PARENTHESES, /* around one operand, or a row of several */
    EXPRESSION_PREFIX,      /* NOT, -, + or ~ */
    EXPRESSION_OPERATOR,    /* any other that has no kind of its own, with one to three operands */
    EXPRESSION_BETWEEN,
    EXPRESSION_IN_LIST,
    EXPRESSION_IN_SELECT,
    EXPRESSION_EXISTS,
    EXPRESSION_SUBQUERY,
    EXPRESSION_COLLATE,
    EXPRESSION_CAST,
    EXPRESSION_CASE,
    EXPRESSION_CALL,
};

struct expression {
    enum expression_kind kind;
    struct span span;
    /* The operator's first word after any NOT, or the name of the column, function or collation. */
    const struct token *token;
    const struct token *qualifier; /* of a column, or NULL */
    struct span inner;             /* a subquery, the name of a table after IN, or a CAST's type */
    struct expression *operands;   /* the first; they are in the order written */
    struct expression *next;
    uint32_t operand_count;
    uint32_t height;
    bool negated; /* NOT IN, NOT BETWEEN, NOT LIKE */
    /* Of a call. A FILTER's condition is its last operand. */
    bool distinct, filtered, windowed;
};

/* Reads all of `span`. NULL if it is no expression, if it is over 1,000 deep, or when memory runs out. The tree lives
 * in `arena`. */
struct expression *expression_parse(struct span span, struct arena *arena);
/* What is inside any parentheses and COLLATEs around it. */
const struct expression *expression_unwrap(const struct expression *expression);
