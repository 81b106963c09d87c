/* The statements about sources, source types, sinks and models, inside their request's transaction. Writer thread only.
 * They change what is stored, and the manager follows that. */
#pragma once

#include "server/connect/connector.h"
#include "store/connector_session.h"

/* NULL for a source type, which is never run. Any thread. */
const struct connector_role *connector_role_of(enum connector_kind kind);

/* As connector_hooks has it. The context is the site. */
bool connector_run_statement(void *context, struct session *session, const struct script *script, struct span span,
                             struct result *result, struct error *error);

/* What one CREATE OR REPLACE would define, with the stored secrets for its masks. Nothing is saved, and its role has
 * not judged it. It may borrow from the catalog. `restricted` is as in struct query. NULL on failure. */
struct connector_definition *connector_draft(const struct catalog *catalog, struct text sql, bool restricted,
                                             struct error *error);
