/* The versions of streams, as the file keeps them in weir_stream_versions. */
#pragma once

#include "store/session.h"

bool stream_versions_create_table(struct db *db, struct error *error);
/* Adds them to a catalog that has its tables. */
bool stream_versions_list(struct db *db, struct catalog *catalog, struct error *error);

/* CREATE STREAM FROM 'JSON': makes the stream or gives it the columns that it lacks. Writer thread only. */
bool stream_versions_define(struct session *session, struct text json, struct error *error);

/* For the name of a target that is no table. Fails if it is a defined name without its version, or has the form
 * NAME:VERSION, since making a stream of that name would hide the mistake. */
bool stream_versions_check_unknown(const struct catalog *catalog, const char *name, struct error *error);
