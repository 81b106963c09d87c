/* Finds how a CSV file is laid out from its first records: the delimiter, and what stands above the header. */
#pragma once

#include "protocol/formats/csv_record.h"
#include "protocol/formats/options.h"

struct csv_layout {
    char delimiter;      /* 0 asks for more input */
    size_t header_start; /* bytes of titles and notes before the header */
    size_t row_width;    /* the fields that most rows have */
    bool rows_are_wider; /* none is just as wide as the header */
    bool has_units;      /* the record after the header looks like units, or like more of the header */
};

/* `input` starts with a line that is not blank. `delimiter` is 0 unless it is known. Fails when there is no telling. */
bool csv_find_layout(struct text input, bool last, char delimiter, const struct options *options,
                     struct csv_layout *layout, struct error *error);

/* Whether trimmed text in this field of a record, from 0, is a number or a date, and so no name. */
bool csv_looks_like_data(struct text text, size_t position, const char *date_format);
