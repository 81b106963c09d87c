/* A sim speaks weir_error to its callers and to the client library, and uses the errors of base/ inside. */
#pragma once

#include "base/error.h"
#include "client/weir.h"

#include <stdio.h>

/* Both return false. */

static inline bool failure_take(struct error *error, const struct weir_error *cause)
{
    error_fill(error, (enum error_code)cause->code, "%s", cause->message);
    return error_hint(error, "%s", cause->hint);
}

/* `out` may be NULL. */
static inline bool failure_give(struct weir_error *out, const struct error *cause)
{
    if (out != NULL) {
        *out = (struct weir_error){.code = (enum weir_code)cause->code};
        snprintf(out->message, sizeof out->message, "%s", cause->message);
        snprintf(out->hint, sizeof out->hint, "%s", cause->hint);
    }
    return false;
}
