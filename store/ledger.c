#include "store/ledger.h"

#include "store/file.h"

#include <inttypes.h>
#include <stdlib.h>

struct entry {
    struct producer_mark mark;
    char producer[];
};

bool ledger_load(struct db *db, const char *producer, struct producer_mark *mark, struct error *error)
{
    sqlite3_stmt *select =
        db_cached(db, "SELECT number, accepted, rejected FROM main.weir_producers WHERE id = ?1", error);
    bool ok = select != NULL && db_bind(select, 1, value_text(text_of(producer)));

    *mark = (struct producer_mark){0};
    while (db_next(db, select, &ok, error)) {
        *mark =
            (struct producer_mark){(uint64_t)sqlite3_column_int64(select, 0), (uint64_t)sqlite3_column_int64(select, 1),
                                   (uint64_t)sqlite3_column_int64(select, 2)};
    }
    return ok;
}

static bool store_mark(struct db *db, const char *sql, const char *producer, const struct producer_mark *mark,
                       struct error *error)
{
    return DB_RUN(db, sql, error, value_text(text_of(producer)), value_integer((int64_t)mark->number),
                  value_integer((int64_t)mark->accepted), value_integer((int64_t)mark->rejected));
}

/* Within a day `seen` is left alone, which keeps its index out of the commit. */
bool ledger_save(struct db *db, const char *producer, const struct producer_mark *mark, struct error *error)
{
    static const char update[] = "UPDATE main.weir_producers SET number = ?2, accepted = ?3, rejected = ?4"
                                 " WHERE id = ?1 AND seen = date('now')";
    static const char replace[] = "REPLACE INTO main.weir_producers VALUES (?1, ?2, ?3, ?4, date('now'))";
    static const char prune[] = "DELETE FROM main.weir_producers WHERE seen < date('now', '-7 days')";

    return store_mark(db, update, producer, mark, error) &&
           (sqlite3_changes(db->sqlite) > 0 || store_mark(db, replace, producer, mark, error)) &&
           (mark->number > 1 || db_exec_cached(db, prune, error));
}

bool ledger_judge(struct ingest *ingest, const struct producer_mark *mark, struct error *error)
{
    ingest->mark = *mark;
    ingest->duplicate = ingest->number <= mark->number;
    if (ingest->number <= mark->number + 1)
        return true;
    return error_set(error, mark->number == 0 ? ERROR_NOT_FOUND : ERROR_CONFLICT,
                     "batch %" PRIu64 " of producer \"%s\" came, but the next one to store is %" PRIu64, ingest->number,
                     ingest->producer, mark->number + 1);
}

void ledger_advance(struct ingest *ingest)
{
    ingest->mark.number = ingest->number;
    ingest->mark.accepted += ingest->accepted;
    ingest->mark.rejected += ingest->records.rejection_count + ingest->records.unkept_count;
}

static bool has_producer(const void *entry, const void *producer)
{
    return strcmp(((const struct entry *)entry)->producer, producer) == 0;
}

struct producer_mark *ledger_find(struct ledger *ledger, struct db *db, const char *producer, struct error *error)
{
    struct text id = text_of(producer);
    struct entry *entry = hash_find(&ledger->entries, hash_text(id), has_producer, producer);

    if (entry != NULL)
        return &entry->mark;
    entry = malloc(sizeof *entry + id.size + 1);
    bool ok = entry != NULL
                  ? file_begin_read(db, &(uint64_t){0}, error) && ledger_load(db, producer, &entry->mark, error) &&
                        (hash_add(&ledger->entries, hash_text(id), entry) || error_no_memory(error))
                  : error_no_memory(error);
    db_roll_back(db);
    if (!ok) {
        free(entry);
        return NULL;
    }
    memcpy(entry->producer, producer, id.size + 1);
    return &entry->mark;
}

void ledger_forget(struct ledger *ledger)
{
    for (size_t i = 0; i < ledger->entries.capacity; i++)
        free(ledger->entries.slots[i].item);
    hash_free(&ledger->entries);
}
