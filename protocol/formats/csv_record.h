/* Cuts CSV into records and fields, by RFC 4180. A line ends with CRLF, LF or CR. */
#pragma once

#include "base/arena.h"

#include <stdint.h>

#define CSV_MISQUOTED "a quoted field is not closed, or text follows its closing quote"

struct csv_field {
    struct text text; /* without the quotes around it */
    bool quoted;
    bool has_doubled_quotes;
};

struct csv_record {
    struct text raw; /* without its line end */
    size_t size;     /* with it */
    size_t field_count;
    int64_t inner_lines; /* line ends inside quotes, up to the record's end or its bad quote */
    bool blank;          /* every field is empty or white space */
    bool misquoted;      /* `raw` and `size` then cover its first line only */
};

/* Reads the record that starts `input`, and stores its first `capacity` fields. False when more input is needed. */
bool csv_record_read(struct text input, bool last, char delimiter, struct csv_field *fields, size_t capacity,
                     struct csv_record *record);

/* The size of the first line with its end, or 0 when more input is needed. *line is without the end. */
size_t csv_record_line(struct text input, bool last, struct text *line);

/* Without doubled quotes. It lies in the input, or else in `arena`. */
struct text csv_field_text(struct csv_field field, struct arena *arena);
