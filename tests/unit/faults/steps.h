/* The writes of the workload. Apart from the first, none needs another, so any of them may be refused. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct step {
    const char *name;
    const char *into; /* NULL for SQL */
    const char *text;
    const char *probe; /* an SQL expression: 0 without this step, and `whole` with it */
    int whole;
    bool joins_next; /* the next step starts before this one is answered */
};

extern const struct step steps[];
extern const size_t step_count;
