/* Orders and customers, queries over them, and writes of one row that each change a query's answer. */
#pragma once

#include "tests/bench/served.h"

#define MAX_CYCLE_WRITES 6
/* Each cycle uses up a few orders. With this many for each, the table keeps its size. */
#define ORDERS_FOR_CYCLE 100

struct workload {
    const char *name;
    const char *query; /* its first column is a unique integer */
    bool ordered;
    /* One cycle, up to a NULL. ?1 is the number of orders that were loaded, and ?2 counts the cycles from 0. */
    const char *writes[MAX_CYCLE_WRITES + 1];
};

#define WORKLOAD_COUNT 3
extern const struct workload orders_workloads[WORKLOAD_COUNT];

/* Makes the two tables, with this many orders and a tenth as many customers. */
bool orders_load(const struct served *served, size_t count, struct error *error);

/* Fails unless the copy is what running the workload's query gives now, up to the rounding of sums. */
bool orders_check_copy(const struct served *served, const struct workload *workload, const struct weir_collection *copy,
                       struct error *error);
