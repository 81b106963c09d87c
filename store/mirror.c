#include "store/mirror.h"

#include "store/mirror_state.h"

#include <stdlib.h>

static bool has_name(const void *entry, const void *name)
{
    return text_is(text_of(name), ((const struct mirror_entry *)entry)->table->name);
}

struct mirror_entry *mirror_find(const struct mirror *mirror, const struct table *table)
{
    return hash_find(&mirror->entries, table_hash_name(text_of(table->name)), has_name, table->name);
}

void mirror_let_go(struct mirror *mirror, struct mirror_entry *entry)
{
    struct error ignored;
    const struct table *table = entry->table;

    shelf_clear(&mirror->shelf);
    if (table->kind == TABLE_STREAM) {
        mirror->stream_bytes -= entry->segments.bytes;
        stream_copy_drop(&entry->segments, mirror->db, table);
    } else if (table->kind == TABLE_VIEW ? !db_exec(mirror->db, &ignored, "DROP VIEW IF EXISTS \"%w\"", table->name)
                                         : !table_copy_drop(&entry->copy, mirror->db, table)) {
        mirror->broken = true;
    }
    entry->held = false;
}

void mirror_keep_to_budget(struct mirror *mirror)
{
    size_t fixed_bytes = mirror->table_bytes + heap_vfs_bytes(mirror->heap);

    while (mirror->stream_bytes > 0 && fixed_bytes + mirror->stream_bytes > mirror->budget_bytes) {
        struct segments *largest = NULL;
        for (size_t i = 0; i < mirror->entries.capacity; i++) {
            struct mirror_entry *entry = mirror->entries.slots[i].item;
            if (entry != NULL && (largest == NULL || entry->segments.bytes > largest->bytes))
                largest = &entry->segments;
        }
        if (largest == NULL)
            return;
        mirror->stream_bytes -= largest->bytes;
        segments_evict_oldest(largest);
        mirror->stream_bytes += largest->bytes;
    }
}

static struct instant time_of(const struct mirror *mirror)
{
    return mirror->db->clock->now(mirror->db->clock);
}

void mirror_set_state(const struct mirror *mirror, struct mirror_entry *entry, const struct stream_state *state)
{
    if (entry->state_known)
        arrival_rate_add(&entry->rate, time_of(mirror), state->next_rowid - entry->state.next_rowid);
    entry->state = *state;
}

bool mirror_stream_state(struct mirror *mirror, const struct table *stream, struct stream_state *state)
{
    pthread_mutex_lock(&mirror->mutex);
    const struct mirror_entry *entry = mirror_find(mirror, stream);
    bool known = entry != NULL && entry->state_known;
    if (known)
        *state = entry->state;
    pthread_mutex_unlock(&mirror->mutex);
    return known;
}

struct db *mirror_enter_table(struct mirror *mirror, const struct table *table)
{
    pthread_mutex_lock(&mirror->mutex);
    const struct mirror_entry *entry = mirror_find(mirror, table);
    if (entry != NULL && entry->held && !mirror->broken)
        return mirror->db;
    pthread_mutex_unlock(&mirror->mutex);
    return NULL;
}

void mirror_leave_table(struct mirror *mirror, const struct table *table, bool intact)
{
    struct error ignored;
    bool begun = !sqlite3_get_autocommit(mirror->db->sqlite);

    intact = intact && db_exec_cached(mirror->db, "COMMIT", &ignored);
    db_roll_back(mirror->db);
    if ((begun && !intact) || table_copy_total_bytes(mirror->db) > mirror_table_budget(mirror))
        mirror_let_go(mirror, mirror_find(mirror, table));
    mirror->table_bytes = table_copy_total_bytes(mirror->db);
    mirror_keep_to_budget(mirror);
    pthread_mutex_unlock(&mirror->mutex);
}

void mirror_drop_table(struct mirror *mirror, const struct table *table)
{
    if (mirror_enter_table(mirror, table) == NULL)
        return;
    mirror_let_go(mirror, mirror_find(mirror, table));
    mirror->table_bytes = table_copy_total_bytes(mirror->db);
    pthread_mutex_unlock(&mirror->mutex);
}

void mirror_append(struct mirror *mirror, const struct table *table, struct batch *rows,
                   const struct stream_state *state, uint64_t seq)
{
    pthread_mutex_lock(&mirror->mutex);
    struct mirror_entry *entry = mirror_find(mirror, table);
    mirror_set_state(mirror, entry, state);
    if (entry->held && table->kind == TABLE_STREAM) {
        mirror->stream_bytes -= entry->segments.bytes;
        segments_append(&entry->segments, rows);
        mirror->stream_bytes += entry->segments.bytes;
        mirror_keep_to_budget(mirror);
    }
    mirror->seq = seq;
    pthread_mutex_unlock(&mirror->mutex);
}

void mirror_skip_to(struct mirror *mirror, uint64_t seq)
{
    pthread_mutex_lock(&mirror->mutex);
    mirror->seq = seq;
    pthread_mutex_unlock(&mirror->mutex);
}

bool mirror_holds(struct mirror *mirror, const struct table *table)
{
    bool held = mirror_enter_table(mirror, table) != NULL;

    if (held)
        pthread_mutex_unlock(&mirror->mutex);
    return held;
}

struct heap_vfs *mirror_heap(const struct mirror *mirror)
{
    return mirror->heap;
}

struct catalog *mirror_catalog(struct mirror *mirror)
{
    pthread_mutex_lock(&mirror->mutex);
    struct catalog *catalog = catalog_retain(mirror->catalog);
    pthread_mutex_unlock(&mirror->mutex);
    return catalog;
}

struct mirror_usage mirror_stream_usage(struct mirror *mirror, const struct table *stream)
{
    struct mirror_usage usage = {0};

    pthread_mutex_lock(&mirror->mutex);
    const struct mirror_entry *entry = mirror_find(mirror, stream);
    if (entry != NULL)
        usage = (struct mirror_usage){entry->segments.rows, entry->segments.bytes, entry->state.next_rowid,
                                      arrival_rate_per_second(&entry->rate, time_of(mirror))};
    pthread_mutex_unlock(&mirror->mutex);
    return usage;
}

struct db *mirror_enter(struct mirror *mirror, uint64_t *seq)
{
    if (pthread_mutex_trylock(&mirror->mutex) != 0)
        return NULL;
    *seq = mirror->seq;
    if (!mirror->broken)
        return mirror->db;
    pthread_mutex_unlock(&mirror->mutex);
    return NULL;
}

struct shelf *mirror_shelf(struct mirror *mirror)
{
    return &mirror->shelf;
}

void mirror_leave(struct mirror *mirror)
{
    pthread_mutex_unlock(&mirror->mutex);
}

struct mirror *mirror_new(size_t budget_bytes, const struct clock *clock, struct error *error)
{
    struct mirror *mirror = calloc(1, sizeof *mirror);

    if (mirror == NULL) {
        error_no_memory(error);
        return NULL;
    }
    pthread_mutex_init(&mirror->mutex, NULL);
    mirror->budget_bytes = budget_bytes;
    mirror->db = db_open(NULL, DB_MEMORY, clock, error);
    /* The disk has judged every row already. Vacuuming hands the pages of a dropped table back. */
    if (mirror->db != NULL && ((mirror->heap = heap_vfs_new()) != NULL || error_no_memory(error)) &&
        db_exec(mirror->db, error,
                "PRAGMA page_size = %d; PRAGMA auto_vacuum = FULL; PRAGMA temp_store = MEMORY;"
                "PRAGMA secure_delete = OFF; PRAGMA foreign_keys = OFF; PRAGMA ignore_check_constraints = ON",
                MEMORY_PAGE_BYTES))
        return mirror;
    mirror_free(mirror);
    return NULL;
}

void mirror_free(struct mirror *mirror)
{
    if (mirror == NULL)
        return;
    shelf_clear(&mirror->shelf);
    for (size_t i = 0; i < mirror->entries.capacity; i++) {
        struct mirror_entry *entry = mirror->entries.slots[i].item;
        if (entry == NULL)
            continue;
        table_copy_close(&entry->copy);
        segments_free(&entry->segments);
        table_release(entry->table);
        free(entry);
    }
    hash_free(&mirror->entries);
    catalog_release(mirror->catalog);
    db_close(mirror->db);
    heap_vfs_free(mirror->heap);
    pthread_mutex_destroy(&mirror->mutex);
    free(mirror);
}
