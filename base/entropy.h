/* Bytes that nobody can guess. Any thread. */
#pragma once

#include "base/error.h"

#include <sys/random.h>

/* At most 256, since the system gives that many whole whatever signal comes. */
static inline bool entropy_fill(void *bytes, size_t size, struct error *error)
{
    return getrandom(bytes, size, 0) == (ssize_t)size ||
           error_set(error, ERROR_UNAVAILABLE, "the system gives no random numbers");
}
