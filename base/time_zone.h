/* The rules of an IANA time zone, from the system's TZif files (tzfile(5)). The C library has one zone for a whole
 * process; any number of these may be open, and any thread may read one. Times are seconds since 1970. */
#pragma once

#include "base/error.h"
#include "base/text.h"

struct time_zone;

/* `name` is such as "Europe/Paris", and reaches no file outside the system's zones. NULL on failure. */
struct time_zone *time_zone_open(struct text name, struct error *error);
/* The same from a file's contents. */
struct time_zone *time_zone_parse(struct text file, struct error *error);
void time_zone_close(struct time_zone *zone); /* Accepts NULL. */

/* How far its clocks are ahead of UTC. */
int32_t time_zone_offset_s(const struct time_zone *zone, int64_t utc_s);
/* The same under its latest rules, without daylight saving. */
int32_t time_zone_standard_offset_s(const struct time_zone *zone);
/* When its clocks first show `local_s`; or, if they skip it, when they do that. */
int64_t time_zone_to_utc_s(const struct time_zone *zone, int64_t local_s);
