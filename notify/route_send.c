#include "base/bounds.h"
#include "notify/route_index.h"

/* Rows are looked up a block at a time, so that the waits for their slots of a large hash table overlap. */
#define BLOCK_ROWS 32
#define MAX_BLOCK_KEY_BYTES (16 * KIB)

struct block {
    uint32_t row_count;
    uint64_t hashes[BLOCK_ROWS];
    size_t offsets[BLOCK_ROWS + 1]; /* of each row's key */
};

/* Runs are given out some at a time too, for the same reason. */
struct queue {
    size_t count;
    void *owners[MAX_WARMED_OWNERS];
    uint32_t firsts[MAX_WARMED_OWNERS], ends[MAX_WARMED_OWNERS];
};

struct sending {
    const struct route_index *index;
    const struct batch *rows;
    route_fn *take;
    route_warm_fn *warm;
    struct queue *queue;
    struct route *hits; /* the routes that have a run to get */
    struct route **last_hit;
    uint32_t row; /* that is being looked up in a tree */
};

static void give_runs(const struct sending *sending)
{
    struct queue *queue = sending->queue;

    if (sending->warm != NULL && queue->count > 1)
        sending->warm(queue->owners, queue->count);
    for (size_t i = 0; i < queue->count; i++)
        sending->take(queue->owners[i], sending->rows, queue->firsts[i], queue->ends[i]);
    queue->count = 0;
}

static void queue_run(const struct sending *sending, const struct route *route)
{
    struct queue *queue = sending->queue;

    queue->owners[queue->count] = route->owner;
    queue->firsts[queue->count] = route->first;
    queue->ends[queue->count] = route->end;
    if (++queue->count == MAX_WARMED_OWNERS)
        give_runs(sending);
}

/* A run is held back until a row comes that does not join it. Rows that a repeated key finds again change nothing. */
static void add_run(struct sending *sending, struct route *route, uint32_t first, uint32_t end)
{
    if (route->end == 0) {
        route->first = first;
        route->next_hit = NULL;
        *sending->last_hit = route;
        sending->last_hit = &route->next_hit;
    } else if (route->end < first) {
        queue_run(sending, route);
        route->first = first;
    }
    route->end = end;
}

static void take_range(void *context, struct range *range)
{
    struct sending *sending = context;

    add_run(sending, (struct route *)range - 1, sending->row, sending->row + 1);
}

/* These rows all have the bucket's key. */
static void send_to_bucket(struct sending *sending, struct route_bucket *bucket, uint32_t first, uint32_t end)
{
    if (bucket == NULL)
        return;
    if (!sending->index->has_ranges) {
        LIST_EACH(link, &bucket->entries)
            add_run(sending, CONTAINER_OF(link, struct route_entry, link)->route, first, end);
        return;
    }
    struct key_part ranged = sending->index->ranged;
    for (sending->row = first; sending->row < end; sending->row++) {
        interval_tree_find(bucket->tree, batch_get(sending->rows, sending->row, ranged.column), ranged.collation,
                           take_range, sending);
    }
}

/* Makes the keys of some rows from `first` on. False when memory runs out. */
static bool fill_block(const struct sending *sending, uint32_t first, struct buffer *keys, struct block *block)
{
    const struct route_index *index = sending->index;
    uint32_t wanted = MIN(sending->rows->row_count - first, BLOCK_ROWS);
    uint32_t count = 0;

    buffer_clear(keys);
    block->offsets[0] = 0;
    for (; count < wanted && keys->size < MAX_BLOCK_KEY_BYTES; count++) {
        for (const struct key_part *part = index->columns; part < index->columns + index->column_count; part++)
            value_append_key(keys, batch_get(sending->rows, first + count, part->column), part->collation);
        block->offsets[count + 1] = keys->size;
    }
    if (keys->failed)
        return false;
    for (uint32_t i = 0; i < count; i++) {
        size_t offset = block->offsets[i];
        block->hashes[i] = hash_text((struct text){keys->bytes + offset, block->offsets[i + 1] - offset});
        __builtin_prefetch(&index->buckets.slots[block->hashes[i] & (index->buckets.capacity - 1)]);
    }
    block->row_count = count;
    return true;
}

/* False when memory runs out. No key holds a NULL, so a row with one finds nothing. */
static bool send_by_key(struct sending *sending, struct buffer *keys)
{
    struct route_bucket *bucket = NULL; /* of the rows from `first` on */
    uint32_t first = 0;
    struct block block;

    for (uint32_t row = 0; row < sending->rows->row_count;) {
        if (!fill_block(sending, row, keys, &block))
            return false;
        for (uint32_t i = 0; i < block.row_count; i++, row++) {
            struct text key = {keys->bytes + block.offsets[i], block.offsets[i + 1] - block.offsets[i]};
            struct route_bucket *found = route_index_find(sending->index, block.hashes[i], key);
            if (found != bucket) {
                send_to_bucket(sending, bucket, first, row);
                bucket = found;
                first = row;
            }
        }
    }
    send_to_bucket(sending, bucket, first, sending->rows->row_count);
    return true;
}

/* False when memory runs out. */
static bool send_rows(const struct route_index *index, const struct batch *rows, struct router *router, route_fn *take)
{
    struct queue queue;
    struct sending sending = {index, rows, take, router->warm, &queue, .last_hit = &sending.hits};
    bool ok = true;

    queue.count = 0;
    if (index->column_count == 0)
        send_to_bucket(&sending, route_index_find(index, hash_text(text_of("")), text_of("")), 0, rows->row_count);
    else if (index->buckets.count > 0)
        ok = send_by_key(&sending, &router->keys);
    for (struct route *route = sending.hits; route != NULL; route = route->next_hit) {
        queue_run(&sending, route);
        route->end = 0;
    }
    give_runs(&sending);
    return ok;
}

void route_index_send(struct route_index *index, const struct batch *rows, struct router *router, route_fn *take)
{
    if (rows != NULL && send_rows(index, rows, router, take))
        return;
    LIST_EACH(link, &index->routes)
        take(CONTAINER_OF(link, struct route, link)->owner, NULL, 0, 0);
}
