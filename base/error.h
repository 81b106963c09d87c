/* An error says what went wrong, where, and what to try. It owns no memory, so it is copied by assignment. */
#pragma once

#include "base/macros.h"

#include <stdbool.h>
#include <stdint.h>

/* The numbers are those of Error.Code in weir.proto. */
enum error_code {
    ERROR_NONE = 0,
    ERROR_SYNTAX = 1,
    ERROR_INVALID = 2,
    ERROR_LIMIT = 3,
    ERROR_CONSTRAINT = 4,
    ERROR_CONFLICT = 5,
    ERROR_NOT_FOUND = 6,
    ERROR_DENIED = 7,
    ERROR_UNAVAILABLE = 8,
};

struct error {
    enum error_code code;
    uint32_t position; /* the byte of the request's SQL that is at fault, from 1; 0 when there is none */
    bool too_large;    /* an ERROR_LIMIT on the size of what was sent */
    bool not_applied;  /* an ERROR_UNAVAILABLE of a cluster that certainly changed nothing, so it may be sent again */
    uint16_t retry_after_s; /* for an ERROR_LIMIT on how often it was tried; else 0 */
    char message[400];
    char hint[200];
};

/* Each function that fills an error returns false, so that a caller can `return error_set(...)`. */

/* Replaces all of *error. Text that does not fit is cut between characters. */
void error_fill(struct error *error, enum error_code code, const char *format, ...) PRINTF_LIKE(3);
void error_fill_hint(struct error *error, const char *format, ...) PRINTF_LIKE(2);
void error_fill_context(struct error *error, const char *format, ...) PRINTF_LIKE(2);

/* The value of the macros below. They are macros so that static analysis sees the `false`. */
static inline bool error_failed(void)
{
    return false;
}

#define error_set(...) (error_fill(__VA_ARGS__), error_failed())
#define error_hint(...) (error_fill_hint(__VA_ARGS__), error_failed())
/* Puts "CONTEXT: " before the message. */
#define error_context(...) (error_fill_context(__VA_ARGS__), error_failed())
#define error_no_memory(error) error_set(error, ERROR_UNAVAILABLE, "out of memory")
#define error_too_large(error, ...) \
    (error_fill(error, ERROR_LIMIT, __VA_ARGS__), (error)->too_large = true, error_failed())

/* Makes *error the reason for an ERROR_UNAVAILABLE that says what became of a write. */
void error_fill_outcome(struct error *error, bool not_applied);
bool error_is_in_doubt(const struct error *error);
/* For the error of a part, when earlier parts were stored. Takes away the flag, its words, and their hint. */
void error_withdraw_not_applied(struct error *error);

/* The public name: "syntax", "not_found" and so on. */
const char *error_code_name(enum error_code code);
