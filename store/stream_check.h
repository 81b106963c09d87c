/* Holds the rows that SQL has just written into streams to a stream's rules, whatever wrote them: a trigger, a foreign
 * key's action or a default as much as the statement itself. */
#pragma once

#include "store/session.h"

/* Call after each statement that may write. It checks and normalises values, fills in arrival times, renumbers rows
 * that took a rowid used before, and moves each stream's counter and watermark. */
bool stream_check(struct session *session, struct error *error);

/* The rowid that the stream's next row gets. */
bool stream_next_rowid(struct session *session, const struct table *stream, int64_t *rowid, struct error *error);
