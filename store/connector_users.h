/* Refuses to take away what flows and connectors use, and names them. Writer thread only. */
#pragma once

#include "store/catalog.h"

struct session;

/* Whether it is a source of that source type. */
bool connector_has_type(const struct connector_definition *source, const struct connector_definition *type);

/* Fails if a flow or a source writes to the table, or it is what a flow or a sink reads. */
bool connector_check_unused(const struct catalog *catalog, const struct table *table, struct error *error);
/* Fails for a source type that has sources, and a model that a flow calls. */
bool connector_check_droppable(const struct catalog *catalog, const struct connector_definition *definition,
                               struct error *error);
/* At the end of a request, so that a migration may replace a table. `before` is the catalog that the request found. */
bool connector_check_schema(struct session *session, const struct catalog *before, struct error *error);
