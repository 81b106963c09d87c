/* Items in an order, where inserting, removing and finding by position take logarithmic time.
 * It is a treap whose nodes live inside the items, so no operation allocates or fails. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct sequence_node {
    struct sequence_node *parent;
    struct sequence_node *child[2];
    uint32_t count; /* of this subtree */
    uint32_t priority;
};

/* Starts zeroed. Zeroing it again forgets every item. */
struct sequence {
    struct sequence_node *root;
    uint64_t insertions;
};

/* Negative when `a` belongs before `b`. */
typedef int sequence_compare_fn(const struct sequence_node *a, const struct sequence_node *b, const void *context);

size_t sequence_count(const struct sequence *sequence);
/* A NULL `previous` means the first place. */
void sequence_insert_after(struct sequence *sequence, struct sequence_node *previous, struct sequence_node *node);
/* Inserts into a sorted sequence, after every equal item. */
void sequence_insert_sorted(struct sequence *sequence, struct sequence_node *node, sequence_compare_fn *compare,
                            const void *context);
void sequence_remove(struct sequence *sequence, struct sequence_node *node);
/* Takes out some item, without keeping the order: for freeing them all. NULL once there is none. */
struct sequence_node *sequence_dismantle(struct sequence *sequence);

/* Positions count from 0. These return NULL past either end. */
struct sequence_node *sequence_at(const struct sequence *sequence, size_t position);
struct sequence_node *sequence_next(const struct sequence_node *node);
struct sequence_node *sequence_previous(const struct sequence_node *node);
size_t sequence_position(const struct sequence_node *node);
