/* Sums are exact, so a result depends neither on the order of its rows nor on those that have left a sliding window. */
#include "server/flow/steps/aggregate/tally.h"

#include <math.h>
#include <stdlib.h>

static bool add_samples(struct tally *tally, const struct call *call, struct sample_sums sums, int sign)
{
    tally->count += sign * sums.count;
    exact_sum_add_integer(&tally->sum, call->kind == TALLY_SQUARES ? sums.low_squares : sums.sum, sign);
    return exact_sum_add_real(&tally->sum, (double)(sums.high_squares >> 32) * 0x1p64, sign) &&
           exact_sum_add_real(&tally->sum, (double)(sums.high_squares & UINT32_MAX) * 0x1p32, sign);
}

static bool add_number(struct tally *tally, const struct call *call, struct value number, int sign)
{
    tally->count += sign;
    if (number.kind == VALUE_INTEGER && call->kind < TALLY_SPREAD) {
        exact_sum_add_integer(&tally->sum, number.integer, sign);
        return true;
    }
    double real = number.kind == VALUE_INTEGER ? (double)number.integer : number.real;
    tally->inexact_count += sign;
    if (call->kind != TALLY_SQUARES)
        return exact_sum_add_real(&tally->sum, real, sign);
    double square = real * real;
    return exact_sum_add_real(&tally->sum, square, sign) &&
           (isinf(square) || exact_sum_add_real(&tally->sum, fma(real, real, -square), sign));
}

static bool is_better(const struct call *call, const struct term *term, const struct term *held)
{
    int order = call->kind >= TALLY_FIRST ? instant_compare(term->time, held->time)
                                          : value_compare(term->value, held->value, call->collation);

    if (order == 0)
        return (term->serial > held->serial) == (call->kind == TALLY_LAST);
    return (order > 0) == (call->kind == TALLY_MAX || call->kind == TALLY_LAST);
}

static bool offer(struct tally *tally, const struct call *call, const struct term *term)
{
    struct term copy = *term;

    if (tally->held.value.kind != VALUE_NULL && !is_better(call, term, &tally->held))
        return true;
    if (value_has_bytes(term->value)) {
        char *bytes = malloc(term->value.size + 1);
        if (bytes == NULL)
            return false;
        copy.value.bytes = memcpy(bytes, term->value.bytes, term->value.size);
    }
    if (value_has_bytes(tally->held.value))
        free((char *)tally->held.value.bytes);
    tally->held = copy;
    return true;
}

bool tally_take(struct tally *tally, const struct call *call, const struct term *term, int sign)
{
    if (call_keeps_sum(call))
        return term->value.kind == VALUE_BLOB ? add_samples(tally, call, term_sample_sums(term->value), sign)
                                              : add_number(tally, call, term->value, sign);
    tally->count += sign;
    if (call_keeps_value(call) && sign < 0)
        tally->stale = tally->stale || tally->held.serial == term->serial;
    return !call_keeps_value(call) || sign < 0 || offer(tally, call, term);
}

bool tally_merge(struct tally *tally, const struct call *call, const struct tally *other)
{
    tally->count += other->count;
    if (!call_keeps_sum(call))
        return !call_keeps_value(call) || other->count == 0 || offer(tally, call, &other->held);
    tally->inexact_count += other->inexact_count;
    return exact_sum_merge(&tally->sum, &other->sum);
}

/* The sum as two doubles: the nearest, and what that misses. */
static double split_sum(const struct exact_sum *sum, double *rest)
{
    struct exact_sum copy = {0};
    double nearest = exact_sum_real(sum);
    bool ok = isfinite(nearest) && exact_sum_merge(&copy, sum) && exact_sum_add_real(&copy, nearest, -1);

    *rest = ok ? exact_sum_real(&copy) : NAN;
    exact_sum_free(&copy);
    return nearest;
}

/* The squares less sum^2 / count, worked out to twice a double's digits, since most of them may cancel. */
static double spread_of(const struct tally *tally, const struct call *call)
{
    double count = (double)tally->count;
    double sum_rest = 0;
    double squares_rest = 0;
    double sum = split_sum(&tally[0].sum, &sum_rest);
    double squares = split_sum(&tally[1].sum, &squares_rest);
    double mean = sum / count;
    double mean_rest = (fma(-count, mean, sum) + sum_rest) / count;
    double product = mean * sum;
    double deviations =
        (squares - product) + (squares_rest - fma(mean, sum, -product) - mean * sum_rest - mean_rest * sum);
    double variance = (deviations <= squares * 0x1p-100 ? 0 : deviations) / (count - !call->of_population);

    return call->squared ? variance : sqrt(variance);
}

bool tally_read(const struct tally *tally, const struct call *call, struct value *value)
{
    *value = call_keeps_value(call) ? tally->held.value : value_integer(tally->count);
    if (!call_keeps_sum(call))
        return true;
    if (call->kind == TALLY_SUM && tally->count > 0 && tally->inexact_count == 0)
        return exact_sum_integer(&tally->sum, &value->integer);
    double real = tally->count == 0 && call->kind != TALLY_TOTAL ? NAN
                  : call->kind == TALLY_SPREAD                   ? spread_of(tally, call)
                                                                 : exact_sum_real(&tally->sum);
    *value = isnan(real) ? value_null() : value_real(call->kind == TALLY_AVG ? real / (double)tally->count : real);
    return true;
}

size_t tally_bytes(const struct tally *tally, const struct call *call)
{
    return call_keeps_sum(call)     ? exact_sum_heap_bytes(&tally->sum)
           : call_keeps_value(call) ? tally->held.value.size
                                    : 0;
}

void tally_clear(struct tally *tally, const struct call *call)
{
    if (call_keeps_sum(call))
        exact_sum_free(&tally->sum);
    if (call_keeps_value(call) && value_has_bytes(tally->held.value))
        free((char *)tally->held.value.bytes);
    memset(tally, 0, sizeof *tally);
}

/* The count. Then for a value: its term, and a byte for `stale`. For a sum: the count of inexact terms,
 * the two limbs of its integer, the two counts of infinities, a byte each for its first limb and their number, and the
 * limbs. */
void tally_encode(const struct tally *tally, const struct call *call, struct buffer *out)
{
    const struct exact_sum *sum = &tally->sum;

    encode_integer(out, tally->count);
    if (call_keeps_value(call)) {
        term_encode(&tally->held, out);
        buffer_append_byte(out, (char)tally->stale);
    }
    if (!call_keeps_sum(call))
        return;
    encode_integer(out, tally->inexact_count);
    encode_integer(out, (int64_t)sum->integer[0]);
    encode_integer(out, (int64_t)sum->integer[1]);
    encode_integer(out, sum->infinities[0]);
    encode_integer(out, sum->infinities[1]);
    buffer_append_byte(out, (char)sum->first_limb);
    buffer_append_byte(out, (char)sum->limb_count);
    for (unsigned i = 0; i < sum->limb_count; i++)
        encode_integer(out, (int64_t)exact_sum_limbs(sum)[i]);
}

static bool decode_sum(struct exact_sum *sum, struct decoder *in)
{
    uint64_t limbs[EXACT_SUM_ALL_LIMBS];

    sum->integer[0] = (uint64_t)decode_integer(in);
    sum->integer[1] = (uint64_t)decode_integer(in);
    sum->infinities[0] = (uint32_t)decode_integer(in);
    sum->infinities[1] = (uint32_t)decode_integer(in);
    unsigned first = (uint8_t)decode_bytes(in, 1).bytes[0];
    unsigned count = (uint8_t)decode_bytes(in, 1).bytes[0];
    in->failed = in->failed || first + count > COUNT_OF(limbs);
    for (unsigned i = 0; !in->failed && i < count; i++)
        limbs[i] = (uint64_t)decode_integer(in);
    return in->failed || exact_sum_add_limbs(sum, first, count, limbs);
}

bool tally_decode(struct tally *tally, const struct call *call, struct decoder *in)
{
    tally->count = decode_integer(in);
    if (call_keeps_sum(call))
        tally->inexact_count = decode_integer(in);
    if (!call_keeps_value(call))
        return !call_keeps_sum(call) || decode_sum(&tally->sum, in);
    struct term held = term_decode(in);
    tally->stale = decode_bytes(in, 1).bytes[0] != 0;
    return offer(tally, call, &held);
}
