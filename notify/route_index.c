#include "notify/route_index.h"

#include <assert.h>
#include <stdalign.h>
#include <stdlib.h>

static struct range *range_of(struct route *route)
{
    return (struct range *)(route + 1);
}

static struct route_entry *entries_of(struct route *route)
{
    return (struct route_entry *)(route + 1);
}

static struct ranged_entry *ranged_entries_of(struct route *route)
{
    return (struct ranged_entry *)(range_of(route) + 1);
}

static struct text key_of(const struct route_bucket *bucket)
{
    return (struct text){bucket->key, bucket->key_size};
}

static bool has_key(const void *bucket, const void *key)
{
    return text_equal(key_of(bucket), *(const struct text *)key);
}

struct route_bucket *route_index_find(const struct route_index *index, uint64_t hash, struct text key)
{
    return hash_find(&index->buckets, hash, has_key, &key);
}

static struct route_bucket *bucket_for(struct route_index *index, struct text key)
{
    uint64_t hash = hash_text(key);
    struct route_bucket *bucket = route_index_find(index, hash, key);

    if (bucket != NULL)
        return bucket;
    size_t size = offsetof(struct route_bucket, key) + key.size;
    size += -size % alignof(struct interval_tree);
    bucket = calloc(1, size + (index->has_ranges ? sizeof(struct interval_tree) : 0));
    if (bucket == NULL || !hash_add(&index->buckets, hash, bucket)) {
        free(bucket);
        return NULL;
    }
    if (index->has_ranges)
        bucket->tree = (struct interval_tree *)((char *)bucket + size);
    else
        list_init(&bucket->entries);
    bucket->key_size = (uint32_t)key.size;
    memcpy(bucket->key, key.bytes, key.size);
    return bucket;
}

static bool add_entry(struct route *route, struct text key)
{
    struct route_bucket *bucket = bucket_for(route->index, key);

    if (bucket == NULL)
        return false;
    if (route->index->has_ranges) {
        struct ranged_entry *entry = &ranged_entries_of(route)[route->entry_count++];
        entry->bucket = bucket;
        interval_tree_insert(bucket->tree, &entry->interval, range_of(route));
    } else {
        struct route_entry *entry = &entries_of(route)[route->entry_count++];
        *entry = (struct route_entry){.route = route, .bucket = bucket};
        list_append(&bucket->entries, &entry->link);
    }
    return true;
}

/* Returns the entry's bucket if that is now empty. */
static struct route_bucket *remove_entry(struct route *route, uint32_t number)
{
    if (route->index->has_ranges) {
        struct ranged_entry *entry = &ranged_entries_of(route)[number];
        interval_tree_remove(entry->bucket->tree, &entry->interval);
        return interval_tree_empty(entry->bucket->tree) ? entry->bucket : NULL;
    }
    struct route_entry *entry = &entries_of(route)[number];
    list_remove(&entry->link);
    return list_empty(&entry->bucket->entries) ? entry->bucket : NULL;
}

static size_t bound_bytes(struct value bound)
{
    return value_has_bytes(bound) ? bound.size : 0;
}

/* Moves the bound's bytes to `room`, and returns the room that is left. */
static char *keep_bound(struct value *bound, char *room)
{
    if (value_has_bytes(*bound))
        bound->bytes = memcpy(room, bound->bytes, bound->size);
    return room + bound_bytes(*bound);
}

static struct route *allocate_route(const struct range *range, uint32_t key_count)
{
    if (range == NULL)
        return malloc(sizeof(struct route) + key_count * sizeof(struct route_entry));
    struct route *route = malloc(sizeof *route + sizeof *range + key_count * sizeof(struct ranged_entry) +
                                 bound_bytes(range->low) + bound_bytes(range->high));
    if (route == NULL)
        return NULL;
    struct range *kept = range_of(route);
    *kept = *range;
    keep_bound(&kept->high, keep_bound(&kept->low, (char *)(ranged_entries_of(route) + key_count)));
    return route;
}

struct route *route_index_add(struct route_index *index, const struct condition *condition, void *owner)
{
    uint32_t key_count = index->column_count > 0 ? condition->key_count : 1;
    struct route *route = allocate_route(condition->range, key_count);

    if (route == NULL)
        return NULL;
    *route = (struct route){.owner = owner, .index = index};
    list_append(&index->routes, &route->link);
    for (uint32_t i = 0; i < key_count; i++) {
        if (!add_entry(route, index->column_count > 0 ? condition->keys[i] : text_of(""))) {
            route_index_remove(route);
            return NULL;
        }
    }
    return route;
}

void route_index_remove(struct route *route)
{
    for (uint32_t i = 0; i < route->entry_count; i++) {
        struct route_bucket *emptied = remove_entry(route, i);
        if (emptied != NULL)
            hash_remove(&route->index->buckets, hash_text(key_of(emptied)), emptied);
        free(emptied);
    }
    list_remove(&route->link);
    free(route);
}

struct route_index *route_index_new(const struct condition *condition)
{
    struct route_index *index = calloc(1, sizeof *index + condition->column_count * sizeof(struct key_part));

    if (index == NULL)
        return NULL;
    list_init(&index->routes);
    index->has_ranges = condition->range != NULL;
    if (index->has_ranges)
        index->ranged = condition->range->column;
    index->column_count = condition->column_count;
    for (uint32_t i = 0; i < condition->column_count; i++)
        index->columns[i] = condition->columns[i];
    return index;
}

void route_index_free(struct route_index *index)
{
    if (index == NULL)
        return;
    assert(list_empty(&index->routes));
    hash_free(&index->buckets);
    free(index);
}
