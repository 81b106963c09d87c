/* A random query, with all that is needed to judge its collection. */
#pragma once

#include "base/batch.h"
#include "tests/unit/notify/random/schema.h"

#define MAX_OUTPUTS 48
#define MAX_SORTS 4
#define MAX_PARAMETERS 16

enum feature {
    FEATURE_JOIN,
    FEATURE_GROUP,
    FEATURE_TOP,
    FEATURE_CLOCK,
    FEATURE_UNION,
    FEATURE_DISTINCT,
    FEATURE_LOOKUP, /* IN or EXISTS */
    FEATURE_LEFT_JOIN,
    FEATURE_LATEST, /* bare columns beside min or max */
    FEATURE_ORDER,
    FEATURE_SUBQUERY,
    FEATURE_CTE,
    FEATURE_VIEW,
    FEATURE_PARAMETER,
    FEATURE_MAY_RERUN,
    FEATURE_RERUN,
    FEATURE_COUNT,
};

/* How much of a result column SQL determines. */
enum certainty {
    CERTAIN,
    ANY_SPELLING, /* any of the group's that is equal under `equal_under` */
    ANY_ROUNDING,
    ANY_TIED_ROW,
};

struct output {
    struct term term;
    enum certainty certainty;
    enum collation equal_under;
    bool has_order; /* of a compound: some arm has a collation */
};

struct sort_term {
    size_t column; /* of the reference */
    enum collation collation;
};

/* A column of the reference that lists what some columns of its row may hold together. */
struct witness {
    uint64_t columns;
    const char *sql;
};

struct sample_case {
    const char *sql;
    const char *views; /* the statements that make them */
    const struct literal *parameters[MAX_PARAMETERS];
    size_t parameter_count;
    unsigned features; /* a bit for each */
    unsigned tables;   /* likewise */
    bool reads_clock;
    bool bound_may_fall;   /* even while the clock goes forward */
    bool chooses_spelling; /* a group shows one of several, and holds few of them */

    /* The query without its LIMIT. After the visible columns it has any others that it sorts by, then the witnesses. */
    const char *reference;
    struct output outputs[MAX_OUTPUTS];
    size_t visible, output_count;
    struct sort_term sorts[MAX_SORTS];
    size_t sort_count;
    struct witness witnesses[MAX_OUTPUTS];
    size_t witness_count;
    size_t limit, offset;

    bool keyed;           /* the primary keys or the group are visible */
    bool keyed_by_group;  /* so NULL is a key like any other */
    uint64_t key_columns; /* a bit for each */
};

static inline bool trial_has(const struct sample_case *trial, enum feature feature)
{
    return (trial->features >> feature & 1) != 0;
}

/* `number` keeps the names of its views apart from those of other trials. */
void draw_trial(struct dice dice, const struct schema *schema, uint64_t number, struct sample_case *trial);
