/* Which names a part of a statement can see, worked out just far enough to tell whether an expression is a time. */
#pragma once

#include "store/catalog.h"
#include "store/sql/select.h"

struct scope {
    const struct scope *outer;
    struct span with;
    struct span from;
    struct span columns;         /* for their aliases */
    struct select_source target; /* of an INSERT, UPDATE, index or trigger; `name` may be NULL */
};

struct resolver {
    const struct catalog *catalog;
    struct arena *arena;
    int64_t steps_left; /* below 0, the statement was too tangled and answers are not to be trusted */
    int depth;
};

/* Whether the expression always gives the value of some TIMESTAMP column. */
bool scope_is_time(struct resolver *resolver, const struct scope *scope, struct span expression);
