#include "notify/router.h"

#include "base/bounds.h"
#include "notify/route_index.h"

#include <stdlib.h>

#define MAX_KEPT_KEY_BYTES (64 * KIB)

struct routed_table {
    struct list indexes;
    struct hash_table by_columns; /* the same indexes */
    char name[];
};

static bool has_name(const void *table, const void *name)
{
    return text_is(text_of(name), ((const struct routed_table *)table)->name);
}

static struct routed_table *table_for(struct router *router, const char *name)
{
    uint64_t hash = table_hash_name(text_of(name));
    struct routed_table *table = hash_find(&router->tables, hash, has_name, name);

    if (table != NULL)
        return table;
    table = calloc(1, sizeof *table + strlen(name) + 1);
    if (table == NULL || !hash_add(&router->tables, hash, table)) {
        free(table);
        return NULL;
    }
    list_init(&table->indexes);
    memcpy(table->name, name, strlen(name) + 1);
    return table;
}

static uint64_t hash_part(uint64_t hash, struct key_part part)
{
    return hash_integer(hash + ((uint64_t)part.collation << 32 | part.column) + 1);
}

static uint64_t hash_columns(const struct condition *condition)
{
    uint64_t hash = condition->column_count;

    for (uint32_t i = 0; i < condition->column_count; i++)
        hash = hash_part(hash, condition->columns[i]);
    return condition->range ? hash_part(hash, condition->range->column) : hash;
}

static bool has_columns(const void *item, const void *key)
{
    const struct route_index *index = item;
    const struct condition *condition = key;
    size_t size = condition->column_count * sizeof(struct key_part);

    return index->column_count == condition->column_count && index->has_ranges == (condition->range != NULL) &&
           (size == 0 || memcmp(index->columns, condition->columns, size) == 0) &&
           (!index->has_ranges || memcmp(&index->ranged, &condition->range->column, sizeof index->ranged) == 0);
}

static struct route_index *index_for(struct routed_table *table, const struct condition *condition)
{
    uint64_t hash = hash_columns(condition);
    struct route_index *index = hash_find(&table->by_columns, hash, has_columns, condition);

    if (index != NULL)
        return index;
    index = route_index_new(condition);
    if (index == NULL || !hash_add(&table->by_columns, hash, index)) {
        route_index_free(index);
        return NULL;
    }
    index->table = table;
    index->hash = hash;
    list_append(&table->indexes, &index->link);
    return index;
}

/* Frees what has no routes left. Without a table there is no index; either may be NULL. */
static void prune(struct router *router, struct routed_table *table, struct route_index *index)
{
    if (index != NULL && list_empty(&index->routes)) {
        list_remove(&index->link);
        hash_remove(&table->by_columns, index->hash, index);
        route_index_free(index);
    }
    if (table != NULL && list_empty(&table->indexes)) {
        hash_remove(&router->tables, table_hash_name(text_of(table->name)), table);
        hash_free(&table->by_columns);
        free(table);
    }
    if (router->tables.count == 0) {
        hash_free(&router->tables);
        buffer_free(&router->keys);
    }
}

struct route *router_add(struct router *router, const char *table, const struct condition *condition, void *owner)
{
    struct routed_table *routed = table_for(router, table);
    struct route_index *index = routed ? index_for(routed, condition) : NULL;
    struct route *route = index ? route_index_add(index, condition, owner) : NULL;

    if (route == NULL)
        prune(router, routed, index);
    return route;
}

void router_remove(struct router *router, struct route *route)
{
    if (route == NULL)
        return;
    struct route_index *index = route->index;
    route_index_remove(route);
    prune(router, index->table, index);
}

void router_send(struct router *router, const struct change *change, route_fn *take)
{
    const char *name = change->table->name;
    struct routed_table *table = hash_find(&router->tables, table_hash_name(text_of(name)), has_name, name);

    if (table == NULL || (change->rows != NULL && change->rows->row_count == 0))
        return;
    LIST_EACH(link, &table->indexes)
        route_index_send(CONTAINER_OF(link, struct route_index, link), change->rows, router, take);
    if (router->keys.capacity > MAX_KEPT_KEY_BYTES)
        buffer_free(&router->keys);
}
