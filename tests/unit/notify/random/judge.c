#include "tests/unit/notify/random/judge.h"

#include "tests/unit/notify/random/oracle.h"
#include "tests/unit/unit.h"

#define NO_ROW UINT32_MAX

/* Each row of the copy needs a reference row of its own: one that is tied with the row at its place, and may look
 * like it. */
struct matching {
    const struct sample_case *trial;
    const struct batch *rows, *reference;
    uint32_t first_tied[MAX_ORACLE_ROWS], end_tied[MAX_ORACLE_ROWS];
    uint32_t taker[MAX_ORACLE_ROWS];
    uint32_t visitor[MAX_ORACLE_ROWS];
};

static double magnitude(double real)
{
    return real < 0 ? -real : real;
}

static bool may_be(const struct output *output, struct value got, struct value wanted)
{
    if (output->certainty == ANY_TIED_ROW)
        return true;
    if (output->certainty == ANY_SPELLING)
        return value_compare(got, wanted, output->equal_under) == 0;
    if (got.kind != VALUE_REAL || wanted.kind != VALUE_REAL)
        return value_identical(got, wanted);
    return got.real == wanted.real || (output->certainty == ANY_ROUNDING &&
                                       magnitude(got.real - wanted.real) < 1e-10 + magnitude(wanted.real) * 1e-12);
}

static bool is_witnessed(const struct batch *rows, uint32_t row, uint64_t columns, struct value hashes)
{
    uint64_t hash = 0;
    bool all_null = true;

    for (uint32_t column = 0; column < rows->column_count; column++) {
        if ((columns >> column & 1) != 0) {
            hash = witness_hash(hash, batch_get(rows, row, column));
            all_null &= batch_get(rows, row, column).kind == VALUE_NULL;
        }
    }
    if (hashes.kind == VALUE_NULL) /* the group has no rows */
        return all_null;
    return memmem(hashes.bytes, hashes.size, &hash, sizeof hash) != NULL;
}

static bool fits(const struct matching *matching, uint32_t row, uint32_t wanted)
{
    const struct sample_case *trial = matching->trial;

    for (uint32_t column = 0; column < trial->visible; column++) {
        if (!may_be(&trial->outputs[column], batch_get(matching->rows, row, column),
                    batch_get(matching->reference, wanted, column)))
            return false;
    }
    for (uint32_t i = 0; i < trial->witness_count; i++) {
        if (!is_witnessed(matching->rows, row, trial->witnesses[i].columns,
                          batch_get(matching->reference, wanted, (uint32_t)trial->output_count + i)))
            return false;
    }
    return true;
}

/* Takes a free row if there is one, and otherwise makes another's taker move. */
static bool match(struct matching *matching, uint32_t row, uint32_t search)
{
    uint32_t place = row + (uint32_t)matching->trial->offset;

    for (int moving = 0; moving < 2; moving++) {
        for (uint32_t wanted = matching->first_tied[place]; wanted < matching->end_tied[place]; wanted++) {
            if ((matching->taker[wanted] != NO_ROW) != moving || matching->visitor[wanted] == search ||
                !fits(matching, row, wanted))
                continue;
            matching->visitor[wanted] = search;
            if (!moving || match(matching, matching->taker[wanted], search)) {
                matching->taker[wanted] = row;
                return true;
            }
        }
    }
    return false;
}

static bool are_tied(const struct sample_case *trial, const struct batch *reference, uint32_t a, uint32_t b)
{
    for (size_t i = 0; i < trial->sort_count; i++) {
        uint32_t column = (uint32_t)trial->sorts[i].column;
        if (value_compare(batch_get(reference, a, column), batch_get(reference, b, column),
                          trial->sorts[i].collation) != 0)
            return false;
    }
    return true;
}

const char *judge_answer(const struct sample_case *trial, const struct batch *rows, const struct batch *reference)
{
    struct matching matching; /* large, and filled only as far as it is used */
    uint32_t count = reference->row_count;

    if (rows->column_count != trial->visible)
        return "the number of columns is wrong";
    if (rows->row_count != MIN(trial->limit, count - MIN(count, trial->offset)))
        return "the number of rows is wrong";
    matching.trial = trial;
    matching.rows = rows;
    matching.reference = reference;
    for (uint32_t first = 0, end = 0; first < count; first = end) {
        while (end < count && are_tied(trial, reference, first, end))
            end++;
        for (uint32_t row = first; row < end; row++) {
            matching.first_tied[row] = first;
            matching.end_tied[row] = end;
            matching.taker[row] = matching.visitor[row] = NO_ROW;
        }
    }
    for (uint32_t row = 0; row < rows->row_count; row++) {
        if (!match(&matching, row, row))
            return "a row is wrong or out of place";
    }
    return NULL;
}

static uint64_t hash_rows(const struct batch *rows, bool ordered)
{
    uint64_t sum = 0;

    for (uint32_t row = 0; row < rows->row_count; row++) {
        uint64_t hash = ordered ? hash_integer(row) : 0;
        for (uint32_t column = 0; column < rows->column_count; column++) {
            struct value value = batch_get(rows, row, column);
            hash = witness_hash(hash + (value.kind == VALUE_REAL ? (uint64_t)value.integer : 0), value);
        }
        sum += hash;
    }
    return sum;
}

/* False for a row that has no key. */
static bool hash_key(const struct sample_case *trial, const struct batch *rows, uint32_t row, struct buffer *key,
                     uint64_t *hash)
{
    buffer_clear(key);
    for (uint32_t column = 0; column < trial->visible; column++) {
        struct value value = batch_get(rows, row, column);
        if ((trial->key_columns >> column & 1) == 0)
            continue;
        if (value.kind == VALUE_NULL && !trial->keyed_by_group)
            return false;
        value_append_key(key, value, trial->outputs[column].equal_under);
    }
    *hash = hash_text(buffer_text(key));
    return true;
}

static bool keeps_ids(const struct sample_case *trial, const struct batch *before, const struct batch *after)
{
    struct hash_table ids = {0};
    struct buffer key = {0};
    uint64_t hash = 0;
    bool kept = true;

    for (uint32_t row = 0; row < before->row_count; row++) {
        if (hash_key(trial, before, row, &key, &hash))
            REQUIRE(hash_add(&ids, hash, &before->ids[row]));
    }
    for (uint32_t row = 0; row < after->row_count; row++) {
        const int64_t *id = hash_key(trial, after, row, &key, &hash) ? hash_find(&ids, hash, NULL, NULL) : NULL;
        kept = kept && (id == NULL || *id == after->ids[row]);
    }
    hash_free(&ids);
    buffer_free(&key);
    return kept;
}

const char *judge_push(const struct sample_case *trial, bool incremental, const struct batch *before,
                       const struct batch *after)
{
    if (hash_rows(before, trial->sort_count > 0) == hash_rows(after, trial->sort_count > 0))
        return "a push left the answer as it was";
    return incremental && trial->keyed && !keeps_ids(trial, before, after) ? "a row kept its key, but not its id"
                                                                           : NULL;
}
