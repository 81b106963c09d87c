#pragma once

#include "base/buffer.h"

/* Appends one field of CSV or TSV, quoted if it needs to be. Text that a spreadsheet would run as a formula gets an
 * apostrophe in front. */
void csv_append_text(struct buffer *out, struct text text);
