/* Between the errors of base/, which the library uses inside, and those of the wire and of weir.h. */
#pragma once

#include "base/error.h"
#include "client/weir.h"
#include "protocol/weir.pb-c.h"

#define ERROR_DISCONNECTED ((enum error_code)WEIR_ERROR_DISCONNECTED)
#define ERROR_INTERRUPTED ((enum error_code)WEIR_ERROR_INTERRUPTED)

/* `out` may be NULL. */
void report_copy(struct weir_error *out, const struct error *error);

/* Gives the caller of a public function its error, and returns false. */
static inline bool report_failure(struct weir_error *out, const struct error *error)
{
    report_copy(out, error);
    return false;
}

/* The same for a function that returns an object. */
static inline void *report_null(struct weir_error *out, const struct error *error)
{
    report_copy(out, error);
    return NULL;
}

void report_from_wire(struct error *error, const Weir__Wire__Error *wire);

/* Fails when an options struct sets a member that a later version took from its `reserved`. */
bool report_check_reserved(const uint64_t *reserved, size_t count, struct error *error);
#define CHECK_RESERVED(options, error) report_check_reserved((options)->reserved, COUNT_OF((options)->reserved), error)

/* Fails for a missing or empty name. `what` is such as "a table". */
bool report_check_name(const char *name, const char *what, struct error *error);
