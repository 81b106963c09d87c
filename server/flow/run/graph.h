/* Which flows feed which, through streams. Flows are known by their places in the catalog. */
#pragma once

#include "store/catalog.h"

struct flow_edge {
    uint32_t from, to;
};

/* Starts zeroed. */
struct flow_graph {
    struct flow_edge *edges;
    size_t edge_count, edge_capacity;
};

/* Free it whether or not this fails, which is when memory runs out. */
bool flow_graph_build(struct flow_graph *graph, const struct catalog *catalog);
void flow_graph_free(struct flow_graph *graph);
/* Adds to `reached` every flow that is after one of those in it. */
void flow_graph_spread(const struct flow_graph *graph, bool *reached);
/* Raises each of `depths`, which start at 0, to the length of the longest chain of flows before that one. */
void flow_graph_measure(const struct flow_graph *graph, uint32_t *depths, uint32_t count);

/* Its index among the flow's inputs, or -1. */
int flow_find_input(const struct flow_definition *flow, const char *stream);
/* The target of `from` that `to` reads, or NULL. */
const char *flow_link(const struct flow_definition *from, const struct flow_definition *to);
