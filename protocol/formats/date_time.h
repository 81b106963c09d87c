/* The time of day and the zone that follow a date, and the small steps that reading either takes. */
#pragma once

#include "protocol/formats/date.h"

/* Starts zeroed, which is midnight in no zone. */
struct day_time {
    int second; /* of the day */
    int nanosecond;
    bool has_offset;
    int offset_s;
    struct text zone_name; /* where there is no offset */
};

/* Each of these takes something off the start of *rest. */
void date_skip(struct text *rest, const char *characters);
/* Returns how many digits it took, at most `most`. */
size_t date_take_number(struct text *rest, size_t most, int *number);
struct text date_take_word(struct text *rest);
/* Takes such as "9:30 PM", "09:30:00.25 +0100" or "09:30 GMT". */
bool date_take_time(struct text *rest, struct day_time *time);

/* Puts the time on the day that starts at `midnight_s`. */
enum date_reading date_join(int64_t midnight_s, const struct day_time *time, const struct time_zone *zone,
                            struct date *date);
