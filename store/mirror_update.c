/* Brings memory to what the file holds, on the writer's thread; mirror.h has the contract. */
#include "base/log.h"
#include "store/mirror_state.h"

#include <stdlib.h>

static void give_up(struct mirror *mirror, struct mirror_entry *entry, const struct error *error)
{
    if (error->code != ERROR_LIMIT)
        log_warning("not_in_memory", entry->table->name, "it is read from disk only: %s", error->message);
    mirror_let_go(mirror, entry);
}

static void remove_entry(struct mirror *mirror, struct mirror_entry *entry)
{
    if (entry->held)
        mirror_let_go(mirror, entry);
    hash_remove(&mirror->entries, table_hash_name(text_of(entry->table->name)), entry);
    table_release(entry->table);
    free(entry);
}

static void load_state(const struct mirror *mirror, struct mirror_entry *entry, struct db *disk)
{
    struct stream_state state;
    struct error ignored;
    bool known = entry->table->kind == TABLE_STREAM && stream_state_load(disk, entry->table, &state, &ignored);

    if (known)
        mirror_set_state(mirror, entry, &state);
    entry->state_known = known;
}

static void load(struct mirror *mirror, struct db *disk, struct table *table, size_t stream_share_bytes)
{
    struct mirror_entry *entry = calloc(1, sizeof *entry);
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
        entry->held = table_copy_load(&entry->copy, mirror->db, disk, table, mirror_table_budget(mirror), &error);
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
        if (table->kind == TABLE_OPAQUE || mirror_find(mirror, table) != NULL)
            continue;
        if (table->kind == TABLE_STREAM)
            streams++;
        else
            load(mirror, disk, table, 0);
    }
    mirror->table_bytes = table_copy_total_bytes(mirror->db);
    for (size_t i = 0; i < catalog->count && streams > 0; i++) {
        size_t used = MIN(mirror->table_bytes + mirror->stream_bytes, mirror->budget_bytes);
        if (catalog->tables[i]->kind == TABLE_STREAM && mirror_find(mirror, catalog->tables[i]) == NULL)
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
        struct mirror_entry *entry = mirror_find(mirror, mirror->catalog->tables[i]);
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

static void apply(struct mirror *mirror, struct mirror_entry *entry, const struct batch *rows)
{
    struct error error = {.code = ERROR_LIMIT};

    if (entry->table->kind == TABLE_STREAM) {
        mirror->stream_bytes -= entry->segments.bytes;
        segments_apply(&entry->segments, rows);
        mirror->stream_bytes += entry->segments.bytes;
    } else if (!table_copy_apply(&entry->copy, mirror->db, entry->table, rows, &error) ||
               table_copy_total_bytes(mirror->db) > mirror_table_budget(mirror)) {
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
        struct mirror_entry *entry = mirror_find(mirror, change->table);
        if (entry != NULL && change->rows == NULL) {
            remove_entry(mirror, entry);
        } else if (entry != NULL) {
            load_state(mirror, entry, disk);
            if (entry->held)
                apply(mirror, entry, change->rows);
        }
    }
    load_missing(mirror, disk);
    mirror_keep_to_budget(mirror);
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
