#include "base/log.h"

#include "base/clock.h"

#include <stdarg.h>
#include <stdio.h>

void log_warning(const char *format, ...)
{
    char message[1000];
    char time[INSTANT_TEXT_BYTES];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    /* Messages quote users' text, which must not start a line or an escape sequence. */
    for (char *c = message; *c != '\0'; c++) {
        if ((unsigned char)*c < ' ' || *c == '\x7F')
            *c = '?';
    }
    instant_format((struct instant){clock_system.now(&clock_system).seconds, 0}, time);
    fprintf(stderr, "%s warning: %s\n", time, message);
}
