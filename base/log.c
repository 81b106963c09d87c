#include "base/log.h"

#include "base/clock.h"
#include "base/json.h"

#include <stdarg.h>
#include <stdio.h>

void log_write(const char *level, const char *event, const char *name, const char *format, ...)
{
    struct instant now = clock_system.now(&clock_system);
    struct buffer line = {0};
    char message[1000];
    char time[INSTANT_TEXT_BYTES];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    json_append_member(&line, "name", name);
    json_append_member(&line, "message", message);
    instant_format((struct instant){now.seconds, 0}, time);
    *strchr(time, ' ') = 'T';
    const char *rest = buffer_string(&line); /* without memory, the event alone still says something */
    fprintf(stderr, "{\"time\":\"%s.%03dZ\",\"level\":\"%s\",\"event\":\"%s\"%s}\n", time,
            (int)(now.nanoseconds / NS_PER_MS), level, event, rest ? rest : "");
    buffer_free(&line);
}
