/* How a collection is kept current. Any SELECT can be run again and compared with the held result; a plan only makes
 * some of them fast. It is fixed until the schema changes. */
#pragma once

#include "notify/router.h"
#include "notify/row.h"
#include "store/describe.h"
#include "store/evaluator.h"
#include "store/sql/rewrite.h"
#include "store/sql/select.h"

#define SOURCE_ROWID UINT32_MAX

/* What a query has shown about itself that its text did not. Each allows less than the one before. */
enum plan_limit {
    PLAN_ANY,
    PLAN_HOLD_ROWS,  /* some rows cannot be evaluated on the loop, and a rerun needs a result to compare with */
    PLAN_RERUN_ONLY, /* it reads the clock */
};

struct plan {
    struct arena arena;
    struct description description;
    struct shape shape;
    const char *snapshot_sql; /* gives whole rows of the shape; then their rowids, if the plan is incremental */

    /* An incremental plan maps each changed row of one table to at most one row of the result. */
    struct table *table; /* NULL for a rerun */
    struct condition condition;
    struct text key;
    struct evaluator *evaluator; /* for the rest of WHERE, and expressions. NULL if there is nothing to evaluate: */
    uint32_t *sources;           /* then each column of the shape is this one of the table */
    bool holds_rows;
};

/* What the planners work from. */
struct planning {
    struct store *store;
    struct batch *parameters;
    struct rewrite rewrite; /* of the statement, with its parameters numbered and its times normalised */
    struct select select;
    struct plan *plan;
};

/* Fails for a script that is not one deterministic SELECT. NULL on failure. */
struct plan *plan_new(struct store *store, const struct script *script, struct batch *parameters, enum plan_limit limit,
                      struct error *error);
void plan_release(struct plan *plan); /* Accepts NULL. */

/* Adds to `output` the rows of the shape that these rows of the table, which meet the condition, give.
 * False if they could not be evaluated, or `output` has grown past `max_bytes`. */
bool plan_map(const struct plan *plan, const struct batch *rows, uint32_t first, uint32_t end, struct batch *output,
              size_t max_bytes);

/* explain.c: the hook of that name in store/inspector.h. */
bool plan_explain(struct store *store, const struct script *script, struct span select, struct batch *parameters,
                  struct result *result, struct error *error);

/* For weir_collections: the plan in a few words; and why it is a rerun, or NULL. Both last as long as the plan. */
const char *plan_summary(const struct plan *plan);
const char *plan_fallback(const struct plan *plan);

/* plan_filter.c: an incremental plan for a filter and projection of one table, with or without ORDER BY.
 * False, with the plan left for plan_rerun, for any other query. */
bool plan_filter(struct planning *planning);
/* plan_rerun.c: finds a key for the result's rows. Running out of memory shows in the plan's arena. */
void plan_rerun(struct planning *planning);

/* Moves the text of `sql` into the plan. */
const char *plan_keep(struct plan *plan, struct buffer *sql);
