/* Streams that take their shape from their data: made on first use, then gaining and widening columns. */
#pragma once

#include "base/records.h"
#include "store/session.h"

bool growth_needed(const struct table *stream, const struct records *records);

/* These leave the session's catalog current. */
bool growth_create(struct session *session, const char *name, const struct records *records, struct error *error);
bool growth_apply(struct session *session, struct table *stream, const struct records *records, struct error *error);
