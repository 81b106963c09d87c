/* What each function takes from its argument. This is done once for a row, however many windows hold it. */
#include "base/json.h"
#include "base/samples.h"
#include "server/flow/step.h"
#include "server/flow/steps/aggregate/tally.h"

static struct value extreme_sample(struct text samples, bool greatest)
{
    int32_t flip = greatest ? -1 : 0; /* turning every bit turns the order */
    int32_t least = INT32_MAX;

    for (size_t i = 0; i < samples_count(samples); i++)
        least = MIN(least, samples_at(samples, i) ^ flip);
    return value_integer(least ^ flip);
}

/* The four integers of struct sample_sums. A value has under 2^30 samples, so none overflows. */
static struct value sum_samples(struct call *call, struct text samples)
{
    size_t count = samples_count(samples);
    struct sample_sums sums = {.count = (int64_t)count};

    for (size_t i = 0; call->kind != TALLY_SQUARES && i < count; i++)
        sums.sum += samples_at(samples, i);
    for (size_t i = 0; call->kind == TALLY_SQUARES && i < count; i++) {
        int64_t square = (int64_t)samples_at(samples, i) * samples_at(samples, i);
        sums.high_squares += square >> 32;
        sums.low_squares += square & UINT32_MAX;
    }
    encode_integer(&call->bytes, sums.count);
    encode_integer(&call->bytes, sums.sum);
    encode_integer(&call->bytes, sums.high_squares);
    encode_integer(&call->bytes, sums.low_squares);
    return value_blob(buffer_text(&call->bytes));
}

struct sample_sums term_sample_sums(struct value term)
{
    struct decoder in = {.rest = value_bytes(term)};
    struct sample_sums sums;

    sums.count = decode_integer(&in);
    sums.sum = decode_integer(&in);
    sums.high_squares = decode_integer(&in);
    sums.low_squares = decode_integer(&in);
    return sums;
}

bool term_prepare(struct step *step, struct call *call, struct value *value, struct error *error)
{
    bool is_sum = call_keeps_sum(call);
    bool is_extreme = call->kind == TALLY_MIN || call->kind == TALLY_MAX;

    call->bytes.size = 0;
    if (call->kind == TALLY_JSON && (call->type != TYPE_JSON || value->kind != VALUE_TEXT)) {
        json_append_value(&call->bytes, *value, call->type);
        *value = value_text(buffer_text(&call->bytes));
    } else if (!value_has_bytes(*value)) {
        return true;
    } else if (call->kind == TALLY_COUNT) {
        *value = value_integer(1);
    } else if (call->type == TYPE_SAMPLES && (is_sum || is_extreme)) {
        *value = value->size < SAMPLE_BYTES ? value_null()
                 : is_sum                   ? sum_samples(call, value_bytes(*value))
                                            : extreme_sample(value_bytes(*value), call->kind == TALLY_MAX);
    } else if (is_sum || call->kind == TALLY_PERCENTILE) {
        return step_read_number(step, value, error);
    }
    return !call->bytes.failed || error_no_memory(error);
}

void term_encode(const struct term *term, struct buffer *out)
{
    encode_value(out, term->value);
    encode_instant(out, term->time);
    encode_integer(out, term->serial);
}

struct term term_decode(struct decoder *in)
{
    struct term term;

    term.value = decode_value(in);
    term.time = decode_instant(in);
    term.serial = decode_integer(in);
    return term;
}
