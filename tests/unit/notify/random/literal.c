#include "base/instant.h"
#include "tests/unit/notify/random/schema.h"
#include "tests/unit/unit.h"

#include <stdarg.h>
#include <stdio.h>

// clang-format off
#define INTEGER(n, summing) {#n, {.kind = VALUE_INTEGER, .integer = (n)}, HAS_INTEGER, summing}
#define REAL(n, spellings, summing) {#n, {.kind = VALUE_REAL, .real = (n)}, spellings, summing}
#define TEXT(text, spellings) {"'" text "'", {VALUE_TEXT, sizeof(text) - 1, {.bytes = (text)}}, spellings, SUMS_EXACTLY}
#define BLOB(sql, text) {sql, {VALUE_BLOB, sizeof(text) - 1, {.bytes = (text)}}, 0, SUMS_EXACTLY}
#define NOTHING {"NULL", {.kind = VALUE_NULL}, 0, SUMS_EXACTLY}

/* Few values, and some of them many times, so that joins match and groups have company. */
static const struct literal literals[] = {
    NOTHING, NOTHING, NOTHING,
    INTEGER(1, SUMS_EXACTLY), INTEGER(1, SUMS_EXACTLY), INTEGER(1, SUMS_EXACTLY), INTEGER(1, SUMS_EXACTLY),
    INTEGER(2, SUMS_EXACTLY), INTEGER(2, SUMS_EXACTLY), INTEGER(2, SUMS_EXACTLY), INTEGER(0, SUMS_EXACTLY),
    INTEGER(0, SUMS_EXACTLY), INTEGER(3, SUMS_EXACTLY), INTEGER(3, SUMS_EXACTLY), INTEGER(-1, SUMS_EXACTLY),
    INTEGER(10, SUMS_EXACTLY),
    REAL(1.0, HAS_WHOLE_REAL, SUMS_EXACTLY), REAL(1.0, HAS_WHOLE_REAL, SUMS_EXACTLY),
    REAL(2.0, HAS_WHOLE_REAL, SUMS_EXACTLY), REAL(0.0, HAS_WHOLE_REAL, SUMS_EXACTLY), REAL(1.5, 0, SUMS_EXACTLY),
    REAL(-0.25, 0, SUMS_EXACTLY),
    TEXT("1", 0), TEXT("1", 0), TEXT("2", 0), TEXT("1.0", 0), TEXT("01", 0), TEXT("1.5", 0), TEXT("", 0),
    TEXT("a", HAS_LOWER), TEXT("a", HAS_LOWER), TEXT("a", HAS_LOWER), TEXT("b", HAS_LOWER), TEXT("2x", HAS_LOWER),
    TEXT("A", HAS_UPPER), TEXT("A", HAS_UPPER), TEXT("B", HAS_UPPER),
    TEXT("a ", HAS_LOWER | HAS_PADDED), TEXT("a ", HAS_LOWER | HAS_PADDED), TEXT("1 ", HAS_PADDED),
    TEXT(" ", HAS_PADDED),
    BLOB("x'61'", "a"), BLOB("x'31'", "1"), BLOB("x''", ""),
    REAL(0.1, 0, SUMS_ROUNDED), INTEGER(9007199254740992, SUMS_ROUNDED), INTEGER(9007199254740993, SUMS_ROUNDED),
    REAL(9007199254740992.0, HAS_WHOLE_REAL, SUMS_ROUNDED),
    INTEGER(9223372036854775807, SUMS_OVERFLOWING), REAL(9223372036854775808.0, 0, SUMS_OVERFLOWING),
    REAL(1e100, 0, SUMS_OVERFLOWING),
};
// clang-format on

const char *spell(struct dice *dice, const char *format, ...)
{
    va_list arguments;
    char *text = NULL;

    va_start(arguments, format);
    REQUIRE(vasprintf(&text, format, arguments) >= 0);
    va_end(arguments);
    const char *kept = arena_copy(dice->arena, text_of(text));
    free(text);
    REQUIRE(kept != NULL);
    return kept;
}

const char *spell_list(struct dice *dice, const char *list, const char *separator, const char *item)
{
    return *list == '\0' ? item : spell(dice, "%s%s%s", list, separator, item);
}

const struct literal *draw_literal(struct dice *dice, enum summing worst)
{
    for (;;) {
        const struct literal *literal = &PICK(dice, literals);
        if (literal->summing <= worst)
            return literal;
    }
}

static bool has_type(struct value value, enum affinity affinity)
{
    if (value.kind == VALUE_NULL || affinity == AFFINITY_BLOB)
        return true;
    return value.kind == (affinity == AFFINITY_TEXT   ? VALUE_TEXT
                          : affinity == AFFINITY_REAL ? VALUE_REAL
                                                      : VALUE_INTEGER);
}

const struct literal *draw_value(struct dice *dice, const struct term *column, bool typed)
{
    /* An affinity gives all numbers one spelling. */
    unsigned allowed = column->spellings | (column->affinity == AFFINITY_BLOB ? 0 : HAS_NUMBERS);

    typed = typed || one_in(dice, 2);
    for (;;) {
        const struct literal *literal = draw_literal(dice, column->summing);
        if ((literal->spellings & ~allowed) == 0 && (!typed || has_type(literal->value, column->affinity)))
            return literal;
    }
}

struct literal draw_time(struct dice *dice, enum time_form form, int64_t now_s)
{
    int64_t seconds = now_s + 5 - (int64_t)roll(dice, 8) * (one_in(dice, 2) ? 5 : 1);
    char text[INSTANT_TEXT_BYTES];

    if (form == TIME_SECONDS)
        return (struct literal){.sql = spell(dice, "%lld", (long long)seconds), .value = value_integer(seconds)};
    instant_format((struct instant){seconds, one_in(dice, 8) ? 500 * NS_PER_MS : 0}, text);
    return (struct literal){.sql = spell(dice, "'%s'", text), .value = value_text(text_of(spell(dice, "%s", text)))};
}
