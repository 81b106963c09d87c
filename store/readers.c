#include "store/readers.h"

#include "store/file.h"
#include "store/system_tables.h"
#include "store/transient.h"

#include <pthread.h>
#include <stdlib.h>

#define MAX_IDLE_READERS 8

struct readers {
    const char *path;
    const struct clock *clock;
    struct mirror *mirror;
    struct census *census;
    pthread_mutex_t mutex; /* guards the rest */
    struct db *idle[MAX_IDLE_READERS];
    size_t idle_count;
};

struct readers *readers_new(const char *path, const struct clock *clock, struct mirror *mirror, struct census *census,
                            struct error *error)
{
    struct readers *readers = calloc(1, sizeof *readers);

    if (readers == NULL) {
        error_no_memory(error);
        return NULL;
    }
    *readers = (struct readers){.path = path, .clock = clock, .mirror = mirror, .census = census};
    pthread_mutex_init(&readers->mutex, NULL);
    return readers;
}

struct db *readers_take(struct readers *readers, struct error *error)
{
    pthread_mutex_lock(&readers->mutex);
    struct db *db = readers->idle_count > 0 ? readers->idle[--readers->idle_count] : NULL;
    pthread_mutex_unlock(&readers->mutex);
    if (db != NULL)
        return db;
    db = db_open(readers->path, DB_READER, readers->clock, error);
    /* So that PRAGMA foreign_keys tells what holds for writes. */
    if (db != NULL && db_exec(db, error, "PRAGMA foreign_keys = ON") && file_follow_dialect(db, error) &&
        transient_attach(db, mirror_heap(readers->mirror), error) &&
        system_tables_add(db, readers->mirror, readers->census, error))
        return db;
    db_close(db);
    return NULL;
}

void readers_give_back(struct readers *readers, struct db *db)
{
    pthread_mutex_lock(&readers->mutex);
    bool kept = readers->idle_count < MAX_IDLE_READERS;
    if (kept)
        readers->idle[readers->idle_count++] = db;
    pthread_mutex_unlock(&readers->mutex);
    if (!kept)
        db_close(db);
}

void readers_close_idle(struct readers *readers)
{
    pthread_mutex_lock(&readers->mutex);
    while (readers->idle_count > 0)
        db_close(readers->idle[--readers->idle_count]);
    pthread_mutex_unlock(&readers->mutex);
}

void readers_free(struct readers *readers)
{
    if (readers == NULL)
        return;
    readers_close_idle(readers);
    pthread_mutex_destroy(&readers->mutex);
    free(readers);
}
