/* Puts a row whose cells come with their names on a sheet, as JSON, XML and line protocol have them. */
#pragma once

#include "protocol/formats/sheet.h"

#define BARE_VALUE_NAME "value" /* the field of a record that is one value */

struct named_cell {
    struct text name;
    struct cell cell;
};

/* Gathers one row's cells. Starts zeroed, and serves row after row. */
struct named_row {
    struct named_cell *cells;
    size_t count, capacity;
    bool failed; /* memory ran out */
};

/* The name must last until the row is added, and the text as long as the sheet's rows. Past MAX_COLUMNS cells, only
 * one more is kept. */
void named_row_put(struct named_row *row, struct text name, struct text text, enum cell_kind kind);
/* Adds the row to the sheet, or rejects it for its size, and empties it. Fails when the sheet is full or memory runs
 * out. */
bool named_row_add(struct named_row *row, struct sheet *sheet, int64_t line, struct text raw, struct error *error);
void named_row_free(struct named_row *row);

/* Fills *why for a row with more than MAX_COLUMNS cells, and returns false. */
bool named_row_too_wide(struct error *why);
