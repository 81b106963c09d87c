/* Brings the rows of weir_collections, weir_flows, weir_connectors and weir_nodes from the loop to the threads that run
 * SQL.
 *
 * A thread asks, and waits for a round that starts after that; threads that ask together share one. The loop lists a
 * slice of the collections in each turn. It never waits for a thread that runs SQL without polling the workers, so this
 * cannot deadlock. Between rounds there is no work and no rows are kept. */
#pragma once

#include "base/workers.h"
#include "store/db.h"
#include "store/inspector.h"

#define CENSUS_COLUMNS                                                                                          \
    "id LONG, sql TEXT, subscribers LONG, rows LONG, memory_bytes LONG, plan TEXT, fallback TEXT, pushes LONG," \
    " reruns LONG, cost_ms DOUBLE"

#define FLOW_CENSUS_COLUMNS                                                                                         \
    "name TEXT, state TEXT, watermark TIMESTAMP TEXT, lag DOUBLE, lag_rows LONG, late_rows LONG, state_bytes LONG," \
    " last_error TEXT, inputs JSON TEXT, targets JSON TEXT, steps JSON TEXT, options JSON TEXT, sql TEXT,"          \
    " description TEXT, meta JSON TEXT"

#define CONNECTOR_CENSUS_COLUMNS                                                                                    \
    "kind TEXT, name TEXT, state TEXT, address TEXT, port INT, target TEXT, rows LONG, bytes LONG, rejected LONG, " \
    "lag DOUBLE,"                                                                                                   \
    " lag_rows LONG, last_error TEXT, last_error_at TIMESTAMP TEXT, description TEXT, meta JSON TEXT, sql TEXT,"    \
    " definition JSON TEXT"

#define NODE_CENSUS_COLUMNS                                                                                     \
    "name TEXT, role TEXT, state TEXT, address TEXT, host TEXT, client_port INT, data_port INT, http_port INT," \
    " tls BOOL, epoch LONG, seq LONG, lag DOUBLE, lag_commits LONG, last_heartbeat TIMESTAMP TEXT, self BOOL, " \
    "warning TEXT"

struct census;

/* Borrows both. The inspector may change at any time on the loop. NULL on failure. */
struct census *census_new(struct workers *workers, const struct store_inspector *inspector, struct error *error);
/* Loop thread. For a subject that is listed in one turn. */
void census_inspect(struct census *census, enum census_subject subject, struct census_lister lister);
/* Loop thread. These are store_list_rows and store_amend_rows. */
struct batch *census_list(struct census *census, enum census_subject subject);
void census_amend(struct census *census, struct census_amender amender);
/* Any thread but the loop's. Gives a reference to the rows, or NULL on failure. `deadline` may be NULL. */
struct batch *census_take(struct census *census, enum census_subject subject, struct deadline *deadline,
                          struct error *error);
/* Loop thread, once no thread waits. Polls the workers until the last round is over. Accepts NULL. */
void census_free(struct census *census);
