/* RETRY DEAD LETTERS FROM name, on the writer's thread. */
#pragma once

#include "store/catalog.h"
#include "store/result.h"
#include "store/sql/definition.h"

/* Takes the letters of everything that has the name. The result is one row: how many are `retried`, which is also its
 * `changes`; how many are `kept`; and the `reason` for the first of those. `catalog` must last through the call. */
bool retry_dead_letters(struct session *session, const struct catalog *catalog, const struct definition_head *head,
                        struct result *result, struct error *error);
