/* Sorts rows that name their own targets, and decodes them for each: points of line protocol, which go by their
 * measurements, and objects {"into": NAME, "row": ...}. Sorting and decoding are apart, so that both may run on a
 * worker while the targets are looked up on the loop. */
#pragma once

#include "base/hash.h"
#include "protocol/formats/lines.h"

#define MAX_ROUTES 10000 /* rows for further targets are rejected */

/* Starts zeroed. It borrows the text that is sorted until all is decoded. */
struct routes {
    /* One for each target, and another whenever a target's rows change between insert and delete. Each `into` lasts as
     * long as its records. */
    struct line_run *runs;
    size_t count;

    struct route_rows **rows; /* for each run */
    size_t run_capacity, rows_capacity;
    struct hash_table latest; /* by target */
    struct arena arena;
};

/* Sorts the points in `text`, whose last line is whole, and adds the lines that it takes to *line. Unless `consumed` is
 * NULL, it stops at a line that starts with "{", and says how much it took. Fails only when memory runs out. */
bool routes_add_points(struct routes *routes, struct text text, int64_t *line, size_t *consumed, struct error *error);
/* Fills the records of one run of points, whose times count `unit_ns`. Fails only when memory runs out. */
bool routes_decode_points(struct routes *routes, size_t index, const struct input_target *target, int64_t unit_ns,
                          struct error *error);

/* Sorts and decodes messages of either kind, by the decoder's options. Fails as decoder_read_messages does. */
bool routes_read_messages(struct decoder *decoder, const struct message *messages, size_t count,
                          lines_lookup_fn *lookup, void *context, struct routes *routes, struct error *error);

/* Frees the records too: zero those that were taken. */
void routes_free(struct routes *routes);
