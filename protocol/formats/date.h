/* Dates and times as people write them. */
#pragma once

#include "base/error.h"
#include "base/instant.h"

enum date_order { DATE_ORDER_UNKNOWN, DATE_MONTH_FIRST, DATE_DAY_FIRST };

enum date_reading {
    DATE_OK,
    DATE_AMBIGUOUS,  /* 01/02/2024, while the order is unknown */
    DATE_SHORT_YEAR, /* 01/02/24 */
    DATE_IMPOSSIBLE, /* 2023-13-45: it has the shape of a date */
    DATE_NONE,
};

/* Reads trimmed text by `format` (see below) or as ISO 8601. With a NULL format it also reads 2024/03/01, and
 * 03/01/2024 in *order, with slashes, dots or dashes and an optional time. An unknown *order is set when the text
 * allows just one. */
enum date_reading date_read(struct text text, const char *format, enum date_order *order, struct instant *instant);

/* A format is strptime's, with %f for the decimals of a second. Refuses one that cannot give a whole, exact time. */
bool date_check_format(const char *format, struct error *error);
