/* How SQL asks about collections and flows, which live in layers above the store. Every hook is called on the loop. */
#pragma once

#include "store/result.h"
#include "store/sql/script.h"
#include "store/subject.h"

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

/* Adds the rows of one of the tables of census.h. Zeroed, it adds none. */
struct census_lister {
    void (*list)(void *context, struct batch *rows);
    void *context;
};
/* For weir_flows, which has FLOW_CENSUS_COLUMNS. */
void store_inspect_flows(struct store *store, struct census_lister lister);
/* Likewise for weir_nodes, which has NODE_CENSUS_COLUMNS. */
void store_inspect_nodes(struct store *store, struct census_lister lister);

/* The rows of weir_flows or weir_connectors as this server knows them, before any amending. NULL if memory runs out. */
struct batch *store_list_rows(struct store *store, enum census_subject subject);

/* Has the last word on the rows that SQL reads. It takes over the reference, and gives one, or NULL. Zeroed, there is
 * none. */
struct census_amender {
    struct batch *(*amend)(void *context, enum census_subject subject, struct batch *rows);
    void *context;
};
void store_amend_rows(struct store *store, struct census_amender amender);
