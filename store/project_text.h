/* A project's two forms, and the way from each to the other. Any thread.
 *
 *     CREATE PROJECT shop WITH (description = '...') AS          {"description": "...",
 *     SOURCE orders,                                              "parts": [{"kind": "source", "name": "orders"}],
 *     WIDGET 'Sales' (SELECT ...) WITH (kind = 'line')            "widgets": [{"title": "Sales", "sql": ..., "kind":
 * ...}]}
 */
#pragma once

#include "base/buffer.h"
#include "store/sql/definition.h"

#define PROJECT_PART_KINDS "flow source sink model stream table" /* and "source type" */
#define MAX_PROJECT_PARTS 1000
#define MAX_PROJECT_WIDGETS 100
#define MAX_PROJECT_JSON_ITEMS 20000

/* What a CREATE PROJECT says. Starts zeroed. */
struct project_spec {
    const char *description;      /* or NULL. It lives in the arena */
    int64_t version;              /* the only one that it may replace, or 0 for any */
    struct buffer parts, widgets; /* arrays of JSON */
};

/* Reads what follows the name. Free the spec whether or not this fails. */
bool project_spec_read(struct project_spec *spec, const struct definition_head *head, struct arena *arena,
                       struct error *error);
void project_spec_free(struct project_spec *spec);

/* Appends the statement for a JSON object. With a "version" it replaces that one, and otherwise makes a new project. */
bool project_form_read(struct text name, struct text json, struct buffer *sql, struct error *error);
/* In quotes, unless it is sure to need none. */
void project_append_name(struct buffer *sql, struct text name);
