/* What the three joins share. The left side is the step before, and a joined row is a left row and then a right one.
 *
 *   [INNER | LEFT [OUTER]] JOIN [LATEST] name [[AS] alias] [ON condition | USING (name, ...)] [WITHIN 'duration'] */
#pragma once

#include "server/flow/calculation.h"

#define JOIN_KEYWORDS "JOIN LEFT INNER RIGHT FULL CROSS"
#define MAX_JOIN_EQUALITIES 32 /* more are treated like any other condition */
#define MAX_WAITING_PAIRS 512

enum join_side { JOIN_LEFT, JOIN_RIGHT };
enum join_kind { JOIN_TABLE, JOIN_WITHIN, JOIN_LATEST };

/* A term of the condition that equates something of each side. The arrays go by side. */
struct equality {
    struct span operands[2];
    int columns[2];       /* of that side, or -1 for any other expression */
    const char *casts[2]; /* for calculation_add_wrapped: what SQLite makes of it before it compares; or NULL */
    enum collation collation;
    bool nulls_match;
};

/* An operator's struct starts with this. */
struct join {
    struct step step;
    bool keeps_unmatched;
    const struct token *name, *alias;
    struct span on, shared; /* of ON and USING; either may be empty */
    int64_t within_ms;

    struct schema right, joined;
    struct equality equalities[MAX_JOIN_EQUALITIES];
    uint32_t equality_count;
    struct calculation *others; /* over joined rows: the terms that are no equalities. NULL if there are none */

    /* With a stream. */
    struct calculation *keys[2];
    struct batch *pairs; /* joined rows that wait for `others` */
    struct buffer key, row;
};

/* ---- While it is built, in this order. */

enum join_kind join_kind_of(struct span text);
bool join_parse(struct join *join, struct span text, struct error *error);
/* Once `right` is filled: fills `joined`, and takes the condition apart. */
bool join_read_condition(struct join *join, struct error *error);
/* Shadows each right column that repeats a left one, and makes `joined` the step's schema. */
bool join_set_schema(struct join *join, struct error *error);
/* All of that but the first two, for a stream on the right. */
bool join_add_stream(struct join *join, struct error *error);

/* ---- While it runs with a stream. */

/* Lends the operands of the equalities for each row, as calculation_run does. */
static inline const struct batch *join_run_keys(struct join *join, uint32_t side, const struct batch *rows,
                                                struct error *error)
{
    return calculation_run(join->keys[side], rows, error);
}
/* Rejects the row and returns false if it is late. Otherwise gives its event time. */
bool join_is_on_time(struct join *join, uint32_t side, const struct batch *rows, uint32_t row, struct instant *time);
/* Sets `key` to bytes that are equal for rows that meet all the equalities. False if a NULL keeps it from any match. */
bool join_make_key(struct join *join, const struct batch *keys, uint32_t row);
/* Adds to `pairs` a row of that side with an encoded one of the other. */
void join_add_pair(struct join *join, uint32_t side, const struct batch *rows, uint32_t row, struct decoder other);
/* Whether it is time to empty `pairs`. */
bool join_is_full(const struct join *join);
/* Lends a row for each of `pairs` that meets the condition, with its index as its id. NULL on failure. */
const struct batch *join_filter_pairs(struct join *join, struct error *error);
void join_close(struct step *step);
