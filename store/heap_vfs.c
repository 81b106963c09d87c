#include "store/heap_vfs.h"

#include "store/heap_file.h"

#include <pthread.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct heap_vfs {
    sqlite3_vfs base;
    char name[32];
    pthread_mutex_t mutex; /* guards the rest */
    struct heap_file database, log, index;
    int database_readers;
    int index_users;
    int index_locks[SQLITE_SHM_NLOCK]; /* how many share each, or -1 when one has it alone */
};

struct handle {
    sqlite3_file base;
    struct heap_vfs *vfs;
    struct heap_file *file;
    struct heap_file own; /* for a journal, which nobody else opens */
    bool reads, uses_index;
    unsigned index_locks; /* a bit for each that it holds */
};

static struct handle *enter(sqlite3_file *file)
{
    pthread_mutex_lock(&((struct handle *)file)->vfs->mutex);
    return (struct handle *)file;
}

static int leave(struct handle *handle, int status)
{
    pthread_mutex_unlock(&handle->vfs->mutex);
    return status;
}

static int read_file(sqlite3_file *file, void *bytes, int size, sqlite3_int64 offset)
{
    struct handle *handle = enter(file);

    return leave(handle, heap_file_read(handle->file, bytes, (size_t)size, (size_t)offset) ? SQLITE_OK
                                                                                           : SQLITE_IOERR_SHORT_READ);
}

static int write_file(sqlite3_file *file, const void *bytes, int size, sqlite3_int64 offset)
{
    struct handle *handle = enter(file);

    return leave(handle,
                 heap_file_write(handle->file, bytes, (size_t)size, (size_t)offset) ? SQLITE_OK : SQLITE_IOERR_NOMEM);
}

static int truncate_file(sqlite3_file *file, sqlite3_int64 size)
{
    struct handle *handle = enter(file);

    heap_file_truncate(handle->file, (size_t)size);
    return leave(handle, SQLITE_OK);
}

static int measure_file(sqlite3_file *file, sqlite3_int64 *size)
{
    struct handle *handle = enter(file);

    *size = (sqlite3_int64)handle->file->size;
    return leave(handle, SQLITE_OK);
}

/* In WAL mode each connection keeps a shared lock, and asks for more only to learn whether it is the last to close. */
static int set_lock(sqlite3_file *file, int level)
{
    struct handle *handle = enter(file);
    bool reads = level >= SQLITE_LOCK_SHARED;

    handle->vfs->database_readers += reads - handle->reads;
    handle->reads = reads;
    return leave(handle, level > SQLITE_LOCK_SHARED && handle->vfs->database_readers > 1 ? SQLITE_BUSY : SQLITE_OK);
}

static int close_file(sqlite3_file *file)
{
    heap_file_truncate(&((struct handle *)file)->own, 0);
    return set_lock(file, SQLITE_LOCK_NONE);
}

static int sync_file(sqlite3_file *file, int flags)
{
    (void)file, (void)flags;
    return SQLITE_OK;
}

static int check_reserved(sqlite3_file *file, int *reserved)
{
    (void)file;
    *reserved = 0;
    return SQLITE_OK;
}

static int control_file(sqlite3_file *file, int operation, void *argument)
{
    (void)file, (void)operation, (void)argument;
    return SQLITE_NOTFOUND;
}

static int describe_device(sqlite3_file *file)
{
    (void)file;
    return SQLITE_IOCAP_POWERSAFE_OVERWRITE | SQLITE_IOCAP_SEQUENTIAL;
}

static int map_index(sqlite3_file *file, int region, int size, int extend, void volatile **memory)
{
    struct handle *handle = enter(file);

    handle->vfs->index_users += !handle->uses_index;
    handle->uses_index = true;
    *memory = size <= HEAP_CHUNK_BYTES ? heap_file_chunk(&handle->vfs->index, (size_t)region, extend != 0) : NULL;
    return leave(handle, *memory == NULL && extend ? SQLITE_IOERR_NOMEM : SQLITE_OK);
}

static int lock_index(sqlite3_file *file, int first, int count, int flags)
{
    struct handle *handle = enter(file);
    int *locks = handle->vfs->index_locks;
    bool taking = (flags & SQLITE_SHM_LOCK) != 0;
    bool alone = (flags & SQLITE_SHM_EXCLUSIVE) != 0;

    for (int i = first; taking && i < first + count; i++) {
        if ((handle->index_locks >> i & 1) == 0 && (alone ? locks[i] != 0 : locks[i] < 0))
            return leave(handle, SQLITE_BUSY);
    }
    for (int i = first; i < first + count; i++) {
        if ((handle->index_locks >> i & 1) == taking)
            continue;
        handle->index_locks ^= 1U << i;
        if (taking)
            locks[i] = alone ? -1 : locks[i] + 1;
        else
            locks[i] = locks[i] < 0 ? 0 : locks[i] - 1;
    }
    return leave(handle, SQLITE_OK);
}

static void fence_index(sqlite3_file *file)
{
    leave(enter(file), SQLITE_OK);
}

static int unmap_index(sqlite3_file *file, int remove)
{
    (void)remove;
    lock_index(file, 0, SQLITE_SHM_NLOCK, SQLITE_SHM_UNLOCK);
    struct handle *handle = enter(file);
    handle->vfs->index_users -= handle->uses_index;
    handle->uses_index = false;
    if (handle->vfs->index_users == 0)
        heap_file_truncate(&handle->vfs->index, 0);
    return leave(handle, SQLITE_OK);
}

static int open_file(sqlite3_vfs *base, const char *name, sqlite3_file *file, int flags, int *opened_flags)
{
    static const sqlite3_io_methods methods = {
        .iVersion = 2,
        .xClose = close_file,
        .xRead = read_file,
        .xWrite = write_file,
        .xTruncate = truncate_file,
        .xSync = sync_file,
        .xFileSize = measure_file,
        .xLock = set_lock,
        .xUnlock = set_lock,
        .xCheckReservedLock = check_reserved,
        .xFileControl = control_file,
        .xDeviceCharacteristics = describe_device,
        .xShmMap = map_index,
        .xShmLock = lock_index,
        .xShmBarrier = fence_index,
        .xShmUnmap = unmap_index,
    };
    struct heap_vfs *vfs = (struct heap_vfs *)base;
    struct handle *handle = (struct handle *)file;

    (void)name;
    *handle = (struct handle){.base = {&methods}, .vfs = vfs, .file = &handle->own};
    if (flags & (SQLITE_OPEN_MAIN_DB | SQLITE_OPEN_WAL))
        handle->file = flags & SQLITE_OPEN_WAL ? &vfs->log : &vfs->database;
    if (opened_flags != NULL)
        *opened_flags = flags;
    return SQLITE_OK;
}

static bool is_log(const char *name)
{
    return strcmp(name, HEAP_DATABASE_NAME "-wal") == 0;
}

static int delete_file(sqlite3_vfs *base, const char *name, int sync)
{
    struct heap_vfs *vfs = (struct heap_vfs *)base;

    (void)sync;
    pthread_mutex_lock(&vfs->mutex);
    if (is_log(name))
        heap_file_truncate(&vfs->log, 0);
    pthread_mutex_unlock(&vfs->mutex);
    return SQLITE_OK;
}

static int find_file(sqlite3_vfs *base, const char *name, int flags, int *found)
{
    struct heap_vfs *vfs = (struct heap_vfs *)base;

    (void)flags;
    pthread_mutex_lock(&vfs->mutex);
    *found = is_log(name) && vfs->log.size > 0;
    pthread_mutex_unlock(&vfs->mutex);
    return SQLITE_OK;
}

static int resolve_name(sqlite3_vfs *base, const char *name, int size, char *resolved)
{
    (void)base;
    snprintf(resolved, (size_t)size, "%s", name);
    return SQLITE_OK;
}

struct heap_vfs *heap_vfs_new(void)
{
    const sqlite3_vfs *system = sqlite3_vfs_find(NULL);
    struct heap_vfs *vfs = system ? calloc(1, sizeof *vfs) : NULL;

    if (vfs == NULL)
        return NULL;
    snprintf(vfs->name, sizeof vfs->name, "weir-heap-%p", (void *)vfs);
    vfs->base = (sqlite3_vfs){
        .iVersion = 1,
        .szOsFile = sizeof(struct handle),
        .mxPathname = 64,
        .zName = vfs->name,
        .xOpen = open_file,
        .xDelete = delete_file,
        .xAccess = find_file,
        .xFullPathname = resolve_name,
        .xRandomness = system->xRandomness,
        .xSleep = system->xSleep,
        .xCurrentTime = system->xCurrentTime,
    };
    pthread_mutex_init(&vfs->mutex, NULL);
    sqlite3_vfs_register(&vfs->base, 0);
    return vfs;
}

const char *heap_vfs_name(const struct heap_vfs *vfs)
{
    return vfs->name;
}

size_t heap_vfs_bytes(struct heap_vfs *vfs)
{
    pthread_mutex_lock(&vfs->mutex);
    size_t bytes = vfs->database.size + vfs->log.size;
    pthread_mutex_unlock(&vfs->mutex);
    return bytes;
}

void heap_vfs_clear(struct heap_vfs *vfs)
{
    pthread_mutex_lock(&vfs->mutex);
    heap_file_truncate(&vfs->database, 0);
    heap_file_truncate(&vfs->log, 0);
    heap_file_truncate(&vfs->index, 0);
    pthread_mutex_unlock(&vfs->mutex);
}

void heap_vfs_free(struct heap_vfs *vfs)
{
    if (vfs == NULL)
        return;
    sqlite3_vfs_unregister(&vfs->base);
    heap_vfs_clear(vfs);
    pthread_mutex_destroy(&vfs->mutex);
    free(vfs);
}
