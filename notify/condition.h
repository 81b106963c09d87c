/* What the predicate index can decide about a row, exactly and without SQLite. */
#pragma once

#include "store/table.h"

/* Values of one column between two bounds, as value_compare orders them. NULL is in no range. */
struct range {
    struct key_part column;
    struct value low, high; /* VALUE_ABSENT where there is no bound; never VALUE_NULL */
    bool low_included, high_included;
};

/* A row meets it if value_append_key of `columns` gives one of `keys`, and it is in the range.
 * Zeroed, every row meets it. With columns and no keys, none does. */
struct condition {
    const struct key_part *columns;
    uint32_t column_count;
    const struct text *keys; /* no key holds a NULL; equal ones may repeat, and a row is still sent once */
    uint32_t key_count;
    const struct range *range; /* or NULL. It may be empty, with `low` above `high` */
};
