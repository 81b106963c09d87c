#include "server/connect/web/retry_after.h"

#include "base/clock.h"
#include "base/macros.h"
#include "base/number.h"

#include <curl/curl.h>

#define MAX_WAIT_S (24 * INT64_C(3600))

int64_t retry_after_ms(const char *after, const char *date)
{
    int64_t seconds = 0;

    if (after != NULL && !number_parse_integer(text_of(after), &seconds)) {
        time_t now = date != NULL ? curl_getdate(date, NULL) : -1;
        seconds = curl_getdate(after, NULL) - (now >= 0 ? now : clock_system.now(&clock_system).seconds);
    }
    return MAX(0, MIN(seconds, MAX_WAIT_S)) * 1000;
}
