/* How a collection is kept current. Any SELECT can be run again and compared with the held result; a plan only makes
 * most of them fast. It is fixed until the schema changes. Loop thread only, but a worker may read it. */
#pragma once

#include "notify/operators/step.h"
#include "notify/router.h"
#include "store/result.h"
#include "store/sql/script.h"
#include "store/store.h"

/* The owner of one of a plan's routes. */
struct plan_feed {
    void *owner;
    struct route *route;
    uint32_t step; /* the scan that its rows are for; NO_STEP in a rerun */
};

struct plan {
    struct plan_step *steps; /* NULL for a rerun. The last gives rows of the shape */
    uint32_t step_count;
    uint32_t references;
    bool holds_rows; /* otherwise it is one scan step, whose rows go by their rowids */
    bool follows_clock;
    bool opaque; /* any commit may change the result */
    struct shape shape;
    const char *rerun_sql;
    /* Of a plan that holds no rows: its rows and their rowids. There are very many such plans, so its user frees this
     * once it has served, and plans again if it needs it again. */
    char *filter_sql;
    const char *summary;         /* the names of its steps, or "rerun" */
    const char *fallback;        /* why it is a rerun */
    const struct field *columns; /* the visible ones */

    uint64_t seq; /* whose schema it was made for */
    struct table **tables;
    struct plan_feed *feeds;
    uint32_t table_count, feed_count;
    struct batch *parameters; /* if a formula needs them */
    struct arena arena;
};

struct plan_request {
    struct store *store;
    const struct script *script;
    struct batch *parameters;
    const char *fallback;  /* NULL, or why the query has shown itself to need a rerun */
    struct router *router; /* NULL for no routes */
    void *owner;           /* of the feeds */
};

/* Adds the plan's routes. Fails for a script that is not one deterministic SELECT. NULL on failure. */
struct plan *plan_new(const struct plan_request *request, struct error *error);
/* Removes its routes, and what the loop has prepared for it; then releases it. Accepts NULL. */
void plan_retire(struct plan *plan, struct store *store, struct router *router);
struct plan *plan_retain(struct plan *plan);
void plan_release(struct plan *plan); /* Accepts NULL. */

/* The hook of that name in store/inspector.h. */
bool plan_explain(struct store *store, const struct script *script, struct batch *parameters, struct result *result,
                  struct error *error);
