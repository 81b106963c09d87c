/* Requests that are done once a collection shows a given commit. These are the collection's calls to them. */
#pragma once

#include "client/collection.h"

/* The collection's seq has moved. Runs callbacks. */
void awaiter_complete_due(struct weir_collection *collection);
/* The collection is current on a new connection, whose server has not heard what they wait for. */
void awaiter_ask_all(struct weir_collection *collection);
/* The collection has ended. Their callbacks run in a later turn. */
void awaiter_fail_all(struct weir_collection *collection, const struct error *reason);
