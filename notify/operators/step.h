/* The fixed half of an incremental plan: a tree of steps over weighted rows, listed so that inputs come first.
 *
 * Each step has a row of its own, described below, and passes on the columns of it that `picks` names. A step never
 * takes back a row that it has not given. */
#pragma once

#include "notify/row.h"
#include "store/evaluator.h"

#define SCAN_ROWID UINT32_MAX
#define NO_STEP UINT32_MAX

/* The changed rows of one table that meet its route's condition. Its own row is `columns`. */
struct scan_step {
    const uint32_t *columns; /* of the table, or SCAN_ROWID */
    const char *sql;         /* gives all that the step passes on; NULL in a plan that holds no rows */
    bool limited;            /* in the order of the top step above, so that a LIMIT can follow */
};

/* Its own row is the left row and then the right one. */
struct join_step {
    bool keeps_left;
    uint32_t key_count;
    const struct key_part *keys[2];
};

/* A total order: by `parts`, and then by all that the rows hold. */
struct row_order {
    const struct sort_part *parts;
    uint32_t part_count;
    uint32_t width;
};

enum aggregate_kind {
    AGGREGATE_ROWS, /* count(*) */
    AGGREGATE_COUNT,
    AGGREGATE_SUM,
    AGGREGATE_TOTAL,
    AGGREGATE_AVG,
    /* These rank rows. */
    AGGREGATE_MIN,
    AGGREGATE_MAX,
    AGGREGATE_FIRST, /* has no value, and only chooses a row */
};

struct aggregate_call {
    enum aggregate_kind kind;
    struct key_part argument;
    bool distinct;
    /* Of one that ranks: the columns that it keeps of a row, and their order, which starts with the argument. */
    const uint32_t *kept;
    struct row_order order;
    uint32_t carried_count; /* unless 0, the first columns kept are the group's carried ones, and it chooses them */
};

/* Its own row is the carried columns, which all come from one row of the group, and then the value of each call. */
struct group_step {
    const struct key_part *keys;
    uint32_t key_count;
    bool always; /* there is one group, even of no rows */
    const uint32_t *carried;
    uint32_t carried_count;
    const struct aggregate_call *calls;
    uint32_t call_count;
};

/* Passes on the rows from place `offset` up to place `end`. Its own row is the input. */
struct top_step {
    struct row_order order;
    uint64_t offset, end;
};

/* Compares a column with a bound that moves with the clock. Its own row is the input. */
struct clock_step {
    struct row_order order; /* by that column */
    bool passes_ahead;      /* it passes the rows that the bound has yet to reach, rather than those that it has */
    bool equal_is_ahead;
};

struct plan_step {
    const struct operator_type *type;
    uint32_t parent; /* NO_STEP for the last */
    uint32_t side;   /* of the parent */
    uint32_t input_widths[2];
    uint32_t width;
    const uint32_t *picks; /* NULL for a scan, compute or union */
    /* Or NULL. For a scan or compute step it gives the rows to pass on; for a join, it filters
     * pairs; for a clock step, it gives the bound. */
    const struct formula *formula;
    union {
        struct scan_step scan;
        struct join_step join;
        struct group_step group;
        struct top_step top;
        struct clock_step clock;
    };
};

/* A union passes on what any number of steps give it. */
extern const struct operator_type scan_operator, compute_operator, union_operator, join_operator, group_operator,
    top_operator, clock_operator;
