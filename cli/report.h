/* An error as the user sees it:
 *
 *   error: stream "ticks" has no column "prise"
 *     SELECT symbol, prise FROM ticks
 *                    ^
 *   hint: did you mean "price"?
 */
#pragma once

#include "base/error.h"
#include "cli/display.h"

/* `sql` is the text that the error's position counts in, or empty. Its line is cut to fit `width`. */
void report_append(struct buffer *out, const struct error *error, struct text sql, size_t width, struct style style);
/* Prints to standard error. */
void report_error(const struct error *error, struct text sql);
