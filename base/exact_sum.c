#include "base/exact_sum.h"

#include "base/macros.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define LIMB_BITS 64
#define UNIT_LIMB 17                                /* its lowest bit is worth 1 */
#define FRACTION_BITS 52                            /* of a double */
#define SMALLEST_BIT (UNIT_LIMB * LIMB_BITS - 1074) /* the place of the smallest double */

static bool is_on_heap(const struct exact_sum *sum)
{
    return sum->limb_count > EXACT_SUM_INLINE_LIMBS;
}

const uint64_t *exact_sum_limbs(const struct exact_sum *sum)
{
    return is_on_heap(sum) ? sum->heap_limbs : sum->inline_limbs;
}

static uint64_t sign_limb(uint64_t top)
{
    return top >> (LIMB_BITS - 1) ? UINT64_MAX : 0;
}

/* Adds the signed number `high`:`low`, or takes it away, at the first of `count` limbs. */
static void add_at(uint64_t *limbs, unsigned count, uint64_t low, uint64_t high, bool subtract)
{
    uint64_t flip = subtract ? UINT64_MAX : 0;
    uint64_t fill = sign_limb(high) ^ flip;
    bool carry = subtract;

    low ^= flip;
    high ^= flip;
    /* Adding zeros with no carry, or ones with a carry, changes nothing more. */
    for (unsigned i = 0; i < count && (i < 2 || fill + carry != 0); i++) {
        uint64_t partial = limbs[i] + low;
        limbs[i] = partial + carry;
        carry = partial < low || limbs[i] < partial;
        low = high;
        high = fill;
    }
}

/* Writes limbs `first` up to `end` of the real terms' sum. */
static void copy_limbs(const struct exact_sum *sum, unsigned first, unsigned end, uint64_t *out)
{
    const uint64_t *limbs = exact_sum_limbs(sum);

    for (unsigned limb = first; limb < end; limb++) {
        if (sum->limb_count == 0 || limb < sum->first_limb)
            *out++ = 0;
        else if (limb - sum->first_limb < sum->limb_count)
            *out++ = limbs[limb - sum->first_limb];
        else
            *out++ = sign_limb(limbs[sum->limb_count - 1]);
    }
}

/* Widens the span from *first up to *end so that it takes in the window. */
static void span_window(const struct exact_sum *sum, unsigned *first, unsigned *end)
{
    if (sum->limb_count > 0) {
        *first = MIN(*first, sum->first_limb);
        *end = MAX(*end, (unsigned)sum->first_limb + sum->limb_count);
    }
}

static bool widen_window(struct exact_sum *sum, unsigned first, unsigned end)
{
    span_window(sum, &first, &end);
    if (end - first == sum->limb_count)
        return true;
    struct exact_sum wider = *sum;
    wider.first_limb = (uint8_t)first;
    wider.limb_count = (uint8_t)(end - first);
    if (is_on_heap(&wider) && (wider.heap_limbs = malloc(exact_sum_heap_bytes(&wider))) == NULL)
        return false;
    copy_limbs(sum, first, end, is_on_heap(&wider) ? wider.heap_limbs : wider.inline_limbs);
    exact_sum_free(sum);
    *sum = wider;
    return true;
}

void exact_sum_add_integer(struct exact_sum *sum, int64_t term, int sign)
{
    add_at(sum->integer, 2, (uint64_t)term, sign_limb((uint64_t)term), sign < 0);
}

bool exact_sum_add_real(struct exact_sum *sum, double term, int sign)
{
    assert(!isnan(term));
    if (isinf(term))
        sum->infinities[term < 0] += (uint32_t)sign;
    if (isinf(term) || term == 0)
        return true;

    uint64_t bits = 0;
    memcpy(&bits, &term, sizeof bits);
    unsigned exponent = (bits >> FRACTION_BITS) & 0x7FF;
    uint64_t digits = (bits & ((UINT64_C(1) << FRACTION_BITS) - 1)) | (uint64_t)(exponent != 0) << FRACTION_BITS;
    unsigned place = SMALLEST_BIT + (exponent != 0 ? exponent - 1 : 0);
    unsigned limb = place / LIMB_BITS;
    unsigned shift = place % LIMB_BITS;
    uint64_t high = shift != 0 ? digits >> (LIMB_BITS - shift) : 0;

    /* The window ends a limb above every term. That limb only takes carries, one for a term, so it cannot overflow. */
    if (!widen_window(sum, limb, limb + (high != 0 ? 3 : 2)))
        return false;
    unsigned offset = limb - sum->first_limb;
    add_at((is_on_heap(sum) ? sum->heap_limbs : sum->inline_limbs) + offset, sum->limb_count - offset, digits << shift,
           high, (term < 0) != (sign < 0));
    return true;
}

bool exact_sum_add_limbs(struct exact_sum *sum, unsigned first, unsigned count, const uint64_t *limbs)
{
    if (count == 0 || !widen_window(sum, first, first + count))
        return count == 0;
    uint64_t *own = is_on_heap(sum) ? sum->heap_limbs : sum->inline_limbs;
    for (unsigned i = 0, at = first - sum->first_limb; i < count; i++, at++)
        add_at(own + at, sum->limb_count - at, limbs[i], i + 1 == count ? sign_limb(limbs[i]) : 0, false);
    return true;
}

bool exact_sum_merge(struct exact_sum *sum, const struct exact_sum *other)
{
    if (!exact_sum_add_limbs(sum, other->first_limb, other->limb_count, exact_sum_limbs(other)))
        return false;
    add_at(sum->integer, 2, other->integer[0], other->integer[1], false);
    sum->infinities[0] += other->infinities[0];
    sum->infinities[1] += other->infinities[1];
    return true;
}

bool exact_sum_integer(const struct exact_sum *sum, int64_t *total)
{
    *total = (int64_t)sum->integer[0];
    return sum->integer[1] == sign_limb(sum->integer[0]);
}

/* The double nearest to an unsigned number whose first limb is limb `first`. */
static double round_limbs(const uint64_t *limbs, unsigned count, unsigned first)
{
    while (count > 0 && limbs[count - 1] == 0)
        count--;
    if (count == 0)
        return 0;
    unsigned top = count - 1;
    int shift = __builtin_clzll(limbs[top]);
    uint64_t next = top > 0 ? limbs[top - 1] : 0;
    uint64_t leading = limbs[top] << shift | (shift != 0 ? next >> (LIMB_BITS - shift) : 0);
    uint64_t rest = next << shift;

    for (unsigned i = 0; i + 1 < top; i++)
        rest |= limbs[i];
    /* The last of the 64 leading bits stands for all below it, which tells a tie from a near one. The conversion is the
     * only rounding, since a sum too small for a normal double has no bit that a subnormal one lacks. */
    return ldexp((double)(leading | (rest != 0)), ((int)(first + top) - UNIT_LIMB) * LIMB_BITS - shift);
}

double exact_sum_real(const struct exact_sum *sum)
{
    uint64_t limbs[EXACT_SUM_ALL_LIMBS];
    unsigned first = UNIT_LIMB;
    unsigned end = UNIT_LIMB + 2;

    if (sum->infinities[0] != 0)
        return sum->infinities[1] != 0 ? NAN : INFINITY;
    if (sum->infinities[1] != 0)
        return -INFINITY;
    span_window(sum, &first, &end);
    copy_limbs(sum, first, end, limbs);
    add_at(limbs + (UNIT_LIMB - first), end - UNIT_LIMB, sum->integer[0], sum->integer[1], false);

    unsigned count = end - first;
    if (sign_limb(limbs[count - 1]) == 0)
        return round_limbs(limbs, count, first);
    for (unsigned i = 0; i < count; i++)
        limbs[i] = ~limbs[i];
    add_at(limbs, count, 1, 0, false);
    return -round_limbs(limbs, count, first);
}

size_t exact_sum_heap_bytes(const struct exact_sum *sum)
{
    return is_on_heap(sum) ? sum->limb_count * sizeof(uint64_t) : 0;
}

void exact_sum_free(struct exact_sum *sum)
{
    if (is_on_heap(sum))
        free(sum->heap_limbs);
    *sum = (struct exact_sum){0};
}
