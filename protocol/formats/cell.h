/* Reads a cell as a value of a type. */
#pragma once

#include "protocol/formats/json_reader.h"
#include "protocol/formats/options.h"
#include "protocol/formats/sheet.h"

/* Starts zeroed but for `options`. */
struct cell_reader {
    const struct options *options;
    struct json_reader json;
    struct buffer bytes;
    char time[INSTANT_TEXT_BYTES];
};

/* What a cell is to become. */
struct cell_rule {
    enum type type; /* TYPE_ANY takes JSON values as they are */
    struct notation notation;
    bool keeps_codes;         /* nobody declared the type, so 00417 must not quietly become 417 */
    struct wall_clock *clock; /* which reading a local time moves on */
};

/* Whether the cell is NULL in every type but TEXT: it has no value, or is empty, NA, N/A, #N/A or NULL. */
bool cell_is_blank(struct cell cell);
/* Whether trimmed text is what a failed calculation leaves, such as NaN or #DIV/0!. */
bool cell_is_fault(struct text text);
/* Takes true and false in any letter case. */
bool cell_is_truth(struct text text);

/* *value borrows from the cell and, until the next read, from `reader`. *why says why a cell cannot be read. */
bool cell_read(struct cell_reader *reader, struct cell cell, const struct cell_rule *rule, struct value *value,
               struct error *why);

void cell_reader_free(struct cell_reader *reader);
