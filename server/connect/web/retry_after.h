/* The header Retry-After, as seconds or as a date. */
#pragma once

#include <stdint.h>

/* The pause that it asks for, up to a day; 0 if it is NULL or makes no sense. A date is measured against the answer's
 * own `date` where it has one, since the two clocks may differ. */
int64_t retry_after_ms(const char *after, const char *date);
