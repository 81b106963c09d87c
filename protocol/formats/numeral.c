#include "protocol/formats/numeral.h"

#include "base/macros.h"
#include "base/number.h"

#include <math.h>

#define MAX_NUMERAL_BYTES 512 /* holds the largest double, written out in full with grouping marks */
#define MAX_EXACT_DIGITS 15   /* a double holds every integer this long, and as many powers of ten */
#define FULL_WIDTH_LEAD "\xEF\xBC"
#define MIN_PHONE_DIGITS 8

/* Copies `rest` to `plain` in the form that base/number.h reads. */
struct rewrite {
    struct text rest;
    char plain[MAX_NUMERAL_BYTES + 1];
    size_t size;
    size_t digits;
    uint64_t mantissa; /* of the digits, while they are few */
};

static bool take_prefix(struct text *text, const char *prefix)
{
    if (text->size == 0 || text->bytes[0] != prefix[0])
        return false;
    size_t size = strlen(prefix);
    if (text->size < size || memcmp(text->bytes, prefix, size) != 0)
        return false;
    text->bytes += size, text->size -= size;
    return true;
}

static bool take_space(struct text *text)
{
    return take_prefix(text, " ") || take_prefix(text, "\u00A0") || take_prefix(text, "\u202F") ||
           take_prefix(text, "\u2009");
}

static bool take_currency(struct text *text)
{
    static const char *const signs[] = {"$",   "€",   "£",   "¥",   "₹",   "₩",  "₽", "₺",  "₪",
                                        "₫",   "₴",   "₦",   "₱",   "฿",   "R$", "C$",  "A$", "US$",
                                        "CA$", "AU$", "NZ$", "HK$", "CHF", "kr", "zł",  "Kč"};

    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        if (take_prefix(text, signs[i]))
            return true;
    }
    return false;
}

static char take_sign(struct text *text)
{
    if (take_prefix(text, "-") || take_prefix(text, "\u2212") || take_prefix(text, "\u2013"))
        return '-';
    return take_prefix(text, "+") ? '+' : '\0';
}

static bool at_digit(struct text text)
{
    return text.size > 0 && text_is_digit(text.bytes[0]);
}

static size_t copy_digits(struct rewrite *rewrite)
{
    struct text rest = rewrite->rest;
    uint64_t mantissa = rewrite->mantissa;
    size_t count = 0;

    for (; count < rest.size && text_is_digit(rest.bytes[count]); count++) {
        rewrite->plain[rewrite->size + count] = rest.bytes[count];
        mantissa = mantissa * 10 + (uint64_t)(rest.bytes[count] - '0');
    }
    rewrite->rest = (struct text){rest.bytes + count, rest.size - count};
    rewrite->mantissa = mantissa;
    rewrite->size += count;
    rewrite->digits += count;
    return count;
}

/* Copies the digits before the decimal mark. */
static bool copy_groups(struct rewrite *rewrite, char decimal, struct numeral *numeral)
{
    const char *first = rewrite->rest.bytes;
    size_t leading = copy_digits(rewrite);
    size_t groups = 1;
    size_t pairs = 0;
    size_t size = 3;
    char mark = 0;

    numeral->code = leading > 1 && first[0] == '0';
    for (; rewrite->rest.size > 0 && rewrite->rest.bytes[0] != decimal; groups++) {
        struct text after = rewrite->rest;
        bool marked = take_prefix(&after, decimal == '.' ? "," : ".");
        if (!(marked || take_prefix(&after, "'") || take_prefix(&after, "\u2019") || take_space(&after)) ||
            !at_digit(after))
            break;
        if (leading == 0 || leading > 3 || first[0] == '0' || (mark != 0 && mark != rewrite->rest.bytes[0]))
            return false;
        mark = rewrite->rest.bytes[0];
        numeral->marked = marked;
        rewrite->rest = after;
        size = copy_digits(rewrite);
        /* In India, all groups but the last have two digits: 12,34,567. */
        if (size != 3 && (size != 2 || mark != ',' || leading > 2 || pairs + 1 != groups))
            return false;
        pairs += size == 2;
    }
    if (size != 3 || (pairs > 0 && pairs + 2 != groups))
        return false;
    numeral->code |= mark == '.' && groups == 4 && rewrite->rest.size == 0; /* as an IPv4 address is */
    return true;
}

static bool copy_exponent(struct rewrite *rewrite)
{
    if (!take_prefix(&rewrite->rest, "e") && !take_prefix(&rewrite->rest, "E"))
        return false;
    rewrite->plain[rewrite->size++] = 'e';
    if (take_sign(&rewrite->rest) == '-')
        rewrite->plain[rewrite->size++] = '-';
    copy_digits(rewrite);
    return true;
}

/* For at most MAX_EXACT_DIGITS. A quotient of two exact doubles is rounded once, so it is what strtod would give. */
static double scale_down(uint64_t mantissa, size_t decimals)
{
    static const double tens[] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};

    return (double)mantissa / tens[decimals];
}

static bool evaluate(const struct rewrite *rewrite, size_t decimals, bool has_exponent, struct numeral *numeral)
{
    struct text plain = {rewrite->plain, rewrite->size};

    if (rewrite->digits <= MAX_EXACT_DIGITS && !has_exponent) {
        numeral->real = scale_down(rewrite->mantissa, decimals) * (plain.bytes[0] == '-' ? -1 : 1);
    } else if (!numeral->fractional && number_parse_integer(plain, &numeral->integer)) {
        numeral->real = (double)numeral->integer;
        numeral->whole = true;
        return true;
    } else if (!number_parse_real(plain, &numeral->real)) {
        return false;
    }
    numeral->whole = fabs(numeral->real) < 0x1p53 && number_is_whole(numeral->real, &numeral->integer);
    return true;
}

/* Takes a sign and a currency sign, in either order. Returns the sign, or 0. */
static char take_lead(struct text *text, bool *has_currency)
{
    if (at_digit(*text))
        return 0;
    char sign = take_sign(text);
    *has_currency = take_currency(text);
    if (!*has_currency)
        return sign;
    take_space(text);
    if (sign == 0)
        sign = take_sign(text);
    return sign;
}

static bool ends_well(struct text rest, bool had_currency)
{
    if (rest.size == 0)
        return true;
    take_space(&rest);
    return !had_currency && take_currency(&rest) && rest.size == 0;
}

/* Accountants write -5 as (5) or 5-. Takes either off. */
static bool take_debit(struct text *text)
{
    if (text->size < 2)
        return false;
    bool bracketed = text->bytes[0] == '(' && text->bytes[text->size - 1] == ')';
    if (!bracketed && text->bytes[text->size - 1] != '-')
        return false;
    *text = text_trim((struct text){text->bytes + bracketed, text->size - 1 - bracketed});
    return true;
}

static bool read_adorned(struct text text, char decimal, struct numeral *numeral)
{
    struct rewrite rewrite; /* `plain` is left as it is, since clearing it would cost more than the rest */
    bool has_currency = false;
    size_t decimals = 0;

    if (text.size >= MAX_NUMERAL_BYTES)
        return false;
    *numeral = (struct numeral){0};
    bool debit = take_debit(&text);
    char sign = take_lead(&text, &has_currency);
    if (!debit && has_currency && sign == 0)
        debit = take_debit(&text); /* $ (5.00) */
    if (debit && sign != 0)
        return false;
    rewrite.rest = text;
    rewrite.plain[0] = debit || sign == '-' ? '-' : '+';
    rewrite.size = 1;
    rewrite.digits = rewrite.mantissa = 0;
    if (!copy_groups(&rewrite, decimal, numeral))
        return false;
    if (take_prefix(&rewrite.rest, decimal == '.' ? "." : ",")) {
        numeral->marked = numeral->fractional = true;
        rewrite.plain[rewrite.size++] = '.';
        decimals = copy_digits(&rewrite);
    }
    if (rewrite.digits == 0)
        return false;
    bool has_exponent = copy_exponent(&rewrite);
    numeral->fractional |= has_exponent;
    numeral->code |=
        sign == '+' && !has_currency && !numeral->fractional && !numeral->marked && rewrite.digits >= MIN_PHONE_DIGITS;
    return ends_well(rewrite.rest, has_currency) && evaluate(&rewrite, decimals, has_exponent, numeral);
}

/* Most numbers are a few digits and perhaps a decimal mark, and need no copy. */
static bool read_bare(struct text text, char decimal, struct numeral *numeral)
{
    uint64_t mantissa = 0;
    size_t mark_at = text.size;

    if (!at_digit(text) || text.size > MAX_EXACT_DIGITS)
        return false;
    for (size_t at = 0; at < text.size; at++) {
        if (text_is_digit(text.bytes[at]))
            mantissa = mantissa * 10 + (uint64_t)(text.bytes[at] - '0');
        else if (text.bytes[at] == decimal && mark_at == text.size)
            mark_at = at;
        else
            return false;
    }
    numeral->marked = numeral->fractional = mark_at < text.size;
    numeral->code = text.bytes[0] == '0' && mark_at > 1;
    numeral->real = numeral->marked ? scale_down(mantissa, text.size - mark_at - 1) : (double)mantissa;
    numeral->integer = (int64_t)numeral->real;
    numeral->whole = (double)numeral->integer == numeral->real;
    return true;
}

/* Japanese and Chinese keyboards type U+FF01 to U+FF3F for the ASCII from "!" to "_". */
static bool read_full_width(struct text text, char decimal, struct numeral *numeral)
{
    char narrow[MAX_NUMERAL_BYTES];
    size_t size = 0;

    for (; text.size > 0 && size < sizeof narrow; text.bytes++, text.size--) {
        bool wide = text.size >= 3 && take_prefix(&text, FULL_WIDTH_LEAD);
        narrow[size++] = (char)(wide ? (text.bytes[0] & 0x3F) + ' ' : text.bytes[0]);
    }
    return read_adorned((struct text){narrow, size}, decimal, numeral);
}

/* Of what starts with a letter, only an amount such as "R$5" or "kr 5" is a number. "kr5" may be a code. */
static bool is_word(struct text text)
{
    if (text_lower(text.bytes[0]) < 'a' || text_lower(text.bytes[0]) > 'z')
        return false;
    if (text.size < 3 || !text_is_digit(text.bytes[text.size - 1]) || !take_currency(&text))
        return true;
    return text.bytes[-1] != '$' && !take_space(&text);
}

bool numeral_read(struct text text, char decimal, struct numeral *numeral)
{
    if (text.size == 0 || is_word(text))
        return false;
    if (text.size >= strlen("YYYY-MM-DD") && text.bytes[4] == '-' && text.bytes[7] == '-')
        return false;
    if (text.bytes[0] == FULL_WIDTH_LEAD[0] || (text.size > 1 && text.bytes[1] == FULL_WIDTH_LEAD[0]))
        return read_full_width(text, decimal, numeral);
    return read_bare(text, decimal, numeral) || read_adorned(text, decimal, numeral);
}
