/* The reference adds decimal digits: the C library prints every double exactly, and reads any decimal to the nearest.
 */
#include "base/exact_sum.h"
#include "base/random.h"
#include "tests/unit/unit.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#define WHOLE_DIGITS 320
#define FRACTION_DIGITS 1074
#define DIGITS (WHOLE_DIGITS + FRACTION_DIGITS)
#define ROUNDS 600
#define MAX_TERMS 24

/* Each place holds the sum of the terms' digits there, with no carry. */
struct decimal {
    int places[DIGITS];
};

struct term {
    bool is_integer;
    int64_t integer;
    double real;
};

static bool malloc_fails;

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's --wrap gives these names
void *__real_malloc(size_t size);
void *__wrap_malloc(size_t size);

void *__wrap_malloc(size_t size)
{
    return malloc_fails ? NULL : __real_malloc(size);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static void decimal_add(struct decimal *decimal, struct term term, int sign)
{
    char text[DIGITS + 3];
    int size = term.is_integer ? snprintf(text, sizeof text, "%" PRId64, term.integer)
                               : snprintf(text, sizeof text, "%.*f", FRACTION_DIGITS, term.real);
    int place = term.is_integer ? WHOLE_DIGITS : DIGITS;

    for (int i = size - 1; i >= 0; i--) {
        if (text[i] >= '0' && text[i] <= '9')
            decimal->places[--place] += (text[0] == '-' ? -sign : sign) * (text[i] - '0');
    }
}

/* False if `sign` times the number is negative. */
static bool decimal_write(const struct decimal *decimal, int sign, char *digits)
{
    int carry = 0;

    for (int place = DIGITS - 1; place >= 0; place--) {
        int total = sign * decimal->places[place] + carry;
        int digit = (total % 10 + 10) % 10;
        digits[place] = (char)('0' + digit);
        carry = (total - digit) / 10;
    }
    return carry == 0;
}

static double decimal_nearest(const struct decimal *decimal)
{
    char text[DIGITS + 16];
    int sign = decimal_write(decimal, 1, text) ? 1 : -1;

    REQUIRE(decimal_write(decimal, sign, text));
    snprintf(text + DIGITS, sizeof text - DIGITS, "e-%d", FRACTION_DIGITS);
    return sign * strtod(text, NULL);
}

static bool is_same(double a, double b)
{
    return isnan(a) ? isnan(b) : a == b && !signbit(a) == !signbit(b);
}

/* Each style gives terms near one another, so that they cancel, carry and tie. */
static struct term random_term(struct random *random, unsigned style, int exponent)
{
    double sign = random_below(random, 2) ? 1 : -1;
    double digits = (double)(random_next(random) >> (11 + random_below(random, 53)));
    int spread = (int)random_below(random, 120);

    switch (style) {
    case 0:
        return (struct term){.is_integer = true, .integer = (int64_t)random_next(random) >> (spread % 4 * 20)};
    case 1:
        return (struct term){.real = sign * (double)random_below(random, 100000) / 100};
    case 2:
        return (struct term){.real = sign * ldexp(digits, -1074 + spread % 4)};
    case 3:
        return (struct term){.real = sign * (DBL_MAX - ldexp(digits, 971))};
    case 4:
        return (struct term){.real = sign * ldexp(1, exponent - spread)};
    case 5:
        return (struct term){.real = sign * ldexp(0x1p53 - 1, exponent - spread % 3 * 53)};
    default:
        return (struct term){.real = sign * ldexp(digits, exponent - spread)};
    }
}

static void add_to_both(struct exact_sum *sum, struct decimal *reference, struct term term, int sign)
{
    if (term.is_integer)
        exact_sum_add_integer(sum, term.integer, sign);
    else
        REQUIRE(exact_sum_add_real(sum, term.real, sign));
    decimal_add(reference, term, sign);
    double ours = exact_sum_real(sum);
    double theirs = decimal_nearest(reference);
    EXPECT(is_same(ours, theirs), "%a, not %a", ours, theirs);
}

static void random_terms_enter_and_leave(void)
{
    struct random random = {unit_seed()};

    for (int round = 0; round < ROUNDS; round++) {
        struct exact_sum sum = {0};
        struct decimal reference = {0};
        struct term terms[MAX_TERMS];
        unsigned styles[] = {(unsigned)random_below(&random, 7), (unsigned)random_below(&random, 7)};
        int exponent = round % 2 ? (int)random_below(&random, 2000) - 1030 : (int)random_below(&random, 140);
        size_t count = 1 + random_below(&random, MAX_TERMS);

        for (size_t i = 0; i < count; i++) {
            terms[i] = random_term(&random, styles[random_below(&random, 2)], exponent);
            add_to_both(&sum, &reference, terms[i], 1);
        }
        while (count > 0) {
            size_t leaving = random_below(&random, count);
            add_to_both(&sum, &reference, terms[leaving], -1);
            terms[leaving] = terms[--count];
        }
        exact_sum_free(&sum);
    }
}

static void edges_round_once(void)
{
    static const struct {
        const char *name;
        double terms[3];
        int64_t integer;
        double total;
    } cases[] = {
        {"negative zero", {-0.0, -0.0, -0.0}, 0, 0.0},
        {"cancellation", {1e300, 1e-300, -1e300}, 0, 1e-300},
        {"a tie goes down to even", {1, 0x1p-53}, 0, 1},
        {"a tie goes up to even", {1 + 0x1p-52, 0x1p-53}, 0, 1 + 0x1p-51},
        {"just over a tie", {1, 0x1p-53, 0x1p-1074}, 0, 1 + 0x1p-52},
        {"just under a tie", {-1 - 0x1p-52, -0x1p-53, 0x1p-1074}, 0, -1 - 0x1p-52},
        {"an integer is not rounded first", {0.25}, (INT64_C(1) << 53) + 1, 0x1p53 + 2},
        {"an integer cancels a real", {0x1p63}, -INT64_MAX, 1},
        {"the largest subnormal", {DBL_MIN, -0x1p-1074}, 0, 0x0.fffffffffffffp-1022},
        {"overflow on the way", {DBL_MAX, DBL_MAX, -DBL_MAX}, 0, DBL_MAX},
        {"a tie that overflows", {-DBL_MAX, -0x1p970}, 0, -INFINITY},
        {"just short of overflow", {DBL_MAX, 0x1p970}, -1, DBL_MAX},
        {"infinity", {INFINITY, -DBL_MAX, INFINITY}, 0, INFINITY},
        {"negative infinity", {1, -INFINITY}, 0, -INFINITY},
        {"both infinities", {INFINITY, -INFINITY}, 0, NAN},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct exact_sum sum = {0};

        exact_sum_add_integer(&sum, cases[i].integer, 1);
        for (size_t term = 0; term < 3; term++)
            REQUIRE(exact_sum_add_real(&sum, cases[i].terms[term], 1));
        EXPECT(is_same(exact_sum_real(&sum), cases[i].total), "%s: %a", cases[i].name, exact_sum_real(&sum));
        for (size_t term = 0; term < 3; term++)
            REQUIRE(exact_sum_add_real(&sum, cases[i].terms[term], -1));
        EXPECT(is_same(exact_sum_real(&sum), (double)cases[i].integer), "%s left a trace", cases[i].name);
        exact_sum_free(&sum);
    }
}

static void integers_come_back_from_overflow(void)
{
    struct exact_sum sum = {0};
    int64_t total = 0;

    REQUIRE(exact_sum_add_real(&sum, 0.5, 1));
    exact_sum_add_integer(&sum, INT64_MIN, -1);
    CU_ASSERT_FALSE(exact_sum_integer(&sum, &total));
    exact_sum_add_integer(&sum, -1, 1);
    CU_ASSERT(exact_sum_integer(&sum, &total) && total == INT64_MAX);
    exact_sum_add_integer(&sum, INT64_MAX, -1);
    exact_sum_add_integer(&sum, INT64_MIN, 1);
    CU_ASSERT(exact_sum_integer(&sum, &total) && total == INT64_MIN);
    exact_sum_add_integer(&sum, 1, -1);
    CU_ASSERT_FALSE(exact_sum_integer(&sum, &total));
    exact_sum_free(&sum);
}

static void only_extreme_terms_need_memory(void)
{
    struct exact_sum sum = {0};

    malloc_fails = true;
    bool took_ordinary = exact_sum_add_real(&sum, 1e-22, 1) && exact_sum_add_real(&sum, -1e19, 1);
    bool took_extreme = exact_sum_add_real(&sum, 1e300, 1);
    malloc_fails = false;
    CU_ASSERT(took_ordinary && !took_extreme);
    CU_ASSERT(exact_sum_real(&sum) == -1e19 && exact_sum_heap_bytes(&sum) == 0);
    CU_ASSERT(exact_sum_add_real(&sum, 1e300, 1) && exact_sum_heap_bytes(&sum) > 0);
    exact_sum_free(&sum);
}

UNIT_MAIN(UNIT_TEST(random_terms_enter_and_leave), UNIT_TEST(edges_round_once),
          UNIT_TEST(integers_come_back_from_overflow), UNIT_TEST(only_extreme_terms_need_memory))
