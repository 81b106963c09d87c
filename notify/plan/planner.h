/* What the files of the planner share.
 *
 *   tokens --select.c, from.c, bind.c--> relations over variables --steps.c--> steps over columns
 *
 * A variable is one column of one relation, and is the same variable in every relation above that passes it on. So
 * views, CTEs and subqueries leave no trace, and a condition can sink to any relation that has its variables.
 *
 * SQLite has accepted the query before the planner sees it. Whatever the planner does not know, or cannot be sure to
 * do as SQLite does, it refuses. It then goes on with stand-ins, and nothing that it builds is used. */
#pragma once

#include "notify/operators/step.h"
#include "store/sql/expression.h"
#include "store/sql/select.h"
#include "store/store.h"

#define BLANKS " \t\n\f\r"

/* In the planner's arena. Never add to a copy of one. */
#define LIST_OF(type)            \
    {                            \
        __typeof__(type) *items; \
        uint32_t count;          \
    }
#define PLAN_ADD(planner, list, ...)                                                       \
    (planner_grow(planner, &(list).items, (list).count, sizeof(__typeof__(*(list).items))) \
         ? (void)((list).items[(list).count++] = (__VA_ARGS__))                            \
         : (void)0)

enum strength { COLLATED_NOT, COLLATED_BY_COLUMN, COLLATED_BY_NAME };

/* How an expression compares, and what is known of its values. */
struct traits {
    bool has_affinity;
    enum affinity affinity;
    enum strength strength;
    enum collation collation;
    bool doubtful;   /* SQLite leaves its affinity open */
    bool one_kind;   /* it is never 1 in one row and 1.0 in another */
    bool fractional; /* arithmetic with it gives reals */
    bool rowid;      /* of a table that its own SELECT reads */
};

/* SQLite gives a rowid no collation. That shows only where it meets text, so elsewhere it stays a plain column, which
 * an index can serve. */
static inline struct traits traits_beside_text(struct traits traits)
{
    if (traits.rowid && traits.strength == COLLATED_BY_COLUMN) {
        traits.strength = COLLATED_NOT;
        traits.collation = COLLATION_BINARY;
    }
    return traits;
}

struct variable {
    struct text name;
    uint32_t serial;
    struct relation *owner;
    struct traits traits;
    uint32_t column;         /* of a scan's table, or SCAN_ROWID */
    struct term *definition; /* if it is computed */
    struct variable **arms;  /* of a union: what it is in each input */
    bool is_json;            /* SQLite may know it for JSON, which a batch does not */
    const char *refusal;     /* if it is used */
};

enum term_kind {
    TERM_OTHER,
    TERM_VARIABLE,
    TERM_CONSTANT,
    TERM_CALL,
    TERM_ROW,
    TERM_COLLATE,
    TERM_AND,
    TERM_OR,
    TERM_NOT,
    TERM_COMPARISON,
    TERM_BETWEEN,
    TERM_IN_LIST,
    TERM_AGGREGATE,
    TERM_MEMBERSHIP, /* IN with a subquery, or EXISTS */
};

enum comparison { COMPARE_EQUAL, COMPARE_LESS, COMPARE_AT_MOST, COMPARE_MORE, COMPARE_AT_LEAST };

/* What a term or anything in it does. */
enum {
    USES_VARIABLE = 1,
    USES_CLOCK = 2,
    USES_AGGREGATE = 4,
    USES_SUBQUERY = 8,
    USES_TRIM = 16,
    USES_JSON = 32,
    USES_JSON_VARIABLE = 64,
};

/* An expression whose names are resolved. It does not change once it is finished. */
struct term {
    enum term_kind kind;
    struct text pattern; /* its SQL, with a NUL for each operand */
    struct term **operands;
    uint32_t operand_count;
    bool parenthesised;
    unsigned own_uses, uses;
    struct traits traits;
    struct variable *variable;
    enum comparison comparison;
    bool compares;   /* its operands' affinities matter */
    bool takes_json; /* it treats JSON otherwise than text */
    const struct expression *origin;
    const struct names *names; /* that a subquery in it can see */
};

struct sort {
    struct variable *variable;
    enum collation collation;
    bool descending;
    bool nulls_first;
};

struct call {
    enum aggregate_kind kind;
    struct variable *result;
    struct sort argument;
    bool distinct, filtered;
};

struct join_key {
    struct term *sides[2];
    enum collation collation;
};

struct named {
    struct text name;
    struct term *term;
    bool aliased;
    bool merged; /* by USING, so * leaves it out */
};

struct term_list LIST_OF(struct term *);
struct variable_list LIST_OF(struct variable *);
struct sort_list LIST_OF(struct sort);
struct call_list LIST_OF(struct call);
struct key_list LIST_OF(struct join_key);
struct named_list LIST_OF(struct named);
struct relation_list LIST_OF(struct relation *);

enum relation_kind {
    RELATION_SCAN,
    RELATION_COMPUTE,
    RELATION_CLOCK,
    RELATION_JOIN,
    RELATION_GROUP,
    RELATION_TOP,
    RELATION_UNION
};

struct relation {
    enum relation_kind kind;
    struct relation *parent;
    struct relation_list inputs;
    bool reads_stream;
    struct variable_list own;
    /* A scan or compute applies them before it computes; a left join, to its pairs. A clock has the one it serves. */
    struct term_list filters;

    struct table *table;
    struct term_list load_filters; /* of a scan: what a clock above would drop at once */

    struct key_list join_keys;
    bool keeps_left;

    struct sort_list keys; /* of a group */
    struct call_list calls;
    bool always;
    bool any_spelling;      /* nothing tells its keys 'a' and 'A', or 1 and 1.0, apart */
    struct sort_list order; /* of a top or a clock; of a group, that in which its rows arrive */
    uint64_t offset, end;

    struct term *bound; /* of a clock */
    enum comparison comparison;
};

/* A SELECT, or something in its FROM clause. */
struct selection {
    struct relation *root;
    struct named_list columns; /* each is a variable, once it is built */
    struct sort_list identity; /* a row is the same row while these are */
    struct sort_list order;    /* a total one: ORDER BY, and then as SQLite would mostly meet the rows */
    bool ordered;              /* it has an ORDER BY */
    bool sorted;               /* it, or all that it selects from, has one */
};

struct source {
    struct selection selection;
    const struct table *table; /* or view; NULL for a subquery or CTE */
    const struct token *alias; /* or NULL */
    struct term *rowid;        /* or NULL */
    bool left, natural, placed;
    struct span on, using;
    struct term_list conditions; /* of a left join */
};

struct source_list LIST_OF(struct source);

struct ctes {
    const struct ctes *outer;
    struct span with;
    const struct token *expanding;
};

/* What a part of a query can refer to. */
struct names {
    const struct names *outer;
    const struct ctes *ctes;
    struct source_list sources;
    struct named_list aliases;
};

struct planner {
    struct store *store;
    struct batch *parameters;
    struct arena arena;
    const char *refusal;
    uint32_t relation_count, variable_count, depth;
    uint64_t effort;
    int64_t evaluating_ns;
    struct term stand_in;
    struct variable stand_in_variable;
};

/* planner.c */
void planner_init(struct planner *planner, struct store *store, struct batch *parameters);
static inline bool planner_ok(const struct planner *planner)
{
    return planner->refusal == NULL && !planner->arena.failed;
}
/* Keeps the first reason, which must outlive the planner's arena or be in it. Returns the stand-in term. */
struct term *planner_refuse(struct planner *planner, const char *reason);
/* Planning is on the loop, so it refuses a query that takes too much. The unit is about one comparison, or one byte.
 * Returns planner_ok. */
bool planner_spend(struct planner *planner, uint64_t effort);
bool planner_grow(struct planner *planner, void *items, uint32_t count, size_t item_size);
/* Moves the text into the arena. */
struct text planner_keep(struct planner *planner, struct buffer *text);
/* Keeps the text, and scans it. Empty on failure. */
struct span planner_scan(struct planner *planner, struct buffer *sql);
/* The values of terms without variables, one in each row. NULL if SQLite cannot give them at once. */
struct batch *planner_evaluate(struct planner *planner, const struct term_list *constants);
/* Adds it if the list lacks it. */
uint32_t variable_position(struct planner *planner, struct variable_list *list, struct variable *variable);
void sorts_append(struct planner *planner, struct sort_list *list, const struct sort_list *more);
/* Whether values that sort as equal are identical. */
static inline bool sort_has_one_spelling(const struct sort *sort)
{
    return sort->collation == COLLATION_BINARY && sort->variable != NULL && sort->variable->traits.one_kind;
}

/* term.c. None of these returns NULL. */
struct term *term_finish(struct planner *planner, const struct term *draft);
struct term *term_of(struct planner *planner, struct variable *variable, struct traits traits);
struct term *term_parenthesised(struct planner *planner, const struct term *term);
/* `pattern` has a $ for each operand. The result has neither affinity nor collation. */
struct term *term_make(struct planner *planner, const char *pattern, ...);
struct term *term_compare(struct planner *planner, struct term *left, enum comparison comparison, struct term *right);
/* The sides of a comparison, converted so that they compare as values do under the collation. */
struct join_key term_sides(struct planner *planner, const struct term *comparison);
void term_add_key(struct planner *planner, const struct term *equality, bool swapped, struct key_list *keys);
static inline bool term_is_equality(const struct term *term)
{
    return term->kind == TERM_COMPARISON && term->comparison == COMPARE_EQUAL;
}
struct term *term_converted(struct planner *planner, struct term *term, struct traits other);
struct term *term_collated(struct planner *planner, struct term *term, enum collation collation);
struct term *term_without_collation(struct term *term);
bool term_equal(const struct term *a, const struct term *b);
/* `replace` gives NULL to have the term's operands looked at instead. */
typedef struct term *term_replace_fn(struct planner *planner, struct term *term, void *context);
struct term *term_map(struct planner *planner, struct term *term, term_replace_fn *replace, void *context);
bool term_all_variables(const struct term *term, bool (*holds)(const struct variable *, const void *),
                        const void *context);
void term_split(struct planner *planner, struct term *condition, struct term_list *conjuncts);
/* As SQL over the columns c0, c1 and so on, which it adds to `inputs`; or for people to read, if that is NULL. */
void term_render(struct planner *planner, const struct term *term, struct variable_list *inputs, struct buffer *out);
enum comparison comparison_mirrored(enum comparison comparison);

/* naming.c: gives a subquery's or CTE's columns the names that SQLite does. `renames` may be empty. */
void naming_settle(struct planner *planner, struct span renames, struct named_list *columns);
/* What a result column is called, before that. */
struct text naming_of_column(struct planner *planner, const struct select_column *column);

/* lookup.c: what a column's name refers to. */
struct term *lookup_column(struct planner *planner, const struct names *names, const struct expression *column);
/* The index of the first of that name, or -1. */
int named_find(const struct named_list *list, const struct token *name, bool aliased_only);

/* bind.c. `names` must be in the arena. */
struct term *bind_span(struct planner *planner, const struct names *names, struct span span);
struct term *bind_expression(struct planner *planner, const struct names *names, const struct expression *expression);

/* functions.c: says what kind of term a call is, and what it uses. */
void functions_classify(struct planner *planner, struct term *draft);
/* Whether the span calls an aggregate, outside its subqueries and not over a window. */
bool functions_has_aggregate(struct span span);
enum aggregate_kind functions_aggregate_kind(const struct expression *call);

/* relation.c. A function that takes a slot may put a new relation there, above the old one. */
struct relation *relation_new(struct planner *planner, enum relation_kind kind); /* NULL on failure */
void relation_add_input(struct planner *planner, struct relation *relation, struct relation *input);
struct relation *relation_wrap(struct planner *planner, struct relation **slot, enum relation_kind kind);
struct variable *relation_add_variable(struct planner *planner, struct relation *relation, struct traits traits);
bool relation_has(const struct relation *relation, const struct variable *variable);
bool relation_has_all(const struct relation *relation, const struct term *term);
/* NULL if the variable is no key of the group. A plain key is the same in all of a group's rows. */
const struct sort *relation_key_for(const struct relation *group, const struct variable *variable);
bool relation_has_plain_key(const struct relation *group, const struct variable *variable);
/* Whether it is a scan or compute, and the term uses nothing that it computes. */
bool relation_can_evaluate(const struct relation *relation, const struct term *term);
/* A variable with the term's value, as a term with its traits. */
struct term *relation_define(struct planner *planner, struct relation **slot, struct term *term);
/* Likewise, as an ascending sort. */
struct sort relation_define_sort(struct planner *planner, struct relation **slot, struct term *term);
/* The slot's relation is the left side. */
struct relation *relation_join(struct planner *planner, struct relation **slot, struct relation *right,
                               const struct key_list *keys, bool keeps_left);

/* filter.c: applies a conjunct without subqueries, as early as it can be. */
void filter_apply(struct planner *planner, struct relation **slot, struct term *conjunct);
/* These may have subqueries, or be NULL. */
void filter_apply_all(struct planner *planner, struct relation **slot, struct term_list *conjuncts);

/* source.c: reads a FROM clause. */
void sources_read(struct planner *planner, struct span from, struct names *names);

/* from.c: reads USING and NATURAL; then ON, adding what inner joins have to the conjuncts; then joins and filters. */
void from_merge_columns(struct planner *planner, const struct names *names);
void from_bind(struct planner *planner, const struct names *names, struct term_list *conjuncts);
void from_build(struct planner *planner, const struct names *names, struct term_list *conjuncts,
                struct selection *selection);

/* select.c */
enum select_use { SELECT_ANSWERS, SELECT_IS_SOURCE, SELECT_IS_SET, SELECT_EXISTS };
struct select_context {
    enum select_use use;
    const struct ctes *ctes;
    const struct names *outer;
    struct key_list *correlations; /* of a set or EXISTS: gets the equalities of an outer side with an inner one */
};
bool select_build(struct planner *planner, struct span span, struct select_context context,
                  struct selection *selection);

/* grouping.c: puts a group above the selection, and makes `terms`, which come after it, use its results. */
void grouping_build(struct planner *planner, struct selection *selection, const struct term_list *keys,
                    struct term_list *terms);
/* A group with these keys and no calls. */
struct relation *grouping_add(struct planner *planner, struct selection *selection, const struct sort_list *keys);
struct term *grouping_add_call(struct planner *planner, struct relation *group, struct call call, struct term *term);

/* ordering.c: `sorts` has a variable for each term of ORDER BY. */
void ordering_build(struct planner *planner, const struct select *select, struct sort_list *sorts,
                    struct selection *selection);

/* union.c: `selection` gets the rows of all the members, one member after another. */
void union_build(struct planner *planner, struct selection *members, uint32_t count, bool nested,
                 struct selection *selection);

/* membership.c: turns IN and EXISTS into joins, and gives what is left of the term. */
struct term *membership_lower(struct planner *planner, struct relation **slot, struct term *term);
/* For a conjunct. NULL if nothing is left. */
struct term *membership_require(struct planner *planner, struct relation **slot, struct term *conjunct);

/* indexing.c */
struct constant_test {
    struct variable *variable;
    enum collation collation;
    enum comparison comparison; /* with any of the constants */
    struct term_list constants;
};
/* Whether the term only compares one variable, as it is, with constants. */
bool indexing_read_test(struct planner *planner, struct term *term, struct constant_test *test);
