/* Puts a backup in the place of the data file, on the writer's thread and while no read runs.
 *
 * SQLite finds a file's log by its name, so both files are closed and without a log when one takes the other's name.
 * Until the new one is loaded, the old one has a second name, by which it can come back. */
#include "base/disk.h"
#include "store/file.h"
#include "store/internal.h"
#include "store/replica_place.h"
#include "store/writer_state.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_NAME_BYTES (PATH_MAX + 16)
#define SPARE_NAME "%s-copy-old"

static bool fold_log(struct db *db, struct error *error)
{
    db_roll_back(db);
    return sqlite3_wal_checkpoint_v2(db->sqlite, "main", SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL) == SQLITE_OK ||
           db_fail(db, error);
}

static bool check_backup(const char *path, const struct clock *clock, struct error *error)
{
    struct db *db = disk_remove_companions(path, error) ? file_open_writer(path, clock, error) : NULL;
    enum file_standing standing = FILE_EMPTY;
    struct log_place place;
    bool ok = db != NULL && place_read(db, &standing, &place, error) &&
              (standing == FILE_MEMBER || error_set(error, ERROR_INVALID, "it is not the file of a cluster's node")) &&
              fold_log(db, error);

    db_close(db);
    return (ok && disk_remove_companions(path, error)) || error_context(error, "cannot use %s", path);
}

/* The data file must have no log that it needs. */
static bool move_over(const char *from, const char *data_path, struct error *error)
{
    return disk_remove_companions(data_path, error) && disk_sync_folder(data_path, error) &&
           (rename(from, data_path) == 0 || disk_fail("rename", from, error)) && disk_sync_folder(data_path, error);
}

/* Hold the describer's mutex for both. */
static void disconnect(struct writer *writer, struct store *store)
{
    store->replica.disconnected = true;
    db_close(store->describer);
    store->describer = NULL;
    readers_close_idle(store->readers);
    writer_disconnect(writer);
    error_fill(&writer->divergence, ERROR_UNAVAILABLE, "the data file could not be opened again");
}

static bool reconnect(struct writer *writer, struct store *store, struct error *error)
{
    heap_vfs_clear(mirror_heap(writer->mirror));
    store->replica.disconnected = !writer_connect(writer, error);
    if (store->replica.disconnected)
        writer_disconnect(writer);
    return !store->replica.disconnected;
}

/* `moved` says whether `from` has lost its name. */
static bool switch_to(struct writer *writer, struct store *store, const char *from, const char *data_path, bool *moved,
                      struct error *error)
{
    pthread_mutex_lock(&store->replica.describer_mutex);
    disconnect(writer, store);
    bool ok = move_over(from, data_path, error) && reconnect(writer, store, error);
    pthread_mutex_unlock(&store->replica.describer_mutex);
    *moved = access(from, F_OK) != 0;
    return ok;
}

bool replica_reload(struct writer *writer, struct store *store, struct error *error)
{
    struct replica *replica = &store->replica;

    if (writer->session.db == NULL) {
        pthread_mutex_lock(&replica->describer_mutex);
        bool connected = reconnect(writer, store, error);
        pthread_mutex_unlock(&replica->describer_mutex);
        if (!connected)
            return false;
    }
    if ((replica->accounts = accounts_load(writer->session.db, error)) == NULL ||
        !writer_load(writer, &store->group.commit, error)) {
        accounts_free(replica->accounts);
        replica->accounts = NULL;
        return false;
    }
    store->job.catalog = catalog_retain(writer->session.catalog);
    return true;
}

/* Returns whether the new file is loaded. *replaced says whether the data file's name is that file's in any case. */
static bool install(struct writer *writer, struct store *store, const char *data_path, const char *kept_path,
                    bool *replaced, struct error *error)
{
    struct error ignored;
    bool restored = false;

    if (switch_to(writer, store, store->replica.replacement.path, data_path, replaced, error) &&
        replica_reload(writer, store, error))
        return true;
    if (*replaced)
        switch_to(writer, store, kept_path, data_path, &restored, &ignored);
    else
        unlink(kept_path);
    *replaced = *replaced && !restored;
    writer->doubts_file = !replica_reload(writer, store, &ignored);
    return false;
}

/* Takes over the new file's lock. */
static bool replace(struct writer *writer, struct store *store, const char *data_path, int lock_fd, struct error *error)
{
    const struct replacement *replacement = &store->replica.replacement;
    char spare_path[MAX_NAME_BYTES];
    const char *kept_path = replacement->old_path ? replacement->old_path : spare_path;
    bool replaced = false;

    snprintf(spare_path, sizeof spare_path, SPARE_NAME, writer->options->path);
    unlink(spare_path);
    bool ok = (fchmod(lock_fd, 0600) == 0 || disk_fail("change the mode of", replacement->path, error)) &&
              check_backup(replacement->path, writer->options->clock, error) &&
              (writer->session.db != NULL || error_set(error, ERROR_UNAVAILABLE, "the data file is not open")) &&
              fold_log(writer->session.db, error) &&
              (link(data_path, kept_path) == 0 || disk_fail("keep the old file as", kept_path, error)) &&
              install(writer, store, data_path, kept_path, &replaced, error);
    if (ok) {
        unlink(spare_path);
        writer->disowned = writer->doubts_file = false;
    }
    close(replaced ? store->lock_fd : lock_fd);
    store->lock_fd = replaced ? lock_fd : store->lock_fd;
    return ok;
}

void replica_remove_spare(const char *data_path)
{
    char spare_path[MAX_NAME_BYTES];

    snprintf(spare_path, sizeof spare_path, SPARE_NAME, data_path);
    unlink(spare_path);
}

bool replica_run_replacement(struct writer *writer, struct store *store, struct error *error)
{
    const char *path = store->replica.replacement.path;
    char data_path[PATH_MAX];

    if (path == NULL)
        return error_no_memory(error);
    if (realpath(writer->options->path, data_path) == NULL)
        return disk_fail("find", writer->options->path, error);
    if (access(path, F_OK) != 0)
        return disk_fail("find", path, error);
    int lock_fd = file_lock(path, error);
    return lock_fd >= 0 ? replace(writer, store, data_path, lock_fd, error)
                        : error_context(error, "cannot use %s", path);
}
