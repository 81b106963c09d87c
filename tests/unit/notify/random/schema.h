/* Random tables and values, and what the generator must know of an expression to keep a query's answer determined. */
#pragma once

#include "base/arena.h"
#include "base/random.h"
#include "store/table.h"

#include <assert.h>

#define TABLE_COUNT 4
#define MAX_TERMS 40
#define START_TIME_S 1717243200 /* the fixture's */

/* The spellings that values may have. Two that compare equal leave it open which one stands for a group. */
enum spelling {
    HAS_LOWER = 1,
    HAS_UPPER = 2,
    HAS_PADDED = 4,
    HAS_INTEGER = 8,
    HAS_WHOLE_REAL = 16,
    HAS_TEXTS = HAS_LOWER | HAS_UPPER | HAS_PADDED,
    HAS_NUMBERS = HAS_INTEGER | HAS_WHOLE_REAL,
    HAS_ALL = HAS_TEXTS | HAS_NUMBERS,
};

/* What becomes of the values in a sum. */
enum summing {
    SUMS_EXACTLY,     /* small multiples of a power of two, so every order of adding gives the same */
    SUMS_ROUNDED,     /* but no large values cancel */
    SUMS_OVERFLOWING, /* likewise, and sum() may fail */
    SUMS_UNKNOWN,
};

enum time_form { NO_TIME, TIME_TEXT, TIME_SECONDS };

/* A column or an expression. */
struct term {
    const char *sql;
    const char *name; /* of a column */
    bool has_affinity;
    enum affinity affinity;
    enum collation collation;
    bool has_collation; /* as a column; a rowid and most expressions have none */
    bool collated;      /* by COLLATE, which operators pass on */
    unsigned spellings;
    enum summing summing;
    /* Times stay out of general expressions, since Weir rewrites the literals that meet a TIMESTAMP. */
    enum time_form time;
    uint64_t key_bit; /* in its relation's key, or 0 */
    bool unique;      /* and never NULL */
    bool unstarred;   /* `*` leaves it out */
};

/* What a FROM clause, or one of its parts, offers. Each part has a column "a", for USING and NATURAL. */
struct relation {
    const char *sql;
    struct term terms[MAX_TERMS];
    size_t count;
    bool keyed;
    uint64_t key; /* the key_bits that together name a row */
};

enum table_form { FORM_ROWID, FORM_INTEGER_KEY, FORM_OTHER_KEY, FORM_NULLABLE_KEY, FORM_WITHOUT_ROWID, FORM_STREAM };
enum { COLUMN_KEY, COLUMN_TIME = 4, STORED_COLUMNS };

struct random_table {
    struct relation relation; /* the stored columns, then any rowid; `sql` is the name */
    enum table_form form;
    size_t key_count; /* the first columns are the primary key */
    int keep_rows;    /* or 0 */
};

struct schema {
    struct random_table tables[TABLE_COUNT];
    const char *sql, *plain_sql; /* for Weir, and for SQLite */
    int usual_rows;
};

struct literal {
    const char *sql;
    struct value value;
    unsigned spellings;
    enum summing summing;
};

/* A source of choices, and the memory for the text that is made of them. */
struct dice {
    struct random random;
    struct arena *arena;
};

static inline size_t roll(struct dice *dice, size_t sides)
{
    assert(sides > 0);
    return (size_t)random_below(&dice->random, sides);
}

static inline bool one_in(struct dice *dice, size_t sides)
{
    return roll(dice, sides) == 0;
}

#define PICK(dice, array) ((array)[roll(dice, COUNT_OF(array))])

const char *spell(struct dice *dice, const char *format, ...) PRINTF_LIKE(2);
/* `list`, which may be empty, with one more item. */
const char *spell_list(struct dice *dice, const char *list, const char *separator, const char *item);

const struct literal *draw_literal(struct dice *dice, enum summing worst);
/* One that keeps the column's spellings and summing true. If `typed`, ingest also takes it. */
const struct literal *draw_value(struct dice *dice, const struct term *column, bool typed);
struct literal draw_time(struct dice *dice, enum time_form form, int64_t now_s);
void draw_schema(struct dice *dice, struct schema *schema);
