/* SQLite's own judgement of expressions over rows in a batch, so that affinity, collation and NULL follow its rules.
 * One thread at a time, but for evaluator_cancel. */
#pragma once

#include "base/batch.h"
#include "base/error.h"
#include "base/instant.h"

/* With two arguments, these may compare every character of one with every character of the other. */
#define SLOW_FUNCTIONS "trim ltrim rtrim unhex"

/* SQL that maps each row to at most one. It must not change or move while an evaluator knows it. */
struct formula {
    const char *select;  /* "SELECT ...", up to where FROM would be; or all of a statement that reads no rows */
    const char *columns; /* of the rows, as in CREATE TABLE; NULL for such a statement */
    const char *where;   /* "WHERE ...", or "" */
    const struct batch *parameters; /* may be NULL for none */
    bool trims;                     /* it calls one of those */
    bool may_read_clock;
    bool numbers_rows; /* a result has the index of its row as its id */
};

struct evaluator;

/* One for the loop fails on values that are long enough to stall it. NULL when memory runs out. */
struct evaluator *evaluator_new(bool on_loop);
void evaluator_free(struct evaluator *evaluator); /* Accepts NULL. */

/* Sets the time that formulas see, and how long they may take from now on in all. */
void evaluator_begin(struct evaluator *evaluator, struct instant now, int64_t timeout_ms);
void evaluator_set_time(struct evaluator *evaluator, struct instant now);
/* Fails once that has passed, and for good once it is cancelled. */
bool evaluator_in_time(struct evaluator *evaluator, struct error *error);
void evaluator_cancel(struct evaluator *evaluator);

/* Adds to `output` what the rows from *next on give, with their ids and weights, until it has `full_bytes` or the rows
 * end, and moves *next on. A failure changes neither. `input` and `next` are NULL for a formula that reads no rows. */
bool evaluator_run(struct evaluator *evaluator, const struct formula *formula, const struct batch *input,
                   uint32_t *next, struct batch *output, size_t full_bytes, struct error *error);
/* Likewise, up to the row `end`. */
bool evaluator_run_until(struct evaluator *evaluator, const struct formula *formula, const struct batch *input,
                         uint32_t *next, uint32_t end, struct batch *output, size_t full_bytes, struct error *error);
/* A formula is prepared when it is first run, and kept until this. */
void evaluator_forget(struct evaluator *evaluator, const struct formula *formula);

/* Replaces text or a blob with the number that sum() takes it for. */
bool evaluator_read_number(struct evaluator *evaluator, struct value *value, struct error *error);
