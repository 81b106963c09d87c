/* The table or stream that a sim feeds, as the server describes it. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"
#include "base/type.h"
#include "client/weir.h"

struct target {
    struct weir_client *client;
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
/* Runs the SQL in `sql`, with one parameter. The caller frees the result. NULL on failure. */
struct weir_result *target_query(const struct target *target, struct buffer *sql, struct weir_value parameter,
                                 struct error *error);
