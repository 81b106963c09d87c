/* Dates and times as people write them. */
#pragma once

#include "base/error.h"
#include "base/instant.h"
#include "base/time_zone.h"

#define MAX_DATE_BYTES 100 /* of a date, and of a format */

#define FIRST_LIKELY_TIME 100000000 /* as seconds, 1973: a smaller number is seldom a time */

enum date_order { DATE_ORDER_UNKNOWN, DATE_MONTH_FIRST, DATE_DAY_FIRST };

enum date_reading {
    DATE_OK,
    DATE_AMBIGUOUS,  /* 01/02/2024, while the order is unknown */
    DATE_SHORT_YEAR, /* 01/02/24 */
    DATE_VAGUE_ZONE, /* 2024-01-02 09:30 CST, which is in Chicago, China or Cuba */
    DATE_IMPOSSIBLE, /* 2023-13-45: it has the shape of a date */
    DATE_NONE,
};

struct date {
    struct instant instant;
    bool local; /* it has no offset or zone, so `instant` is what a clock showed */
};

/* Reads trimmed text by `format` (see date_format.h) or as ISO 8601. With a NULL format it also reads 2024/03/01,
 * 1 Mar 2024, and 03/01/2024 in *order, each with an optional time. An unknown *order is set when the text allows just
 * one. `zone`, which may be NULL, only tells apart the meanings of a name such as CST. */
enum date_reading date_read(struct text text, const char *format, const struct time_zone *zone, enum date_order *order,
                            struct date *date);
