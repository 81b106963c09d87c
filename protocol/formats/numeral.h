/* Numbers as people write them: "-$1,234.50", "1.234,5 €", "(12.50)", "6.02e23". */
#pragma once

#include "base/text.h"

#include <stdint.h>

struct numeral {
    double real;
    int64_t integer; /* when `whole` */
    bool whole;      /* it is exactly a 64-bit integer, however it is written */
    bool fractional; /* it is written with decimals or an exponent */
    bool marked;     /* it holds a point or a comma, so the decimal mark matters */
    bool code;       /* a number would lose its meaning: 00417, +4915112345678, 10.100.200.201 */
};

/* `text` is trimmed. `decimal` is '.' or ','. The other of the two, a space or an apostrophe may group digits in
 * threes. */
bool numeral_read(struct text text, char decimal, struct numeral *numeral);
