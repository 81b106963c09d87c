/* The option date_format: strptime's formats, with %f for the decimals of a second. */
#pragma once

#include "protocol/formats/date.h"

#define SERIAL_DATE_FORMAT "serial" /* a spreadsheet's count of days since 1900 */

/* Refuses a format that cannot give a whole, exact time. */
bool date_format_check(const char *format, struct error *error);
/* `format` is checked, and `text` is shorter than MAX_DATE_BYTES. */
bool date_format_read(struct text text, const char *format, struct date *date);
