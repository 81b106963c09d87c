/* The columns and rows that results and collections lend. Each is one piece of memory, with its text at the end. */
#pragma once

#include "base/type.h"
#include "client/weir.h"
#include "protocol/rows.h"

struct weir_columns {
    size_t count;
    struct field fields[];
};

struct weir_row {
    const struct weir_columns *columns;
    struct value values[];
};

/* For the caller to free. NULL on failure. */
struct weir_columns *columns_new(Weir__Wire__Column *const *wire, size_t count, struct error *error);
/* Turns NULL into no columns. */
const struct weir_columns *columns_or_none(const struct weir_columns *columns);

/* As rows_reader_init, and checks that the rows have these columns. */
bool row_reader_init(struct rows_reader *reader, const Weir__Wire__Rows *rows, const struct weir_columns *columns,
                     struct error *error);
/* The memory that the reader's next row takes. */
size_t row_size(const struct rows_reader *reader);
/* Reads that row into `row`, which borrows `columns`. */
void row_read(struct weir_row *row, const struct weir_columns *columns, struct rows_reader *reader);
