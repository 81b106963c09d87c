/* What a SELECT gives and what it depends on, as SQLite sees it without running it. Loop thread only. */
#pragma once

#include "store/result.h"
#include "store/sql/script.h"
#include "store/store.h"

/* Where a result column's values come from. */
enum column_origin { ORIGIN_EXPRESSION, ORIGIN_COLUMN, ORIGIN_KEY };

/* Starts zeroed. */
struct description {
    struct result result; /* its columns, and the commit whose schema was used */
    enum column_origin *origins;
    struct table **tables; /* every table, stream and view that it reads */
    size_t table_count;
    size_t table_capacity;
    bool opaque;           /* it reads something whose changes are not reported, so any commit may change it */
    char unrepeatable[32]; /* a function whose value is not set by the data and the clock, or "" */
};

/* For the script's one statement. Free the description whether or not this fails. */
bool store_describe(struct store *store, const struct script *script, struct description *description,
                    struct error *error);
void description_free(struct description *description);

/* These two are for the writer's thread instead, inside a statement's transaction. */
struct session;
bool session_describe(struct session *session, const struct script *script, struct description *description,
                      struct error *error);
/* Runs the SELECT, which has no parameters. All its rows are in the result's `rows`. */
bool session_select(struct session *session, const struct script *script, size_t max_bytes, struct result *result,
                    struct error *error);
