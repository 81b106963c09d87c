/* Runs a script that writes, statement by statement, inside the writer's transaction. */
#pragma once

#include "store/execution.h"
#include "store/session.h"

/* Runs it once for each row of parameters, and adds up the changes. Sets the execution's connection and catalog.
 * The caller undoes the work on failure. */
bool script_write(struct session *session, struct execution *execution, struct error *error);
/* One STATEMENT_FLOW or STATEMENT_CONNECTOR of the execution's script, for a statement that stands for others. */
bool script_write_definition(struct session *session, const struct execution *execution,
                             const struct statement *statement, struct error *error);
