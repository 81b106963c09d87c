/* A project as text that holds all its definitions. For a worker, since they may be many and large. */
#pragma once

#include "store/catalog.h"

/* `json` is the project's "description", "parts" and "widgets". Parts that are gone are left out. */
bool project_export(const struct catalog *catalog, struct text name, struct text json, struct buffer *out,
                    struct error *error);
/* Appends the CREATE statement of a stream, table or view, as project_export writes it. */
void project_append_table(struct buffer *out, const struct table *table);
/* The same with its versions and indexes. Each statement ends with a semicolon and a line end. */
void project_append_schema(struct buffer *out, const struct catalog *catalog, const struct table *table);

/* Appends the SQL that imports `text`, with each line where it was, and gives the project's name in `name`. Definitions
 * that the server has already are left out. Others whose names are taken are a conflict, or with `replaces` take those
 * names over. A stream then only gains columns, and a table or view is never replaced. */
bool project_import(const struct catalog *catalog, struct text text, bool replaces, struct buffer *sql,
                    struct buffer *name, struct error *error);
/* Turns the position of an error in `text`, or in the SQL that was made of it, into the number of a line. */
void project_locate(struct text text, struct error *error);
