/* The rows of weir_connectors. Loop thread only. */
#pragma once

#include "server/connect/connector.h"

/* What the manager knows of a connector, beside its facts. */
struct connector_status {
    bool tried;                   /* this generation has reported */
    struct error first, last;     /* this generation's first report, and the last trouble of any */
    struct instant last_error_at; /* once `last` has a code */
};

/* Adds a row with CONNECTOR_CENSUS_COLUMNS. */
void listing_add_connector(const struct connector_definition *definition, const struct connector_facts *facts,
                           const struct connector_status *status, struct batch *rows);
