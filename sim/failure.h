/* A sim speaks weir_error to its callers and to the client library, and uses the errors of base/ inside. The way out is
 * report_failure. */
#pragma once

#include "client/report.h"

#include <stdio.h>

/* Returns false. */
static inline bool failure_take(struct error *error, const struct weir_error *cause)
{
    error_fill(error, (enum error_code)cause->code, "%s", cause->message);
    error->position = cause->position;
    error->not_applied = cause->not_applied;
    return error_hint(error, "%s", cause->hint);
}
