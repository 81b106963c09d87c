/* Ranges of one column, from which those that hold a value are found without looking at the rest.
 *
 * They are a sequence in order of low bound, where each node also knows the range of its subtree that ends highest.
 * A search goes down one path, and leaves it only for subtrees that hold a match. On that path it compares ranks:
 * 64-bit numbers that never contradict the order of values, so the bounds themselves are read only when two ranks tie.
 *
 * In a large tree each step of that path misses the processor's cache. So a tree that is searched more often than it
 * changes also keeps its cover: the set of ranks that some range touches (rank_cover.h). Most values that no range
 * holds are turned away there. Nodes live inside the items and the cover is optional, so no operation fails. */
#pragma once

#include "base/sequence.h"
#include "notify/condition.h"

struct interval {
    struct sequence_node node;
    uint64_t low_rank;
    uint64_t reach_rank;         /* of the highest bound in this node and its left subtree */
    const struct range *highest; /* in the whole subtree */
    struct range *range;
};

/* Starts zeroed, and holds no memory when it is empty. */
struct interval_tree {
    struct sequence intervals;
    struct rank_cover *cover; /* or NULL */
    size_t search_count;      /* since the last change, while there is no cover */
};

/* Borrows `range` until the interval is removed. All ranges of a tree have the same collation. */
void interval_tree_insert(struct interval_tree *tree, struct interval *interval, struct range *range);
void interval_tree_remove(struct interval_tree *tree, struct interval *interval);

static inline bool interval_tree_empty(const struct interval_tree *tree)
{
    return tree->intervals.root == NULL;
}

/* May not change the tree. */
typedef void interval_fn(void *context, struct range *range);

/* Calls `found` for each range that holds the value. `collation` is that of the ranges. */
void interval_tree_find(struct interval_tree *tree, struct value value, enum collation collation, interval_fn *found,
                        void *context);
