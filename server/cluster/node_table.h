/* The rows of weir_nodes. A server alone is its own writer. Loop thread only. */
#pragma once

#include "server/cluster/cluster.h"

struct node_table {
    struct hub *hub;
    struct node_card alone;
};

/* Once the hub has its addresses. The table must stay where it is for as long as the store. */
void node_table_attach(struct node_table *table, struct hub *hub);
