#include "base/error.h"

#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define NOT_APPLIED "the write was not applied"
#define IN_DOUBT "the write may have been applied"

/* Messages quote users' bytes and travel as UTF-8, so whatever is not UTF-8 becomes '?'. */
static void format_text(char *out, size_t capacity, const char *format, va_list arguments)
{
    vsnprintf(out, capacity, format, arguments);
    text_mend_utf8(out, strlen(out));
}

void error_fill(struct error *error, enum error_code code, const char *format, ...)
{
    struct error filled = {.code = code};
    va_list arguments;

    va_start(arguments, format);
    format_text(filled.message, sizeof filled.message, format, arguments);
    va_end(arguments);
    *error = filled;
}

void error_fill_hint(struct error *error, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    format_text(error->hint, sizeof error->hint, format, arguments);
    va_end(arguments);
}

void error_fill_context(struct error *error, const char *format, ...)
{
    char context[sizeof error->message / 2];
    struct error wider;
    va_list arguments;

    va_start(arguments, format);
    format_text(context, sizeof context, format, arguments);
    va_end(arguments);
    error_fill(&wider, error->code, "%s: %s", context, error->message);
    memcpy(error->message, wider.message, sizeof error->message);
}

void error_fill_outcome(struct error *error, bool not_applied)
{
    error_fill_context(error, not_applied ? NOT_APPLIED : IN_DOUBT);
    error->code = ERROR_UNAVAILABLE;
    error->not_applied = not_applied;
}

bool error_is_in_doubt(const struct error *error)
{
    return error->code == ERROR_UNAVAILABLE && text_starts_with(text_of(error->message), IN_DOUBT);
}

void error_withdraw_not_applied(struct error *error)
{
    if (text_starts_with(text_of(error->message), NOT_APPLIED ": "))
        error_fill(error, error->code, "%s", error->message + strlen(NOT_APPLIED ": "));
    error->not_applied = false;
}

const char *error_code_name(enum error_code code)
{
    static const char *const names[] = {"none",     "syntax",    "invalid", "limit",      "constraint",
                                        "conflict", "not_found", "denied",  "unavailable"};

    return (size_t)code < COUNT_OF(names) ? names[code] : "unavailable";
}
