/* Runs the connectors that the catalog lists, and gives SQL their statements and weir_connectors. Loop thread only.
 * connector.h says what it asks of them. */
#pragma once

#include "server/connect/connector.h"

/* Borrows the hub, which has its store. Starts nothing before manager_follow. NULL when memory runs out. */
struct manager *manager_new(struct hub *hub);

/* Starts and stops what the catalog asks for. Call it in each turn of the loop, and do not wait while there is work. */
void manager_follow(struct manager *manager);
bool manager_has_work(const struct manager *manager);
/* Call about ten times a second. */
void manager_tick(struct manager *manager);

/* Has every connector stop. Keep the loop turning until they have. */
void manager_stop(struct manager *manager);
bool manager_is_stopping(const struct manager *manager);
/* Between these two, it has not stopped: for other work that uses the site. */
void manager_hold(struct manager *manager);
void manager_let_go(struct manager *manager);
bool manager_has_stopped(const struct manager *manager);
/* Once the store is drained, and before it is closed. Accepts NULL. */
void manager_free(struct manager *manager);
