/* Knows the totals and notes that people put under a table. */
#pragma once

#include "protocol/formats/csv_record.h"
#include "protocol/formats/sheet.h"

enum csv_footer { FOOTER_NONE, FOOTER_NOTE, FOOTER_TOTAL };

/* What a record would be if it ended the file. `after_blank` says that an empty row is above it. */
enum csv_footer csv_footer_guess(const struct csv_field *fields, size_t count, bool after_blank);
/* Sets *ends if `rest` holds only empty rows and notes. False when more input is needed. */
bool csv_footer_ends_file(struct text rest, bool last, char delimiter, bool *ends);
/* Whether one of the fields, which are as many as the sheet's keys, is the sum of the cells above it. */
bool csv_footer_adds_up(const struct sheet *sheet, const struct csv_field *fields);
