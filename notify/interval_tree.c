#include "notify/interval_tree.h"

#include "notify/rank_cover.h"

#include <stdlib.h>

#define RANKED_BYTES 7
#define MIN_COVERED_INTERVALS 8

enum { LEFT, RIGHT };

struct search {
    struct value value;
    enum collation collation;
    interval_fn *found;
    void *context;
};

static struct interval *interval_of(const struct sequence_node *node)
{
    return node ? CONTAINER_OF(node, struct interval, node) : NULL;
}

static uint64_t rank_number(double number)
{
    uint64_t bits = 0;

    if (number != 0) /* -0.0 ranks as 0 */
        memcpy(&bits, &number, sizeof bits);
    return bits >> 63 ? ~bits : bits | UINT64_C(1) << 63;
}

static uint64_t rank_bytes(struct text text, enum collation collation)
{
    uint64_t rank = 0;

    while (collation == COLLATION_RTRIM && text.size > 0 && text.bytes[text.size - 1] == ' ')
        text.size--;
    for (size_t i = 0; i < MIN(text.size, RANKED_BYTES); i++) {
        if (collation == COLLATION_NOCASE && text.bytes[i] == '\0')
            break;
        unsigned char byte = (unsigned char)(collation == COLLATION_NOCASE ? text_lower(text.bytes[i]) : text.bytes[i]);
        rank |= (uint64_t)byte << (56 - 8 * i);
    }
    return rank;
}

/* Two bits for numbers, text or blobs, and then the leading bits of the value. Never 0 or UINT64_MAX. */
static uint64_t rank_of(struct value value, enum collation collation)
{
    if (value.kind == VALUE_TEXT)
        return UINT64_C(2) << 62 | rank_bytes(value_bytes(value), collation) >> 2;
    if (value.kind == VALUE_BLOB)
        return UINT64_C(3) << 62 | rank_bytes(value_bytes(value), COLLATION_BINARY) >> 2;
    return UINT64_C(1) << 62 | rank_number(value.kind == VALUE_REAL ? value.real : (double)value.integer) >> 2;
}

static uint64_t rank_high(const struct range *range)
{
    return range->high.kind == VALUE_ABSENT ? UINT64_MAX : rank_of(range->high, range->column.collation);
}

static bool starts_by(const struct range *range, const struct search *search)
{
    return range->low.kind == VALUE_ABSENT ||
           value_compare(range->low, search->value, search->collation) < (int)range->low_included;
}

static bool reaches(const struct range *range, const struct search *search)
{
    return range->high.kind == VALUE_ABSENT ||
           value_compare(search->value, range->high, search->collation) < (int)range->high_included;
}

static int compare_lows(const struct sequence_node *a_node, const struct sequence_node *b_node, const void *context)
{
    const struct interval *a = interval_of(a_node);
    const struct interval *b = interval_of(b_node);

    (void)context;
    if (a->low_rank != b->low_rank)
        return a->low_rank < b->low_rank ? -1 : 1;
    if (a->low_rank == 0)
        return 0;
    int order = value_compare(a->range->low, b->range->low, a->range->column.collation);
    return order != 0 ? order : b->range->low_included - a->range->low_included;
}

/* The range that ends higher: `range`, or the highest of a subtree that may be NULL. */
static const struct range *higher(const struct range *range, const struct sequence_node *subtree)
{
    if (subtree == NULL || range->high.kind == VALUE_ABSENT)
        return range;
    const struct range *other = interval_of(subtree)->highest;
    if (other->high.kind == VALUE_ABSENT)
        return other;
    int order = value_compare(range->high, other->high, range->column.collation);
    return order > 0 || (order == 0 && range->high_included) ? range : other;
}

/* An insertion or removal, with its rotations, changes only the subtrees that hold a neighbour of its place. */
static void mend_upwards(struct sequence_node *neighbour)
{
    for (struct sequence_node *node = neighbour; node != NULL; node = node->parent) {
        struct interval *interval = interval_of(node);
        const struct range *reach = higher(interval->range, node->child[LEFT]);
        interval->reach_rank = rank_high(reach);
        interval->highest = higher(reach, node->child[RIGHT]);
    }
}

static void drop_cover(struct interval_tree *tree)
{
    free(tree->cover);
    tree->cover = NULL;
    tree->search_count = 0;
}

static void make_cover(struct interval_tree *tree)
{
    struct rank_cover *cover = rank_cover_new(sequence_count(&tree->intervals));

    tree->search_count = 0;
    if (cover == NULL)
        return;
    for (struct sequence_node *node = sequence_at(&tree->intervals, 0); node != NULL; node = sequence_next(node))
        rank_cover_add(cover, interval_of(node)->low_rank, rank_high(interval_of(node)->range));
    tree->cover = rank_cover_finish(cover);
}

/* False only if no range holds a value of this rank. The searches before a cover is made pay for making it. */
static bool may_hold(struct interval_tree *tree, uint64_t rank)
{
    if (tree->cover != NULL)
        return rank_cover_has(tree->cover, rank);
    size_t count = sequence_count(&tree->intervals);
    if (count >= MIN_COVERED_INTERVALS && ++tree->search_count >= count)
        make_cover(tree);
    return true;
}

void interval_tree_insert(struct interval_tree *tree, struct interval *interval, struct range *range)
{
    *interval = (struct interval){
        .low_rank = range->low.kind == VALUE_ABSENT ? 0 : rank_of(range->low, range->column.collation),
        .reach_rank = rank_high(range),
        .highest = range,
        .range = range};
    sequence_insert_sorted(&tree->intervals, &interval->node, compare_lows, NULL);
    mend_upwards(sequence_previous(&interval->node));
    mend_upwards(sequence_next(&interval->node));
    drop_cover(tree);
}

void interval_tree_remove(struct interval_tree *tree, struct interval *interval)
{
    struct sequence_node *previous = sequence_previous(&interval->node);
    struct sequence_node *next = sequence_next(&interval->node);

    sequence_remove(&tree->intervals, &interval->node);
    mend_upwards(previous);
    mend_upwards(next);
    drop_cover(tree);
}

static bool subtree_reaches(const struct sequence_node *node, const struct search *search)
{
    return node != NULL && reaches(interval_of(node)->highest, search);
}

/* Reports from `top` and its left subtree, which all start by the value, each node before its children. */
static void report_reaching(const struct sequence_node *top, const struct search *search)
{
    for (const struct sequence_node *node = top;;) {
        if (reaches(interval_of(node)->range, search))
            search->found(search->context, interval_of(node)->range);
        if (subtree_reaches(node->child[LEFT], search)) {
            node = node->child[LEFT];
            continue;
        }
        const struct sequence_node *done = NULL;
        for (; node != top && (node->child[RIGHT] == done || !subtree_reaches(node->child[RIGHT], search));
             node = node->parent)
            done = node;
        if (node == top)
            return;
        node = node->child[RIGHT];
    }
}

void interval_tree_find(struct interval_tree *tree, struct value value, enum collation collation, interval_fn *found,
                        void *context)
{
    if (value_is_missing(value))
        return;
    uint64_t rank = rank_of(value, collation);
    if (!may_hold(tree, rank))
        return;

    struct search search = {value, collation, found, context};
    for (const struct sequence_node *node = tree->intervals.root; node != NULL;) {
        const struct interval *interval = interval_of(node);
        bool started = rank == interval->low_rank ? starts_by(interval->range, &search) : rank > interval->low_rank;
        if (started && interval->reach_rank >= rank)
            report_reaching(node, &search);
        node = node->child[started ? RIGHT : LEFT];
    }
}
