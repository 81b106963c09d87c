/* What makes two collections the same one: the SQL text, the bound parameters, the pace and the time limit. It is one
 * small allocation, and all that a collection keeps of its query. */
#pragma once

#include "store/request.h"

struct query_key {
    int64_t timeout_ms;
    int64_t every_ms;
    uint32_t size; /* of `bytes` */
    uint32_t sql_size;
    uint32_t parameter_count;
    /* The SQL; then for each parameter its kind, eight bytes of number or size, and any text or blob. */
    char bytes[];
};

/* Parses the SQL and binds its parameters. NULL on failure. Free it with free(). */
struct query_key *query_key_new(const struct query *query, int64_t every_ms, struct error *error);

static inline struct text query_key_sql(const struct query_key *key)
{
    return (struct text){key->bytes, key->sql_size};
}

/* A new batch of one row, with the parameters by number. NULL when memory runs out. */
struct batch *query_key_parameters(const struct query_key *key);

/* All of the key, to hash or to compare. */
static inline struct text query_key_text(const struct query_key *key)
{
    return (struct text){(const char *)key, offsetof(struct query_key, bytes) + key->size};
}
