/* The table of projects, and the statements that change it. A project only names its parts, which may come and go. */
#pragma once

#include "store/execution.h"
#include "store/session.h"

#define MAX_PROJECTS 1000

/* Makes the table if it is missing. */
bool projects_create_table(struct db *db, struct error *error);
/* Writer thread. Runs a STATEMENT_PROJECT. */
bool project_run_statement(struct session *session, const struct execution *execution, struct span statement,
                           struct error *error);
