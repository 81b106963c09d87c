/* Streams and keyed tables that take their shape from their data: made on first use, then gaining and widening
 * columns. */
#pragma once

#include "base/records.h"
#include "store/session.h"

bool growth_needed(const struct table *stream, const struct records *records);
/* Fails if the records name a key that is not the table's, since loading them again would then not upsert. */
bool growth_check_key(const struct table *table, const struct records *records, struct error *error);

/* These leave the session's catalog current. */
bool growth_create(struct session *session, const char *name, const struct records *records, struct error *error);
bool growth_apply(struct session *session, struct table *stream, const struct records *records, struct error *error);
