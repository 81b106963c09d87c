/* Weir's own allocations, which the linker's --wrap sends here. */
#include "tests/unit/faults/support.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

static bool runs_out(void)
{
    if (!fault_strikes(FAULT_ALLOCATION))
        return false;
    errno = ENOMEM;
    return true;
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses): the linker's names
#define WRAP(type, name, parameters, arguments)             \
    type __real_##name parameters;                          \
    type __wrap_##name parameters;                          \
    type __wrap_##name parameters                           \
    {                                                       \
        return runs_out() ? NULL : __real_##name arguments; \
    }

WRAP(void *, malloc, (size_t size), (size))
WRAP(void *, calloc, (size_t count, size_t size), (count, size))
WRAP(void *, realloc, (void *memory, size_t size), (memory, size))
WRAP(void *, reallocarray, (void *memory, size_t count, size_t size), (memory, count, size))
WRAP(char *, strdup, (const char *text), (text))

int __wrap_asprintf(char **text, const char *format, ...) PRINTF_LIKE(2);
int __wrap_asprintf(char **text, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    int size = runs_out() ? -1 : vasprintf(text, format, arguments);
    va_end(arguments);
    return size;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses)
