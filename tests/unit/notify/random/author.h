/* The parts of the query generator. Everything below the outermost SELECT has one right answer. */
#pragma once

#include "tests/unit/notify/random/trial.h"

struct author {
    struct dice *dice;
    const struct schema *schema;
    struct sample_case *trial;
    uint64_t number;
    int names;        /* given so far */
    int budget;       /* how many more joins, subqueries and arms the query may get */
    bool in_view;     /* where parameters are not allowed */
    bool owes_rerun;  /* a source that is not incremental is still to be placed */
    const char *ctes; /* of the nearest WITH */
};

/* One SELECT, without ORDER BY and LIMIT. */
struct core {
    bool outermost;
    bool distinct;
    bool compound;
    bool star;
    bool outputs_may_change; /* so GROUP BY does not name them */
    const char *from;
    const char *where;     /* may be empty */
    const char *grouping;  /* GROUP BY and HAVING */
    struct relation scope; /* what its columns and its order may be made of */
    struct output outputs[MAX_OUTPUTS];
    size_t count;
    struct witness witnesses[MAX_OUTPUTS];
    size_t witness_count;
    bool grouped;
};

static inline void author_note(struct author *author, enum feature feature)
{
    author->trial->features |= 1U << feature;
}

/* Spends from the budget, one time in `sides`. */
static inline bool author_affords(struct author *author, size_t sides)
{
    if (author->budget <= 0 || !one_in(author->dice, sides))
        return false;
    author->budget--;
    return true;
}

/* expression.c. An expression always holds a term of its scope, so none is taken for a column's number. */
struct term draw_term(struct author *author, const struct relation *scope);    /* No time. */
struct term draw_operand(struct author *author, const struct relation *scope); /* Most often a bare term. */
struct term draw_condition(struct author *author, const struct relation *scope);
/* A condition for the predicate index. */
const char *draw_indexable(struct author *author, const struct relation *scope);
const char *draw_constant(struct author *author, const struct literal *literal); /* Itself, or a parameter. */
struct term term_collate(struct author *author, struct term term, enum collation collation);
/* Whether two of its values can be equal under the collation without being the same. */
bool term_is_ambiguous(const struct term *term, enum collation collation);
/* An expression that is the same for all such values. */
struct term term_settle(struct author *author, struct term term, enum collation collation);

/* from.c. Fills the core's `from`, `where` and `scope`. */
void draw_from(struct author *author, struct core *core);
const char *draw_equality(struct author *author, const struct relation *left, const struct relation *right);
/* lookup.c. A row value must be a conjunct of its own. */
const char *draw_row_lookup(struct author *author, const struct relation *scope);
struct term draw_lookup(struct author *author, const struct relation *scope, bool of_groups);
/* time_bound.c. NULL if the scope has no time. */
const char *draw_time_bound(struct author *author, const struct relation *scope);
/* rerun.c: a SELECT that no operator keeps. */
void draw_rerun(struct author *author, struct relation *relation);

/* group.c. Fills the outputs, and makes the groups the scope. */
void draw_grouping(struct author *author, struct core *core);

/* select.c. The relation's `sql` is a whole SELECT, and its columns have only names. */
void draw_subquery(struct author *author, struct relation *relation, bool own_ctes);

/* core.c */
/* A condition for the last clause that filters. It may name a result column by its alias. */
struct term draw_condition_on_outputs(struct author *author, const struct core *core);
void draw_core(struct author *author, struct core *core, bool outermost);
/* Returns the SQL. Unless `conformed`, its arms may differ in affinity and collation. */
const char *draw_union(struct author *author, struct core *merged, bool conformed);
const char *core_spell(struct author *author, const struct core *core, bool as_reference);
const char *core_column_name(struct dice *dice, const struct core *core, size_t column);
void core_add(struct core *core, struct term term, enum certainty certainty, enum collation equal_under);
/* Says that the last `count` outputs hold what `arguments` gives for one row of the group. */
void core_witness(struct author *author, struct core *core, size_t count, const char *arguments, const char *filter);
