#include "store/mirror.h"

#include "base/log.h"
#include "store/stream_copy.h"
#include "store/table_copy.h"

#include <pthread.h>
#include <stdlib.h>

#define RATE_SECONDS 5

struct entry {
    struct table *table;
    bool held; /* memory answers for it */
    struct table_copy copy;
    struct segments segments;
    bool state_known;
    struct stream_state state;
    struct {
        int64_t second, rows;
    } arrivals[RATE_SECONDS];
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

static bool has_name(const void *entry, const void *name)
{
    return text_is(text_of(name), ((const struct entry *)entry)->table->name);
}

static struct entry *find(const struct mirror *mirror, const struct table *table)
{
    return hash_find(&mirror->entries, table_hash_name(text_of(table->name)), has_name, table->name);
}

/* Tables may take this much, which leaves streams some room. */
static size_t table_budget(const struct mirror *mirror)
{
    return mirror->budget_bytes / 4 * 3;
}

static void let_go(struct mirror *mirror, struct entry *entry)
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

static void give_up(struct mirror *mirror, struct entry *entry, const struct error *error)
{
    if (error->code != ERROR_LIMIT)
        log_warning("not_in_memory", entry->table->name, "it is read from disk only: %s", error->message);
    let_go(mirror, entry);
}

static void remove_entry(struct mirror *mirror, struct entry *entry)
{
    if (entry->held)
        let_go(mirror, entry);
    hash_remove(&mirror->entries, table_hash_name(text_of(entry->table->name)), entry);
    table_release(entry->table);
    free(entry);
}

static void keep_to_budget(struct mirror *mirror)
{
    size_t fixed_bytes = mirror->table_bytes + heap_vfs_bytes(mirror->heap);

    while (mirror->stream_bytes > 0 && fixed_bytes + mirror->stream_bytes > mirror->budget_bytes) {
        struct segments *largest = NULL;
        for (size_t i = 0; i < mirror->entries.capacity; i++) {
            struct entry *entry = mirror->entries.slots[i].item;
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

static int64_t second_now(const struct mirror *mirror)
{
    return MAX(mirror->db->clock->now(mirror->db->clock).seconds, 0);
}

static void set_state(const struct mirror *mirror, struct entry *entry, const struct stream_state *state)
{
    int64_t second = second_now(mirror);
    size_t slot = (size_t)(second % RATE_SECONDS);

    if (entry->arrivals[slot].second != second)
        entry->arrivals[slot].rows = 0;
    entry->arrivals[slot].second = second;
    entry->arrivals[slot].rows += entry->state_known ? state->next_rowid - entry->state.next_rowid : 0;
    entry->state = *state;
}

static void load_state(const struct mirror *mirror, struct entry *entry, struct db *disk)
{
    struct stream_state state;
    struct error ignored;
    bool known = entry->table->kind == TABLE_STREAM && stream_state_load(disk, entry->table, &state, &ignored);

    if (known)
        set_state(mirror, entry, &state);
    entry->state_known = known;
}

static void load(struct mirror *mirror, struct db *disk, struct table *table, size_t stream_share_bytes)
{
    struct entry *entry = calloc(1, sizeof *entry);
    struct error error;

    if (entry == NULL || !hash_add(&mirror->entries, table_hash_name(text_of(table->name)), entry)) {
        free(entry);
        return;
    }
    shelf_clear(&mirror->shelf);
    entry->table = table_retain(table);
    load_state(mirror, entry, disk);
    if (table->kind == TABLE_VIEW)
        entry->held = db_exec(mirror->db, &error, "%s", table->sql);
    else if (table->kind == TABLE_PLAIN)
        entry->held = table_copy_load(&entry->copy, mirror->db, disk, table, table_budget(mirror), &error);
    else
        entry->held = stream_copy_load(&entry->segments, mirror->db, disk, table, stream_share_bytes, &error);
    mirror->stream_bytes += entry->segments.bytes;
    if (!entry->held)
        give_up(mirror, entry, &error);
}

/* Tables come first. Each stream then gets an even share of what is left, and passes on what it does not use. */
static void load_missing(struct mirror *mirror, struct db *disk)
{
    const struct catalog *catalog = mirror->catalog;
    size_t streams = 0;

    for (size_t i = 0; i < catalog->count; i++) {
        struct table *table = catalog->tables[i];
        if (table->kind == TABLE_OPAQUE || find(mirror, table) != NULL)
            continue;
        if (table->kind == TABLE_STREAM)
            streams++;
        else
            load(mirror, disk, table, 0);
    }
    mirror->table_bytes = table_copy_total_bytes(mirror->db);
    for (size_t i = 0; i < catalog->count && streams > 0; i++) {
        size_t used = MIN(mirror->table_bytes + mirror->stream_bytes, mirror->budget_bytes);
        if (catalog->tables[i]->kind == TABLE_STREAM && find(mirror, catalog->tables[i]) == NULL)
            load(mirror, disk, catalog->tables[i], (mirror->budget_bytes - used) / streams--);
    }
}

static bool same_shape(const struct table *a, const struct table *b)
{
    return b != NULL && a->kind == b->kind && strcmp(a->sql, b->sql) == 0 &&
           (a->kind == TABLE_STREAM || strcmp(a->index_sql, b->index_sql) == 0);
}

/* Removes each entry that `catalog` does not define in the same way; all of them if it is NULL. */
static void follow_catalog(struct mirror *mirror, const struct catalog *catalog)
{
    for (size_t i = 0; mirror->catalog != NULL && i < mirror->catalog->count; i++) {
        struct entry *entry = find(mirror, mirror->catalog->tables[i]);
        struct table *now = entry && catalog ? catalog_find(catalog, text_of(entry->table->name)) : NULL;
        if (entry == NULL)
            continue;
        if (!same_shape(entry->table, now)) {
            remove_entry(mirror, entry);
            continue;
        }
        table_release(entry->table);
        entry->table = table_retain(now);
    }
}

static void apply(struct mirror *mirror, struct entry *entry, const struct batch *rows)
{
    struct error error = {.code = ERROR_LIMIT};

    if (entry->table->kind == TABLE_STREAM) {
        mirror->stream_bytes -= entry->segments.bytes;
        segments_apply(&entry->segments, rows);
        mirror->stream_bytes += entry->segments.bytes;
    } else if (!table_copy_apply(&entry->copy, mirror->db, entry->table, rows, &error) ||
               table_copy_total_bytes(mirror->db) > table_budget(mirror)) {
        give_up(mirror, entry, &error);
    }
}

void mirror_update(struct mirror *mirror, struct db *disk, struct catalog *catalog, const struct commit *commit)
{
    pthread_mutex_lock(&mirror->mutex);
    mirror->broken = mirror->broken || disk->utf16;
    if (commit->rewound || catalog != mirror->catalog) {
        follow_catalog(mirror, commit->rewound ? NULL : catalog);
        catalog_release(mirror->catalog);
        mirror->catalog = catalog_retain(catalog);
    }
    for (size_t i = 0; i < commit->change_count; i++) {
        const struct change *change = &commit->changes[i];
        struct entry *entry = find(mirror, change->table);
        if (entry != NULL && change->rows == NULL) {
            remove_entry(mirror, entry);
        } else if (entry != NULL) {
            load_state(mirror, entry, disk);
            if (entry->held)
                apply(mirror, entry, change->rows);
        }
    }
    load_missing(mirror, disk);
    keep_to_budget(mirror);
    mirror->seq = commit->seq;
    pthread_mutex_unlock(&mirror->mutex);
}

void mirror_load_states(struct mirror *mirror, struct db *disk)
{
    pthread_mutex_lock(&mirror->mutex);
    for (size_t i = 0; i < mirror->entries.capacity; i++) {
        if (mirror->entries.slots[i].item != NULL)
            load_state(mirror, mirror->entries.slots[i].item, disk);
    }
    pthread_mutex_unlock(&mirror->mutex);
}

bool mirror_stream_state(struct mirror *mirror, const struct table *stream, struct stream_state *state)
{
    pthread_mutex_lock(&mirror->mutex);
    const struct entry *entry = find(mirror, stream);
    bool known = entry != NULL && entry->state_known;
    if (known)
        *state = entry->state;
    pthread_mutex_unlock(&mirror->mutex);
    return known;
}

struct db *mirror_enter_table(struct mirror *mirror, const struct table *table)
{
    pthread_mutex_lock(&mirror->mutex);
    const struct entry *entry = find(mirror, table);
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
    if ((begun && !intact) || table_copy_total_bytes(mirror->db) > table_budget(mirror))
        let_go(mirror, find(mirror, table));
    mirror->table_bytes = table_copy_total_bytes(mirror->db);
    keep_to_budget(mirror);
    pthread_mutex_unlock(&mirror->mutex);
}

void mirror_drop_table(struct mirror *mirror, const struct table *table)
{
    if (mirror_enter_table(mirror, table) == NULL)
        return;
    let_go(mirror, find(mirror, table));
    mirror->table_bytes = table_copy_total_bytes(mirror->db);
    pthread_mutex_unlock(&mirror->mutex);
}

void mirror_append(struct mirror *mirror, const struct table *table, struct batch *rows,
                   const struct stream_state *state, uint64_t seq)
{
    pthread_mutex_lock(&mirror->mutex);
    struct entry *entry = find(mirror, table);
    set_state(mirror, entry, state);
    if (entry->held && table->kind == TABLE_STREAM) {
        mirror->stream_bytes -= entry->segments.bytes;
        segments_append(&entry->segments, rows);
        mirror->stream_bytes += entry->segments.bytes;
        keep_to_budget(mirror);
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
    const struct entry *entry = find(mirror, stream);
    if (entry != NULL)
        usage = (struct mirror_usage){entry->segments.rows, entry->segments.bytes, entry->state.next_rowid, 0};
    struct instant now = mirror->db->clock->now(mirror->db->clock);
    for (size_t i = 0; entry != NULL && i < RATE_SECONDS; i++) {
        if (entry->arrivals[i].second > now.seconds - RATE_SECONDS) /* the current second is a part of one */
            usage.rows_per_second += (double)entry->arrivals[i].rows / (RATE_SECONDS - 1 + now.nanoseconds / 1e9);
    }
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
        struct entry *entry = mirror->entries.slots[i].item;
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
