#include "notify/router.h"

#include <stdlib.h>

struct routed_table {
    struct list indexes;
    char name[];
};

struct index {
    struct list link;
    struct routed_table *table;
    struct hash_table buckets;
    uint32_t column_count;
    struct key_part columns[];
};

struct bucket {
    struct list routes;
    struct index *index;
    size_t key_size;
    char key[];
};

static bool has_name(const void *table, const void *name)
{
    return text_is(text_of(name), ((const struct routed_table *)table)->name);
}

static bool has_key(const void *item, const void *key)
{
    const struct bucket *bucket = item;

    return text_equal((struct text){bucket->key, bucket->key_size}, *(const struct text *)key);
}

static struct routed_table *table_for(struct router *router, const char *name)
{
    uint64_t hash = table_hash_name(text_of(name));
    struct routed_table *table = hash_find(&router->tables, hash, has_name, name);

    if (table != NULL)
        return table;
    table = malloc(sizeof *table + strlen(name) + 1);
    if (table == NULL || !hash_add(&router->tables, hash, table)) {
        free(table);
        return NULL;
    }
    list_init(&table->indexes);
    memcpy(table->name, name, strlen(name) + 1);
    return table;
}

static struct index *index_for(struct routed_table *table, const struct condition *condition)
{
    size_t size = condition->column_count * sizeof(struct key_part);

    LIST_EACH(link, &table->indexes) {
        struct index *index = CONTAINER_OF(link, struct index, link);
        if (index->column_count == condition->column_count &&
            (size == 0 || memcmp(index->columns, condition->columns, size) == 0))
            return index;
    }
    struct index *index = malloc(sizeof *index + size);
    if (index == NULL)
        return NULL;
    *index = (struct index){.table = table, .column_count = condition->column_count};
    for (uint32_t i = 0; i < condition->column_count; i++)
        index->columns[i] = condition->columns[i];
    list_append(&table->indexes, &index->link);
    return index;
}

static struct bucket *bucket_for(struct index *index, struct text key)
{
    struct bucket *bucket = hash_find(&index->buckets, hash_text(key), has_key, &key);

    if (bucket != NULL)
        return bucket;
    bucket = malloc(sizeof *bucket + key.size);
    if (bucket == NULL || !hash_add(&index->buckets, hash_text(key), bucket)) {
        free(bucket);
        return NULL;
    }
    *bucket = (struct bucket){.index = index, .key_size = key.size};
    list_init(&bucket->routes);
    if (key.size > 0)
        memcpy(bucket->key, key.bytes, key.size);
    return bucket;
}

/* Frees what has no routes left. Either may be NULL. */
static void prune(struct router *router, struct routed_table *table, struct index *index)
{
    if (index != NULL && index->buckets.count == 0) {
        list_remove(&index->link);
        hash_free(&index->buckets);
        free(index);
    }
    if (table != NULL && list_empty(&table->indexes)) {
        hash_remove(&router->tables, table_hash_name(text_of(table->name)), table);
        free(table);
    }
    if (router->tables.count == 0) {
        hash_free(&router->tables);
        buffer_free(&router->key);
    }
}

bool router_add(struct router *router, struct route *route, const char *table, const struct condition *condition,
                void *owner)
{
    struct routed_table *routed = table_for(router, table);
    struct index *index = routed ? index_for(routed, condition) : NULL;

    route->owner = owner;
    route->bucket = index ? bucket_for(index, condition->key) : NULL;
    if (route->bucket == NULL) {
        prune(router, routed, index);
        return false;
    }
    list_append(&route->bucket->routes, &route->link);
    return true;
}

void router_remove(struct router *router, struct route *route)
{
    struct bucket *bucket = route->bucket;

    list_remove(&route->link);
    route->bucket = NULL;
    if (bucket == NULL || !list_empty(&bucket->routes))
        return;
    struct index *index = bucket->index;
    hash_remove(&index->buckets, hash_text((struct text){bucket->key, bucket->key_size}), bucket);
    free(bucket);
    prune(router, index->table, index);
}

static void send_to(const struct bucket *bucket, const struct batch *rows, uint32_t first, uint32_t end, route_fn *take)
{
    if (bucket == NULL)
        return;
    LIST_EACH(link, &bucket->routes)
        take(CONTAINER_OF(link, struct route, link)->owner, rows, first, end);
}

static void send_to_all(const struct index *index, const struct batch *rows, route_fn *take)
{
    for (size_t i = 0; i < index->buckets.capacity; i++)
        send_to(index->buckets.slots[i].item, rows, 0, rows ? rows->row_count : 0, take);
}

/* False when memory runs out. No key holds a NULL, so a row with one finds nothing. */
static bool send_by_key(struct buffer *key, const struct index *index, const struct batch *rows, route_fn *take)
{
    for (uint32_t row = 0; row < rows->row_count; row++) {
        buffer_clear(key);
        for (uint32_t i = 0; i < index->column_count; i++)
            value_append_key(key, batch_get(rows, row, index->columns[i].column), index->columns[i].collation);
        if (key->failed)
            return false;
        struct text text = buffer_text(key);
        send_to(hash_find(&index->buckets, hash_text(text), has_key, &text), rows, row, row + 1, take);
    }
    return true;
}

void router_send(struct router *router, const struct change *change, route_fn *take)
{
    const char *name = change->table->name;
    struct routed_table *table = hash_find(&router->tables, table_hash_name(text_of(name)), has_name, name);

    if (table == NULL || (change->rows != NULL && change->rows->row_count == 0))
        return;
    LIST_EACH(link, &table->indexes) {
        const struct index *index = CONTAINER_OF(link, struct index, link);
        if (index->column_count == 0 || change->rows == NULL)
            send_to_all(index, change->rows, take);
        else if (!send_by_key(&router->key, index, change->rows, take))
            send_to_all(index, NULL, take);
    }
}
