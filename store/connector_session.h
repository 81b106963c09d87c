/* How the layer that runs connectors joins the store, and what its statements can do inside their transaction. */
#pragma once

#include "store/result.h"
#include "store/sql/script.h"
#include "store/store.h"

#define MAX_CONNECTORS 10000
/* How long the reply to a statement waits for the first attempt of its source or model. */
#define MAX_TRIAL_MS 3000

struct connector_hooks {
    /* On the writer: runs a STATEMENT_CONNECTOR. It may be called again for one request, and its work may be undone. */
    bool (*run)(void *context, struct session *session, const struct script *script, struct span statement,
                struct result *result, struct error *error);
    /* The rest are called on the loop, and may start no write. As flow_listener's: */
    void (*defined)(void *context, bool rewound);
    /* Whether its first attempt is over. *trouble then says how it went. Call flows_release when that changes. */
    bool (*tried)(void *context, const struct connector_definition *definition, struct error *trouble);
    /* Adds the rows of weir_connectors, which have CONNECTOR_CENSUS_COLUMNS. */
    void (*list)(void *context, struct batch *rows);
    void *context;
};

/* Loop thread. Call before any write, and with zeroed hooks after store_drain if their context goes before the store.
 */
void connectors_attach(struct store *store, struct connector_hooks hooks);

/* Writer thread. Each ends the loan of flow_session_catalog. */

/* Makes or replaces the definition under a new generation; a source type's sources get new ones too. Its state stays.
 */
bool connector_session_save(struct session *session, const struct connector_spec *written, bool paused,
                            struct error *error);
/* With its state. */
bool connector_session_drop(struct session *session, int64_t id, struct error *error);
