#include "server/flow/run/graph.h"

#include <stdlib.h>
#include <strings.h>

int flow_find_input(const struct flow_definition *flow, const char *stream)
{
    for (uint32_t i = 0; i < flow->input_count; i++) {
        if (strcasecmp(flow->inputs[i], stream) == 0)
            return (int)i;
    }
    return -1;
}

const char *flow_link(const struct flow_definition *from, const struct flow_definition *to)
{
    for (uint32_t i = 0; i < from->target_count; i++) {
        if (flow_find_input(to, from->targets[i]) >= 0)
            return from->targets[i];
    }
    return NULL;
}

bool flow_graph_build(struct flow_graph *graph, const struct catalog *catalog)
{
    for (uint32_t from = 0; from < catalog->flow_count; from++) {
        for (uint32_t to = 0; to < catalog->flow_count; to++) {
            if (flow_link(&catalog->flows[from], &catalog->flows[to]) == NULL)
                continue;
            if (!ARRAY_RESERVE(graph->edges, graph->edge_capacity, graph->edge_count + 1))
                return false;
            graph->edges[graph->edge_count++] = (struct flow_edge){from, to};
        }
    }
    return true;
}

void flow_graph_free(struct flow_graph *graph)
{
    free(graph->edges);
    *graph = (struct flow_graph){0};
}

void flow_graph_spread(const struct flow_graph *graph, bool *reached)
{
    for (bool grew = true; grew;) {
        grew = false;
        for (size_t i = 0; i < graph->edge_count; i++) {
            struct flow_edge edge = graph->edges[i];
            if (reached[edge.from] && !reached[edge.to])
                grew = reached[edge.to] = true;
        }
    }
}

void flow_graph_measure(const struct flow_graph *graph, uint32_t *depths, uint32_t count)
{
    for (bool grew = true; grew;) {
        grew = false;
        for (size_t i = 0; i < graph->edge_count; i++) {
            struct flow_edge edge = graph->edges[i];
            if (depths[edge.to] <= depths[edge.from] &&
                depths[edge.from] < count) { /* a damaged file may have a cycle */
                depths[edge.to] = depths[edge.from] + 1;
                grew = true;
            }
        }
    }
}
