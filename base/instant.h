/* A moment in UTC from the year 0 to 9999, to the nanosecond, and its stored form:
 * "YYYY-MM-DD HH:MM:SS" with up to nine decimals and no trailing zeros, which sorts as text. */
#pragma once

#include "base/text.h"

#include <stdint.h>

#define NS_PER_MS INT64_C(1000000)
#define NS_PER_SECOND INT64_C(1000000000)
#define INSTANT_TEXT_BYTES 32

struct instant {
    int64_t seconds;     /* since 1970 */
    int32_t nanoseconds; /* 0 to 999,999,999 */
};

/* Before every valid instant. */
#define INSTANT_NEVER ((struct instant){INT64_MIN / 2, 0})

struct civil_time {
    int year, month, day, hour, minute, second, nanosecond;
    int utc_offset_s;
};

bool instant_is_valid(struct instant instant);
int instant_compare(struct instant a, struct instant b);
struct instant instant_earlier(struct instant a, struct instant b);
struct instant instant_later(struct instant a, struct instant b);
struct instant instant_add_ms(struct instant instant, int64_t ms);

/* Rounds down, also below zero. `divisor` is positive. */
static inline int64_t instant_floor_divide(int64_t amount, int64_t divisor)
{
    return amount / divisor - (amount % divisor < 0);
}
/* Months count from January 1970, and seconds from its start. Both take years outside 0 to 9999 too. */
int64_t instant_month_start_s(int64_t month);
int64_t instant_month_of(int64_t seconds);

struct instant instant_from_ns(int64_t ns);
/* False for a date or time that does not exist. */
bool instant_from_civil(const struct civil_time *civil, struct instant *instant);
/* Reads a decimal count since 1970, exactly. A `unit_ns` of 0 takes the unit (s, ms, us or ns) that puts the time
 * between the years 1973 and 5138, and seconds for anything smaller. */
bool instant_from_number(struct text number, int64_t unit_ns, struct instant *instant);
/* Reads ISO 8601: a date, or a date and time with an optional fraction and UTC offset. Without an offset it is UTC. */
bool instant_parse(struct text text, struct instant *instant);

/* Writes the stored form of a valid instant, NUL-terminated, and returns it. */
struct text instant_format(struct instant instant, char out[INSTANT_TEXT_BYTES]);
