/* The aggregate functions. A tally is what one call of one has gathered for one window. */
#pragma once

#include "base/exact_sum.h"
#include "base/type.h"
#include "server/flow/state.h"

enum tally_kind {
    TALLY_COUNT,
    /* These keep a sum. */
    TALLY_SUM,
    TALLY_TOTAL,
    TALLY_AVG,
    TALLY_SPREAD, /* the call after it is its TALLY_SQUARES */
    TALLY_SQUARES,
    /* These keep one value. */
    TALLY_MIN,
    TALLY_MAX,
    TALLY_FIRST,
    TALLY_LAST,
    /* These keep members, each an entry of its own. */
    TALLY_DISTINCT,
    TALLY_PERCENTILE,
    TALLY_JSON,
};

struct call {
    enum tally_kind kind;
    uint32_t argument, filter; /* among the step's calculated inputs, or NO_COLUMN */
    enum type type;            /* of the argument */
    enum collation collation;
    bool of_population, squared; /* of a spread */
    double fraction;             /* of a percentile */
    struct buffer bytes, result; /* of the last term and result that it made */
};

/* What a row gives a call. A NULL value gives nothing. */
struct term {
    struct value value;
    struct instant time;
    int64_t serial; /* the order of arrival */
};

/* Starts zeroed. */
struct tally {
    int64_t count;
    union {
        struct {
            int64_t inexact_count;
            struct exact_sum sum;
        };
        struct {
            struct term held; /* it owns the bytes */
            bool stale;       /* that term was taken out: clear the tally, and add the rest again */
        };
        struct sequence members;
    };
};

static inline bool call_keeps_sum(const struct call *call)
{
    return call->kind >= TALLY_SUM && call->kind <= TALLY_SQUARES;
}

static inline bool call_keeps_value(const struct call *call)
{
    return call->kind >= TALLY_MIN && call->kind <= TALLY_LAST;
}

static inline bool call_has_members(const struct call *call)
{
    return call->kind >= TALLY_DISTINCT;
}

/* ---- terms.c */

/* Turns an argument into the call's term, which may borrow from the call until the next one. */
bool term_prepare(struct step *step, struct call *call, struct value *value, struct error *error);
/* Its value, time and serial. A decoded one borrows from the decoder's text. */
void term_encode(const struct term *term, struct buffer *out);
struct term term_decode(struct decoder *in);
/* The term of a sum over an INT[]. */
struct sample_sums {
    int64_t count, sum;
    int64_t high_squares, low_squares; /* the squares add up to high * 2^32 + low */
};
struct sample_sums term_sample_sums(struct value term);

/* ---- tally.c, for calls without members. What returns a bool fails when memory runs out. */

/* `sign` is +1, or -1 for a term that was added. */
bool tally_take(struct tally *tally, const struct call *call, const struct term *term, int sign);
bool tally_merge(struct tally *tally, const struct call *call, const struct tally *other);
/* Lends the result. False if it is an integer that does not fit. */
bool tally_read(const struct tally *tally, const struct call *call, struct value *value);
size_t tally_bytes(const struct tally *tally, const struct call *call);
void tally_clear(struct tally *tally, const struct call *call);
void tally_encode(const struct tally *tally, const struct call *call, struct buffer *out);
bool tally_decode(struct tally *tally, const struct call *call, struct decoder *in);
