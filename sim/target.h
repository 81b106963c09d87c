/* The table or stream that a sim feeds, as the server describes it. */
#pragma once

#include "base/arena.h"
#include "base/batch.h"
#include "base/error.h"
#include "base/type.h"
#include "client/values.h"

struct target {
    struct weir_client *client;
    /* Inside a server there is no client, and this does the work of target_read. */
    bool (*read)(void *context, const char *sql, struct value parameter, struct batch *rows, struct error *error);
    void *context;
    const char *name;

    /* These live in `arena` until the next target_describe. */
    struct field *columns; /* none while the target does not exist */
    uint32_t column_count;
    const char *time_column; /* NULL unless it is a stream */
    bool grows;              /* it gains a column for each new field */
    struct arena arena;
};

bool target_describe(struct target *target, struct error *error);
bool target_has_column(const struct target *target, const char *name);
/* Says that nothing older than its rows is to come, as the input option `complete` does. Needs the client. */
bool target_complete(const struct target *target, struct error *error);
/* Runs the SQL in `sql`, with one parameter, and adds its rows as far as `rows` has columns. */
bool target_read(const struct target *target, struct buffer *sql, struct value parameter, struct batch *rows,
                 struct error *error);
