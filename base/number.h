/* Numbers as plain text. LC_NUMERIC must be the "C" locale. */
#pragma once

#include "base/text.h"

#include <stdint.h>

#define NUMBER_TEXT_BYTES 32

/* All of `text` must be an optional sign and digits, within 64 bits. */
bool number_parse_integer(struct text text, int64_t *integer);
/* All of `text` must be a finite decimal number, with an optional fraction and exponent. */
bool number_parse_real(struct text text, double *real);

/* Both write a NUL-terminated string and return its length. */
size_t number_format_integer(int64_t integer, char out[NUMBER_TEXT_BYTES]);
/* The fewest digits that read back as the same double, always with a point or exponent. Infinity is 9e999. */
size_t number_format_real(double real, char out[NUMBER_TEXT_BYTES]);

/* Whether `real` equals some 64-bit integer. */
bool number_is_whole(double real, int64_t *integer);
