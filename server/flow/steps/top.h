/* What the files of TOP share. top.c reads its text. */
#pragma once

#include "server/flow/calculation.h"

struct criterion {
    enum collation collation;
    bool descending, nulls_first;
};

struct top {
    struct step step;
    int64_t count;
    struct criterion *criteria; /* those that it names, and then the keys */
    uint32_t named_count, criterion_count, width;
    uint32_t end_column, pane_column;
    struct calculation *calculation;
    struct state *contests, *candidates;
    struct value *values;
    struct buffer key;
};

/* top_contests.c: ranks the rows of each window. */
void top_make_states(struct top *top); /* a failure shows in the step's arena */
bool top_push(struct step *step, uint32_t side, const struct batch *rows, struct error *error);
bool top_advance(struct step *step, struct error *error);
