#include "notify/operators/aggregate.h"

#include <math.h>

#define FIRST_DEPTH_SHARE 512 /* of the spare rows */

static bool take_term(struct accumulator *accumulator, struct value term, int weight,
                      const struct accumulation *accumulation)
{
    struct pass *pass = accumulation->pass;
    size_t before = exact_sum_heap_bytes(&accumulator->sum);

    if (value_has_bytes(term) && !evaluator_read_number(pass->evaluator, &term, pass->error))
        return pass_stop(pass, CIRCUIT_FAILED);
    if (term.kind == VALUE_INTEGER) {
        exact_sum_add_integer(&accumulator->sum, term.integer, weight);
        return true;
    }
    if (!exact_sum_add_real(&accumulator->sum, term.real, weight))
        return pass_no_memory(pass);
    accumulator->inexact_count += weight;
    *accumulation->bytes += exact_sum_heap_bytes(&accumulator->sum) - before;
    return true;
}

static bool take_ranked(struct accumulator *accumulator, const struct aggregate_call *call, const struct value *row,
                        int weight, const struct accumulation *accumulation)
{
    struct ranking *ranking = &accumulator->ranking;
    struct value *kept = accumulation->kept;
    uint64_t depth = accumulation->depth;

    for (uint32_t i = 0; i < call->order.width; i++)
        kept[i] = row[call->kept[i]];
    if (call->kind == AGGREGATE_FIRST) {
        accumulator->carried_hashes += (uint64_t)weight * values_hash(kept, call->carried_count);
        depth = 1 + accumulation->pass->limits.spare_rows / FIRST_DEPTH_SHARE;
    }
    if (accumulator->count == 0)
        ranking_clear(ranking, accumulation->bytes);
    if (accumulator->count == 0 || !ranking_admits(ranking, &call->order, kept))
        return true;
    struct ranked *ranked = ranking_find(ranking, &call->order, kept);
    if (ranked != NULL) {
        if ((ranked->count += weight) == 0)
            ranking_remove(ranking, ranked, accumulation->bytes);
        return true;
    }
    if (weight < 0)
        return pass_stop(accumulation->pass, CIRCUIT_RELOAD);
    if (ranking_add(ranking, &call->order, kept, accumulation->bytes) == NULL)
        return pass_no_memory(accumulation->pass);
    ranking_trim(ranking, depth, accumulation->bytes);
    return true;
}

bool accumulator_take(struct accumulator *accumulator, const struct aggregate_call *call, const struct value *row,
                      int weight, const struct accumulation *accumulation)
{
    /* A row without a value may still be the one to choose, in a group where all are so. */
    if (call->kind != AGGREGATE_ROWS && call->carried_count == 0 && row[call->argument.column].kind == VALUE_NULL)
        return true;
    accumulator->count += weight;
    if (call->kind >= AGGREGATE_MIN)
        return take_ranked(accumulator, call, row, weight, accumulation);
    return call->kind < AGGREGATE_SUM || take_term(accumulator, row[call->argument.column], weight, accumulation);
}

static bool read_sum(const struct accumulator *accumulator, enum aggregate_kind kind, struct value *value,
                     struct pass *pass)
{
    if (accumulator->count == 0) {
        *value = kind == AGGREGATE_TOTAL ? value_real(0) : value_null();
        return true;
    }
    if (kind == AGGREGATE_SUM && accumulator->inexact_count == 0) {
        *value = value_integer(0);
        return exact_sum_integer(&accumulator->sum, &value->integer) ||
               error_set(pass->error, ERROR_INVALID, "integer overflow") || pass_stop(pass, CIRCUIT_FAILED);
    }
    double sum = exact_sum_real(&accumulator->sum);
    *value = isnan(sum) ? value_null() : value_real(kind == AGGREGATE_AVG ? sum / (double)accumulator->count : sum);
    return true;
}

/* Where all of a group's rows carry the same, as they mostly do, it does not matter which is the first. */
static const struct ranked *best_of(const struct accumulator *accumulator, const struct aggregate_call *call)
{
    const struct ranked *best = ranking_at(&accumulator->ranking, 0);
    const struct ranked *horizon = accumulator->ranking.horizon;

    if (best != NULL || horizon == NULL || call->kind != AGGREGATE_FIRST)
        return best;
    uint64_t alike = (uint64_t)accumulator->count * values_hash(horizon->values, call->carried_count);
    return accumulator->carried_hashes == alike ? horizon : NULL;
}

bool accumulator_read(const struct accumulator *accumulator, const struct aggregate_call *call, struct value *value,
                      struct value *carried, struct pass *pass)
{
    if (call->kind < AGGREGATE_SUM) {
        *value = value_integer(accumulator->count);
        return true;
    }
    if (call->kind < AGGREGATE_MIN)
        return read_sum(accumulator, call->kind, value, pass);
    const struct ranked *best = best_of(accumulator, call);
    *value = best && call->kind != AGGREGATE_FIRST ? best->values[call->order.parts->column] : value_null();
    for (uint32_t i = 0; best != NULL && i < call->carried_count; i++)
        carried[i] = best->values[i];
    return best != NULL || accumulator->count == 0 || pass_stop(pass, CIRCUIT_EXHAUSTED);
}

void accumulator_clear(struct accumulator *accumulator, const struct aggregate_call *call, size_t *bytes)
{
    if (call->kind >= AGGREGATE_MIN) {
        ranking_clear(&accumulator->ranking, bytes);
        return;
    }
    *bytes -= exact_sum_heap_bytes(&accumulator->sum);
    exact_sum_free(&accumulator->sum);
}
