#include "notify/warm.h"

#include "notify/collection.h"

#define FOR_WRITING 1

static const struct collection *collection_of(const struct plan_feed *feed)
{
    return feed->owner;
}

static void warm_ends(const struct batch *rows)
{
    size_t cell = (size_t)rows->row_count * rows->column_count;

    if (rows->row_count == rows->row_capacity)
        return;
    __builtin_prefetch(rows->slots + cell, FOR_WRITING);
    __builtin_prefetch(rows->slots + cell + rows->column_count, FOR_WRITING);
    __builtin_prefetch(rows->kinds + cell, FOR_WRITING);
    __builtin_prefetch(rows->ids + rows->row_count, FOR_WRITING);
    __builtin_prefetch(rows->weights + rows->row_count, FOR_WRITING);
    if (rows->heap.bytes != NULL)
        __builtin_prefetch(rows->heap.bytes + rows->heap.size, FOR_WRITING);
}

void warm_feeds(void *const *feeds, size_t count)
{
    const struct plan *plans[MAX_WARMED_OWNERS];
    const struct parcel *parcels[MAX_WARMED_OWNERS];
    size_t open = 0;

    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(collection_of(feeds[i]), FOR_WRITING);
        __builtin_prefetch(&collection_of(feeds[i])->synced_seq, FOR_WRITING);
    }
    /* One that has no parcel yet is about to allocate, which costs more than these misses. */
    for (size_t i = 0; i < count; i++) {
        const struct collection *collection = collection_of(feeds[i]);
        if (collection->intake.count == 0)
            continue;
        __builtin_prefetch(plans[open] = collection->plan);
        __builtin_prefetch(parcels[open++] = &collection->intake.parcels[collection->intake.count - 1]);
    }
    for (size_t i = 0; i < open; i++) {
        __builtin_prefetch(&plans[i]->steps[parcels[i]->step].scan.columns);
        __builtin_prefetch(parcels[i]->rows, FOR_WRITING);
        __builtin_prefetch(&parcels[i]->rows->finished_heap_size, FOR_WRITING);
    }
    for (size_t i = 0; i < open; i++) {
        __builtin_prefetch(plans[i]->steps[parcels[i]->step].scan.columns);
        warm_ends(parcels[i]->rows);
    }
}
