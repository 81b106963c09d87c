/* The columns of the rows between two steps of a flow. */
#pragma once

#include "base/arena.h"
#include "base/type.h"
#include "base/value.h"

#define NO_COLUMN UINT32_MAX /* in place of a column's index */

/* What a window's results hold besides their event time, which is window_start. A step that drops a column with a
 * role, or the event time, keeps it hidden. */
enum column_role { ROLE_PLAIN, ROLE_WINDOW_END, ROLE_KEY, ROLE_PANE };

struct flow_column {
    const char *name;
    const char *qualifier; /* the stream or table that it comes from, as the flow calls it; or NULL */
    enum type type;        /* TYPE_ANY where it is not known */
    enum collation collation;
    enum column_role role;
    bool hidden;   /* no expression can name it, and no target gets it but as its time */
    bool shadowed; /* a join's second column of one meaning: it needs its qualifier, and * and targets leave it out */

    const char *unit;       /* NULL where it is not known */
    const char *other_unit; /* unless NULL, some of its rows have this one, as in the union of two streams */
};

struct schema {
    struct flow_column *columns;
    uint32_t count;
    uint32_t time;   /* the event time: a stored TIMESTAMP, never NULL. Only a window or a join gives a row another */
    bool windowed;   /* rows are results of time windows */
    int64_t late_ms; /* how long after its end such a window may fire again */
    /* A later row may replace an earlier one. The earlier one then comes again first, with the weight -1. Otherwise
     * every weight is +1. */
    bool replaces;
    bool shows_retractions; /* a stream takes those rows too */
    bool from_panes;        /* rows come from a stream of panes that replace each other */
};

/* Each fails only when memory runs out. The copy shares the names. */
bool schema_copy(struct schema *copy, const struct schema *schema, struct arena *arena);
bool schema_add(struct schema *schema, struct flow_column column, struct arena *arena);

/* A type that holds the values of both. False, with TYPE_ANY, where they are of different kinds. */
bool schema_unite_types(enum type a, enum type b, enum type *united);
/* Whether values of one type may go where the other is wanted. Each value is checked again. */
bool schema_type_fits(enum type given, enum type wanted);
/* Makes *united have the units of `other` too. */
void schema_unite_units(struct flow_column *united, const struct flow_column *other);
/* Appends the column's name in a dead letter. The second column of a name takes its qualifier, as in a target. */
void schema_append_key(const struct schema *schema, uint32_t index, struct buffer *key);

static inline bool column_is_shown(const struct flow_column *column)
{
    return !column->hidden && !column->shadowed;
}
