/* One query on its way to a plan. */
#pragma once

#include "notify/plan/indexing.h"
#include "notify/plan/plan.h"
#include "store/describe.h"
#include "store/sql/rewrite.h"

struct built_step {
    struct plan_step step;
    const struct relation *relation;
    struct variable_list outputs;
    struct scan_condition scan;
};

struct built_list LIST_OF(struct built_step);

struct planning {
    struct planner planner;
    struct description description;
    struct rewrite rewrite; /* of the statement, with its parameters numbered and its times normalised */
    struct select select;
    struct built_list built; /* of an incremental plan */
    struct variable *rowid;  /* of one that holds no rows */
    struct plan *plan;
};

/* plan.c: makes the plan, but for its routes. Call planning_free whether or not this fails. */
bool planning_run(struct planning *planning, const struct plan_request *request, struct error *error);
void planning_free(struct planning *planning);
/* These put a copy in the plan's arena. plan_keep_text frees the buffer. */
void *plan_keep(struct plan *plan, const void *items, size_t size);
const char *plan_keep_text(struct plan *plan, struct buffer *text);

/* steps.c: fills the plan's steps and shape, unless the planner refuses. */
void steps_build(struct planning *planning, const struct selection *selection);
/* Refuses unless the variable is the relation's own, and may be used. */
bool steps_has(struct planner *planner, const struct relation *relation, const struct variable *variable);

/* formula.c: SQL for steps. Each adds the variables that it reads to `inputs`. */

/* Gives `outputs`, computing those that are the relation's own, for the rows that meet the filters. */
const struct formula *formula_build(struct planning *planning, const struct relation *relation,
                                    const struct variable_list *outputs, const struct term_list *filters,
                                    struct variable_list *inputs);
const struct formula *formula_build_bound(struct planning *planning, const struct term *bound);
/* The same from the table itself. `order` is NULL, or sorts by outputs. */
void formula_write_load(struct planner *planner, const struct relation *scan, const struct variable_list *outputs,
                        const struct sort_list *order, struct buffer *sql);

/* rerun.c: finds a key for the result's rows. Running out of memory shows in the plan's arena. */
void rerun_build(struct planning *planning);
/* Whether SQLite takes the SQL, and gives it so many columns. */
bool rerun_is_accepted(struct store *store, const char *sql, uint32_t column_count);
