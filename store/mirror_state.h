/* What mirror.c shares with mirror_update.c. Call each function with the mutex held. */
#pragma once

#include "store/arrival_rate.h"
#include "store/mirror.h"
#include "store/stream_copy.h"
#include "store/table_copy.h"

#include <pthread.h>

struct mirror_entry {
    struct table *table;
    bool held; /* memory answers for it */
    struct table_copy copy;
    struct segments segments;
    bool state_known;
    struct stream_state state;
    struct arrival_rate rate;
};

struct mirror {
    pthread_mutex_t mutex;
    struct db *db;
    struct shelf shelf;
    struct heap_vfs *heap;
    size_t budget_bytes;
    size_t table_bytes;
    size_t stream_bytes;
    uint64_t seq;
    struct catalog *catalog;
    struct hash_table entries; /* by name */
    bool broken;               /* memory would answer wrongly: the file is UTF-16, or something could not be dropped */
};

/* Tables may take this much, which leaves streams some room. */
static inline size_t mirror_table_budget(const struct mirror *mirror)
{
    return mirror->budget_bytes / 4 * 3;
}

/* The entry with the table's name, or NULL. */
struct mirror_entry *mirror_find(const struct mirror *mirror, const struct table *table);
/* Drops what memory holds of it. The entry stays, so it is not loaded again. */
void mirror_let_go(struct mirror *mirror, struct mirror_entry *entry);
/* Evicts the oldest rows of the largest streams until the rest fits. */
void mirror_keep_to_budget(struct mirror *mirror);
/* Also counts the rows that have come since the last state. */
void mirror_set_state(const struct mirror *mirror, struct mirror_entry *entry, const struct stream_state *state);
