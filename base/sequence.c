#include "base/sequence.h"

#include "base/hash.h"

enum { LEFT, RIGHT };

static uint32_t count_of(const struct sequence_node *node)
{
    return node ? node->count : 0;
}

static int side_of(const struct sequence_node *node)
{
    return node->parent->child[RIGHT] == node;
}

static struct sequence_node **link_to(struct sequence *sequence, const struct sequence_node *node)
{
    return node->parent ? &node->parent->child[side_of(node)] : &sequence->root;
}

static struct sequence_node *outermost(struct sequence_node *node, int side)
{
    while (node != NULL && node->child[side] != NULL)
        node = node->child[side];
    return node;
}

/* Swaps `node` with its parent and keeps the order. */
static void rotate_up(struct sequence *sequence, struct sequence_node *node)
{
    struct sequence_node *parent = node->parent;
    int side = side_of(node);
    struct sequence_node *inner = node->child[!side];

    *link_to(sequence, parent) = node;
    node->parent = parent->parent;
    node->child[!side] = parent;
    parent->parent = node;
    parent->child[side] = inner;
    if (inner != NULL)
        inner->parent = parent;
    node->count = parent->count;
    parent->count = 1 + count_of(parent->child[LEFT]) + count_of(parent->child[RIGHT]);
}

static void attach(struct sequence *sequence, struct sequence_node *parent, int side, struct sequence_node *node)
{
    *node = (struct sequence_node){
        .parent = parent, .count = 1, .priority = (uint32_t)hash_integer(++sequence->insertions)};
    *(parent ? &parent->child[side] : &sequence->root) = node;
    for (; parent != NULL; parent = parent->parent)
        parent->count++;
    while (node->parent != NULL && node->priority > node->parent->priority)
        rotate_up(sequence, node);
}

size_t sequence_count(const struct sequence *sequence)
{
    return count_of(sequence->root);
}

void sequence_insert_after(struct sequence *sequence, struct sequence_node *previous, struct sequence_node *node)
{
    if (previous != NULL && previous->child[RIGHT] == NULL)
        attach(sequence, previous, RIGHT, node);
    else
        attach(sequence, outermost(previous ? previous->child[RIGHT] : sequence->root, LEFT), LEFT, node);
}

void sequence_insert_sorted(struct sequence *sequence, struct sequence_node *node, sequence_compare_fn *compare,
                            const void *context)
{
    struct sequence_node *parent = NULL;
    int side = LEFT;

    for (struct sequence_node *at = sequence->root; at != NULL; at = at->child[side]) {
        parent = at;
        side = compare(node, at, context) >= 0;
    }
    attach(sequence, parent, side, node);
}

void sequence_remove(struct sequence *sequence, struct sequence_node *node)
{
    while (node->child[LEFT] != NULL && node->child[RIGHT] != NULL)
        rotate_up(sequence, node->child[node->child[RIGHT]->priority > node->child[LEFT]->priority]);
    struct sequence_node *heir = node->child[node->child[LEFT] == NULL];
    *link_to(sequence, node) = heir;
    if (heir != NULL)
        heir->parent = node->parent;
    for (struct sequence_node *above = node->parent; above != NULL; above = above->parent)
        above->count--;
}

struct sequence_node *sequence_at(const struct sequence *sequence, size_t position)
{
    struct sequence_node *node = sequence->root;

    while (node != NULL && position != count_of(node->child[LEFT])) {
        size_t before = count_of(node->child[LEFT]);
        node = node->child[position > before];
        if (position > before)
            position -= before + 1;
    }
    return node;
}

static struct sequence_node *neighbour(const struct sequence_node *node, int side)
{
    if (node->child[side] != NULL)
        return outermost(node->child[side], !side);
    while (node->parent != NULL && side_of(node) == side)
        node = node->parent;
    return node->parent;
}

struct sequence_node *sequence_next(const struct sequence_node *node)
{
    return neighbour(node, RIGHT);
}

struct sequence_node *sequence_previous(const struct sequence_node *node)
{
    return neighbour(node, LEFT);
}

size_t sequence_position(const struct sequence_node *node)
{
    size_t position = count_of(node->child[LEFT]);

    for (; node->parent != NULL; node = node->parent) {
        if (side_of(node) == RIGHT)
            position += count_of(node->parent->child[LEFT]) + 1;
    }
    return position;
}

struct sequence_node *sequence_dismantle(struct sequence *sequence)
{
    struct sequence_node *node = sequence->root;

    while (node != NULL && node->child[0] != NULL) {
        struct sequence_node *left = node->child[0];
        node->child[0] = left->child[1];
        left->child[1] = node;
        node = left;
    }
    sequence->root = node ? node->child[1] : NULL;
    return node;
}
