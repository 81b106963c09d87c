/* How SQL asks about collections and flows, which live in layers above the store. Every hook is called on the loop. */
#pragma once

#include "store/result.h"
#include "store/sql/script.h"

struct store;

/* A row of weir_collections. Its text is lent until the loop goes on. */
struct collection_facts {
    uint64_t id;
    struct text sql;
    size_t subscriber_count;
    size_t row_count;
    size_t memory_bytes;
    const char *plan;     /* NULL while it has none */
    const char *fallback; /* NULL unless it is a rerun */
    uint64_t push_count;
    uint64_t rerun_count;
    int64_t cost_ns;
};

struct store_inspector {
    /* Fills the result of EXPLAIN WATCH. What follows those words is the script's one statement. */
    bool (*explain)(struct store *store, const struct script *script, struct batch *parameters, struct result *result,
                    struct error *error);
    /* A listing gives each collection that lasts throughout it once, and then false. It spans turns of the loop, so
     * collections open and close between two calls. There is one listing at a time. */
    void (*start_listing)(void *context);
    bool (*list_next)(void *context, struct collection_facts *facts);
    void *context;
};

/* With a zeroed inspector there are no collections, and EXPLAIN WATCH fails. Loop thread only. */
void store_inspect(struct store *store, struct store_inspector inspector);

/* Adds the rows of weir_flows, which have FLOW_CENSUS_COLUMNS. Zeroed, it adds none. */
struct flow_inspector {
    void (*list)(void *context, struct batch *rows);
    void *context;
};
void store_inspect_flows(struct store *store, struct flow_inspector inspector);
