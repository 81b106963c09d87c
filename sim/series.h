/* What stocks and sensors share: named series that take turns, each a random walk. */
#pragma once

#include "base/hash.h"
#include "base/random.h"
#include "sim/generator.h"

#define SERIES_FIELD_COUNT 4

/* Starts zeroed. */
struct series {
    struct text *names;
    size_t count;
    size_t turn; /* whose row is next */
    struct hash_table by_name;
    struct random random;
    struct weir_field fields[SERIES_FIELD_COUNT];
    struct arena arena; /* a generator keeps its own arrays here too */
};

/* Reads a count, which makes the names PREFIX1, PREFIX2 and so on, or names with commas between. NULL is the default
 * count. `what` is the plural that messages use. */
bool series_parse(struct series *series, const char *list, const char *prefix, const char *what, struct error *error);
/* The same, for the verdict alone. */
bool series_check(const char *list, const char *what, struct error *error);
/* Copies the fields, of which the first is the time, and points that one at a stream's time column. */
bool series_set_fields(struct series *series, const struct weir_field fields[SERIES_FIELD_COUNT],
                       const struct target *target, struct error *error);
/* The index of a name, or -1. */
ptrdiff_t series_find(const struct series *series, struct text name);

/* For a generator whose state starts with a struct series. */
bool series_next_run(void *state, struct run *run, struct error *error);
void series_close(void *state);
/* Fills the time and the name of the next row, and returns the index of its series. */
size_t series_begin_row(struct series *series, int64_t time_ns, struct weir_value *row);

/* A value that wanders, and is drawn back to where it started so that it stays plausible for ever. */
struct walk {
    double value, home;
};
/* Moves by at most `step`, and returns the new value rounded to 1 / `scale`. */
double walk_next(struct walk *walk, struct random *random, double step, double scale);
