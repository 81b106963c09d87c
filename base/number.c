#include "base/number.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define MAX_REAL_TEXT_BYTES 1100 /* holds any double written out in full */

static size_t sign_size(struct text text, size_t at)
{
    return at < text.size && (text.bytes[at] == '-' || text.bytes[at] == '+');
}

static size_t digit_count(struct text text, size_t at)
{
    size_t end = at;

    while (end < text.size && text_is_digit(text.bytes[end]))
        end++;
    return end - at;
}

bool number_parse_integer(struct text text, int64_t *integer)
{
    size_t at = sign_size(text, 0);
    int64_t negated = 0; /* the negative range is the wider one */

    if (at == text.size)
        return false;
    for (; at < text.size; at++) {
        if (!text_is_digit(text.bytes[at]) || __builtin_mul_overflow(negated, 10, &negated) ||
            __builtin_sub_overflow(negated, text.bytes[at] - '0', &negated))
            return false;
    }
    return !__builtin_mul_overflow(negated, text.bytes[0] == '-' ? 1 : -1, integer);
}

static bool is_decimal(struct text text)
{
    size_t at = sign_size(text, 0);
    size_t digits = digit_count(text, at);

    at += digits;
    if (at < text.size && text.bytes[at] == '.') {
        size_t fraction = digit_count(text, at + 1);
        digits += fraction;
        at += 1 + fraction;
    }
    if (digits > 0 && at < text.size && text_lower(text.bytes[at]) == 'e') {
        at += 1 + sign_size(text, at + 1);
        digits = digit_count(text, at);
        at += digits;
    }
    return digits > 0 && at == text.size;
}

bool number_parse_real(struct text text, double *real)
{
    char copy[MAX_REAL_TEXT_BYTES];

    if (text.size >= sizeof copy || !is_decimal(text))
        return false;
    memcpy(copy, text.bytes, text.size);
    copy[text.size] = '\0';
    *real = strtod(copy, NULL);
    return isfinite(*real);
}

size_t number_format_integer(int64_t integer, char out[NUMBER_TEXT_BYTES])
{
    char reversed[NUMBER_TEXT_BYTES];
    uint64_t rest = integer < 0 ? -(uint64_t)integer : (uint64_t)integer;
    size_t count = 0;
    size_t size = 0;

    do {
        reversed[count++] = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest > 0);
    if (integer < 0)
        out[size++] = '-';
    while (count > 0)
        out[size++] = reversed[--count];
    out[size] = '\0';
    return size;
}

/* Prices and readings have few decimals. Up to 15 digits name one double each, so such a form is the shortest. */
static size_t format_millionths(double real, char *out)
{
    if (!(fabs(real) >= 1e-4 && fabs(real) < 1e9))
        return 0;
    int64_t millionths = (int64_t)(fabs(real) * 1e6 + 0.5);
    if ((double)millionths / 1e6 != fabs(real))
        return 0;
    char whole[NUMBER_TEXT_BYTES];
    size_t size = real < 0;
    size_t whole_size = number_format_integer(millionths / 1000000, whole);
    out[0] = '-';
    memcpy(out + size, whole, whole_size);
    size += whole_size;
    out[size++] = '.';
    int64_t rest = millionths % 1000000;
    do {
        out[size++] = (char)('0' + rest / 100000);
        rest = rest % 100000 * 10;
    } while (rest > 0);
    out[size] = '\0';
    return size;
}

size_t number_format_real(double real, char out[NUMBER_TEXT_BYTES])
{
    size_t size = format_millionths(real, out);

    if (size > 0)
        return size;
    if (isinf(real))
        return (size_t)snprintf(out, NUMBER_TEXT_BYTES, real < 0 ? "-9e999" : "9e999");
    for (int digits = fabs(real) < DBL_MIN ? 1 : DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        size = (size_t)snprintf(out, NUMBER_TEXT_BYTES, "%.*g", digits, real);
        if (strtod(out, NULL) == real)
            break;
    }
    if (strpbrk(out, ".en") == NULL)
        size += (size_t)snprintf(out + size, NUMBER_TEXT_BYTES - size, ".0");
    return size;
}

bool number_is_whole(double real, int64_t *integer)
{
    if (!(real >= -0x1p63 && real < 0x1p63))
        return false;
    *integer = (int64_t)real;
    return (double)*integer == real;
}
