#include "notify/plan/indexing.h"

#define MAX_KEY_COLUMNS 8
#define MAX_KEYS 50000
#define MAX_CANDIDATES 64

struct candidate {
    struct constant_test test;
    const struct value *values; /* of its constants, but for NULLs; NULL if it is no test that the index can make */
    uint32_t value_count;
    uint32_t column;
    bool taken;
};

struct text_list LIST_OF(struct text);
struct part_list LIST_OF(struct key_part);

static bool is_constant(const struct term *term)
{
    return !(term->uses & (USES_VARIABLE | USES_CLOCK | USES_AGGREGATE | USES_SUBQUERY));
}

static bool add_constant(struct planner *planner, struct constant_test *test, const struct term *tested,
                         enum collation collation, enum comparison comparison, struct term *constant)
{
    if (tested->kind != TERM_VARIABLE || !is_constant(constant) ||
        (test->variable != NULL && (test->variable != tested->variable || test->collation != collation ||
                                    test->comparison != COMPARE_EQUAL || comparison != COMPARE_EQUAL)))
        return false;
    *test = (struct constant_test){tested->variable, collation, comparison, test->constants};
    PLAN_ADD(planner, test->constants, constant);
    return true;
}

static bool read_list(struct planner *planner, struct term *term, struct constant_test *test)
{
    struct traits traits = term->operands[0]->traits;

    for (uint32_t i = 1; i < term->operand_count; i++) {
        struct term *item = term->operands[i];
        /* SQLite takes a list of one for an =, where these would count, and ignores them in any other. */
        if (item->traits.has_affinity || item->traits.strength != COLLATED_NOT ||
            !add_constant(planner, test, term_without_collation(term->operands[0]), traits.collation, COMPARE_EQUAL,
                          term_converted(planner, item, traits)))
            return false;
    }
    return term->operand_count > 1;
}

// NOLINTNEXTLINE(misc-no-recursion): SQLite has bounded the depth
static bool read_test(struct planner *planner, struct term *term, struct constant_test *test)
{
    if (term->kind == TERM_OR)
        return read_test(planner, term->operands[0], test) && read_test(planner, term->operands[1], test);
    if (term->kind != TERM_COMPARISON)
        return term->kind == TERM_IN_LIST && read_list(planner, term, test);
    struct join_key key = term_sides(planner, term);
    bool mirrored = is_constant(key.sides[0]);
    return add_constant(planner, test, key.sides[mirrored], key.collation,
                        mirrored ? comparison_mirrored(term->comparison) : term->comparison, key.sides[!mirrored]);
}

bool indexing_read_test(struct planner *planner, struct term *term, struct constant_test *test)
{
    *test = (struct constant_test){0};
    return planner_ok(planner) && read_test(planner, term, test) && planner_ok(planner);
}

static void read_candidate(struct planner *planner, struct term *term, struct candidate *candidate)
{
    if (!indexing_read_test(planner, term, &candidate->test) || candidate->test.variable->column == SCAN_ROWID)
        return;
    candidate->column = candidate->test.variable->column;
    struct batch *rows = planner_evaluate(planner, &candidate->test.constants);
    struct value *values = rows ? ARENA_NEW(&planner->arena, struct value, rows->row_count) : NULL;
    for (uint32_t i = 0; values != NULL && i < rows->row_count; i++) {
        struct value value = batch_get(rows, i, 0);
        if (value_has_bytes(value))
            value.bytes = arena_copy(&planner->arena, value_bytes(value));
        if (value.kind != VALUE_NULL)
            values[candidate->value_count++] = value;
    }
    candidate->values = planner_ok(planner) ? values : NULL;
    batch_release(rows);
}

static struct key_part part_of(const struct candidate *candidate)
{
    return (struct key_part){candidate->column, candidate->test.collation};
}

/* Each key so far, followed by each of the values. */
static struct text_list multiply(struct planner *planner, const struct text_list *keys,
                                 const struct candidate *candidate)
{
    struct text_list longer = {0};

    for (uint32_t i = 0; i < keys->count * candidate->value_count && planner_ok(planner); i++) {
        struct buffer key = {0};
        buffer_append(&key, keys->items[i % keys->count].bytes, keys->items[i % keys->count].size);
        value_append_key(&key, candidate->values[i / keys->count], candidate->test.collation);
        struct text kept = planner_keep(planner, &key);
        PLAN_ADD(planner, longer, kept);
    }
    return longer;
}

/* In the order of their columns, so that equal conditions share an index however they were written. A comparison with
 * NULL has no values, and so leaves no key that a row could have. */
static struct candidate *next_key(struct candidate *candidates, uint32_t count, uint64_t key_count)
{
    struct candidate *first = NULL;

    for (struct candidate *candidate = candidates; candidate < candidates + count; candidate++) {
        if (candidate->values != NULL && !candidate->taken && key_count * candidate->value_count <= MAX_KEYS &&
            (candidate->test.comparison == COMPARE_EQUAL || candidate->value_count == 0) &&
            (first == NULL || candidate->column < first->column))
            first = candidate;
    }
    return first;
}

static void choose_keys(struct planner *planner, struct candidate *candidates, uint32_t count,
                        struct condition *condition)
{
    struct part_list parts = {0};
    struct text_list keys = {0};
    struct candidate *candidate = NULL;

    PLAN_ADD(planner, keys, text_of(""));
    while (parts.count < MAX_KEY_COLUMNS && (candidate = next_key(candidates, count, keys.count)) != NULL) {
        candidate->taken = true;
        PLAN_ADD(planner, parts, part_of(candidate));
        keys = multiply(planner, &keys, candidate);
    }
    if (parts.count > 0)
        *condition = (struct condition){parts.items, parts.count, keys.items, keys.count, NULL};
}

static bool is_bound(const struct candidate *candidate)
{
    return candidate->values != NULL && candidate->value_count == 1 && candidate->test.comparison != COMPARE_EQUAL;
}

/* The first lower and the first upper bound on the column of `like`. */
static void find_bounds(struct candidate *candidates, uint32_t count, const struct candidate *like,
                        struct candidate *bounds[2])
{
    bounds[0] = bounds[1] = NULL;
    for (struct candidate *candidate = candidates + count; candidate-- > candidates;) {
        if (is_bound(candidate) && candidate->test.variable == like->test.variable &&
            candidate->test.collation == like->test.collation)
            bounds[candidate->test.comparison < COMPARE_MORE] = candidate;
    }
}

/* Two bounds keep more rows out than one, and one on a stream's time mostly lets every new row in. */
static const struct candidate *best_ranged(struct candidate *candidates, uint32_t count, const struct table *table)
{
    const struct candidate *best = NULL;
    struct candidate *bounds[2];
    int best_score = -1;

    for (const struct candidate *candidate = candidates; candidate < candidates + count; candidate++) {
        if (!is_bound(candidate))
            continue;
        find_bounds(candidates, count, candidate, bounds);
        int score =
            (bounds[0] && bounds[1] ? 2 : 0) + (table->kind != TABLE_STREAM || candidate->column != table->time_column);
        best = score > best_score ? candidate : best;
        best_score = MAX(score, best_score);
    }
    return best;
}

static const struct range *choose_range(struct planner *planner, struct candidate *candidates, uint32_t count,
                                        const struct table *table)
{
    const struct candidate *best = best_ranged(candidates, count, table);
    struct range *range = best ? ARENA_NEW(&planner->arena, struct range, 1) : NULL;
    struct candidate *bounds[2];

    if (range == NULL)
        return NULL;
    find_bounds(candidates, count, best, bounds);
    *range = (struct range){part_of(best), .low = value_absent(), .high = value_absent()};
    if (bounds[0] != NULL) {
        range->low = bounds[0]->values[0];
        range->low_included = bounds[0]->test.comparison == COMPARE_AT_LEAST;
        bounds[0]->taken = true;
    }
    if (bounds[1] != NULL) {
        range->high = bounds[1]->values[0];
        range->high_included = bounds[1]->test.comparison == COMPARE_AT_MOST;
        bounds[1]->taken = true;
    }
    return range;
}

void indexing_choose(struct planner *planner, const struct relation *scan, struct scan_condition *chosen)
{
    uint32_t count = MIN(scan->filters.count, MAX_CANDIDATES);
    struct candidate *candidates = ARENA_NEW(&planner->arena, struct candidate, count);

    if (candidates == NULL)
        return;
    for (uint32_t i = 0; i < count; i++)
        read_candidate(planner, scan->filters.items[i], &candidates[i]);
    choose_keys(planner, candidates, count, &chosen->condition);
    chosen->condition.range = choose_range(planner, candidates, count, scan->table);
    for (uint32_t i = 0; i < scan->filters.count; i++) {
        struct term_list *list = i < count && candidates[i].taken ? &chosen->indexed : &chosen->residual;
        PLAN_ADD(planner, *list, scan->filters.items[i]);
    }
}
