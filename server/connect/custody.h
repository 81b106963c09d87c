/* Keeps a user who is no admin from learning stored secrets, or using the server's files, by defining a connector. */
#pragma once

#include "store/catalog.h"

/* Whether each address of `spec` has the scheme, host and port of one of `old`. */
bool custody_has_same_servers(const struct connector_spec *spec, const struct connector_spec *old);

/* `made` is to take the place of `old`, which may be NULL. `catalog` has the source type that it uses. */
bool custody_check(const struct catalog *catalog, const struct connector_definition *made,
                   const struct connector_definition *old, struct error *error);
/* Likewise for a source whose type has just been replaced, so that its secrets were not given again. */
bool custody_check_retyped(const struct catalog *catalog, const struct connector_definition *old,
                           const struct connector_definition *old_type, struct error *error);
