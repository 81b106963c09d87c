/* CREATE, ALTER, DROP and ADVANCE STREAM, and what ALTER TABLE and DROP TABLE may do to a stream. */
#pragma once

#include "store/execution.h"
#include "store/session.h"

/* Each takes the statement's rewrite, and leaves the session's catalog current. That of CREATE OR REPLACE
 * starts at REPLACE. */
bool stream_create(struct session *session, const struct execution *execution, struct rewrite *rewrite,
                   struct error *error);
bool stream_drop(struct session *session, const struct execution *execution, struct rewrite *rewrite,
                 struct error *error);
bool stream_advance(struct session *session, const struct execution *execution, struct rewrite *rewrite,
                    struct error *error);
/* For ALTER STREAM, and ALTER TABLE on a stream. */
bool stream_alter(struct session *session, const struct execution *execution, struct rewrite *rewrite,
                  struct error *error);

/* `definition` is "name TYPE [constraints]", and the rest of the rewrite makes an ALTER TABLE of it. */
bool stream_add_column(struct session *session, const struct execution *execution, struct rewrite *rewrite,
                       const struct table *stream, struct span definition, struct error *error);
/* `open` is the parenthesis around the options. */
bool stream_set_options(struct session *session, const struct script *script, const struct table *stream,
                        const struct token *open, struct error *error);

/* The name after "VERB KIND [IF [NOT] EXISTS] [main.]", or NULL if there is none or its schema is another. */
const struct token *statement_object(struct span statement);
/* Edits the name of what a CREATE statement makes, so that it goes beside the streams that are in memory only. */
void stream_place_transient(struct rewrite *rewrite, const struct token *name);
