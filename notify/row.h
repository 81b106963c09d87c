/* A row of a collection's result, and what its columns mean. */
#pragma once

#include "base/batch.h"
#include "base/sequence.h"
#include "store/table.h"

struct sort_part {
    uint32_t column;
    enum collation collation;
    bool descending;
    bool nulls_first;
};

/* Rows are wider than the client sees: after the visible columns come those needed to sort and to tell rows apart. */
struct shape {
    uint32_t visible;
    uint32_t width;
    bool ordered;
    /* Empty for a rerun, whose rows come in order. */
    struct sort_part *sort;
    uint32_t sort_count;
    /* A row is the same row while its key is. Several may share one. */
    struct key_part *key;
    uint32_t key_count;
};

struct row {
    struct sequence_node node;
    uint64_t id;   /* as the client knows it */
    int64_t rowid; /* where a plain filter has it for a moment */
    uint64_t key_hash;
    uint32_t bytes;

    /* While changes are being worked out. */
    uint32_t position;
    uint32_t anchor; /* how many unchanged rows come before it */
    bool fresh, settled;
    struct row *partner; /* the same row before or after */
    struct row *twin;

    struct value values[];
};

/* A copy of a row of `rows`, to be freed with free(). NULL when memory runs out. */
struct row *row_new(const struct batch *rows, uint32_t index);

static inline struct row *row_of(const struct sequence_node *node)
{
    return node ? CONTAINER_OF(node, struct row, node) : NULL;
}

void row_hash_key(struct row *row, const struct shape *shape, struct buffer *scratch);
bool row_same_key(const struct row *a, const struct row *b, const struct shape *shape);

int row_sort(const struct value *a, const struct value *b, const struct sort_part *parts, uint32_t count);
/* Replaces what `key` held. False if one of its values is NULL. */
bool row_make_key(struct buffer *key, const struct value *row, const struct key_part *parts, uint32_t count);

static inline bool row_looks_same(const struct row *a, const struct row *b, uint32_t visible)
{
    return values_identical(a->values, b->values, visible);
}

/* Starts zeroed. It does not own the rows. */
struct row_list {
    struct row **items;
    size_t count;
    size_t capacity;
};

bool row_list_add(struct row_list *list, struct row *row);
void row_list_free(struct row_list *list);
void row_list_free_rows(struct row_list *list); /* and the list */

/* If the two lists look the same but for their order, sorts them so that they do place by place, and returns true. */
bool row_lists_cancel(struct row_list *a, struct row_list *b, uint32_t visible);
