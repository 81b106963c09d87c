/* Chooses the filters of a scan that the predicate index decides. It decides them exactly, so only the rest are
 * evaluated. */
#pragma once

#include "notify/condition.h"
#include "notify/plan/planner.h"

/* All of it is in the planner's arena. */
struct scan_condition {
    struct condition condition;
    struct term_list indexed, residual;
};

void indexing_choose(struct planner *planner, const struct relation *scan, struct scan_condition *chosen);
