#include "base/random.h"
#include "tests/unit/faults/support.h"

#include <fcntl.h>
#include <sqlite3.h>
#include <stdio.h>
#include <unistd.h>

#define MAX_OPERATIONS 4096
#define SECTOR_BYTES 512

enum part { PART_DATABASE, PART_LOG, PART_JOURNAL, PART_OTHER };
static const char *const suffixes[] = {"", "-wal", "-journal", "-shm"};

struct operation {
    enum { WRITE, TRUNCATE, SYNC, DELETE } kind;
    enum part part;
    int64_t offset; /* the new size, for TRUNCATE */
    size_t size;
    void *bytes;
};

/* Follows the real VFS's file in the same allocation, so that the methods which stay as they are need no wrapper. */
struct overlay {
    sqlite3_io_methods methods;
    const sqlite3_io_methods *real;
    enum part part;
};

/* Global, since the store copies the VFS and the real one needs its pAppData. One thread writes at a time. */
static sqlite3_vfs *real_vfs;
static struct {
    atomic_bool on;
    atomic_size_t count;
    struct operation operations[MAX_OPERATIONS];
} record;

static const struct overlay *overlay_of(const sqlite3_file *file)
{
    return CONTAINER_OF(file->pMethods, struct overlay, methods);
}

static void note(struct operation operation, const void *bytes)
{
    if (!record.on || operation.part == PART_OTHER)
        return;
    REQUIRE(record.count < MAX_OPERATIONS);
    if (bytes != NULL) {
        REQUIRE((operation.bytes = malloc(operation.size)) != NULL);
        memcpy(operation.bytes, bytes, operation.size);
    }
    record.operations[record.count] = operation;
    record.count++;
}

static int write_file(sqlite3_file *file, const void *bytes, int size, sqlite3_int64 offset)
{
    const struct overlay *overlay = overlay_of(file);

    if (fault_strikes(FAULT_DISK)) {
        overlay->real->xWrite(file, bytes, size / 2, offset); /* a disk that fills takes what fits */
        return fault_count() % 3 == 0 ? SQLITE_IOERR_WRITE : SQLITE_FULL;
    }
    note((struct operation){WRITE, overlay->part, offset, (size_t)size, NULL}, bytes);
    return overlay->real->xWrite(file, bytes, size, offset);
}

static int truncate_file(sqlite3_file *file, sqlite3_int64 size)
{
    if (fault_strikes(FAULT_DISK))
        return SQLITE_IOERR_TRUNCATE;
    note((struct operation){.kind = TRUNCATE, .part = overlay_of(file)->part, .offset = size}, NULL);
    return overlay_of(file)->real->xTruncate(file, size);
}

static int sync_file(sqlite3_file *file, int flags)
{
    (void)flags;
    if (fault_strikes(FAULT_DISK))
        return SQLITE_IOERR_FSYNC;
    note((struct operation){.kind = SYNC, .part = overlay_of(file)->part}, NULL);
    return SQLITE_OK;
}

static enum part part_named(const char *name)
{
    const char *extension = name ? strrchr(name, '.') : NULL;
    enum part part = PART_DATABASE;

    if (extension == NULL || strncmp(extension, ".db", 3) != 0)
        return PART_OTHER;
    while (part < PART_OTHER && strcmp(extension + 3, suffixes[part]) != 0)
        part++;
    return part;
}

static int open_file(sqlite3_vfs *vfs, const char *name, sqlite3_file *file, int flags, int *out_flags)
{
    struct overlay *overlay = (struct overlay *)((char *)file + real_vfs->szOsFile);
    int status = real_vfs->xOpen(real_vfs, name, file, flags, out_flags);

    (void)vfs;
    if (status != SQLITE_OK)
        return status;
    *overlay = (struct overlay){*file->pMethods, file->pMethods, part_named(name)};
    overlay->methods.xWrite = write_file;
    overlay->methods.xTruncate = truncate_file;
    overlay->methods.xSync = sync_file;
    file->pMethods = &overlay->methods;
    return SQLITE_OK;
}

static int delete_file(sqlite3_vfs *vfs, const char *name, int sync_folder)
{
    (void)vfs, (void)sync_folder;
    note((struct operation){.kind = DELETE, .part = part_named(name)}, NULL);
    return real_vfs->xDelete(real_vfs, name, 0);
}

void disk_install(void)
{
    static sqlite3_vfs vfs;

    if (real_vfs != NULL)
        return;
    REQUIRE((real_vfs = sqlite3_vfs_find(NULL)) != NULL);
    vfs = *real_vfs;
    vfs.zName = "faulty";
    vfs.szOsFile += (int)sizeof(struct overlay);
    vfs.xOpen = open_file;
    vfs.xDelete = delete_file;
    REQUIRE(sqlite3_vfs_register(&vfs, 1) == SQLITE_OK);
}

void disk_start_record(void)
{
    record.on = true;
}

void disk_stop_record(void)
{
    record.on = false;
}

size_t disk_record_size(void)
{
    return record.count;
}

void disk_free_record(void)
{
    while (record.count > 0)
        free(record.operations[--record.count].bytes);
}

static void replay(int fd, const struct operation *operation, size_t size)
{
    if (operation->kind == WRITE)
        REQUIRE(pwrite(fd, operation->bytes, size, operation->offset) == (ssize_t)size);
    else if (operation->kind != SYNC)
        REQUIRE(ftruncate(fd, operation->offset) == 0);
}

/* Replays a random share of the operations, in a random order, and tears some between two sectors. */
static void replay_unsynced(int fd, const struct operation **pending, size_t count, struct random *random)
{
    uint64_t kept_quarters = random_below(random, 5);

    while (count > 0) {
        size_t at = random_below(random, count);
        const struct operation *operation = pending[at];
        size_t size = operation->size;
        pending[at] = pending[--count];
        if (size > SECTOR_BYTES && random_below(random, 16) == 0)
            size = SECTOR_BYTES * (1 + random_below(random, size / SECTOR_BYTES)) - operation->offset % SECTOR_BYTES;
        if (random_below(random, 4) < kept_quarters)
            replay(fd, operation, size);
    }
}

static void restore_part(int fd, enum part part, size_t count, struct random *random)
{
    const struct operation *pending[MAX_OPERATIONS];
    size_t pending_count = 0;

    for (const struct operation *operation = record.operations; operation < record.operations + count; operation++) {
        if (operation->part != part)
            continue;
        pending[pending_count++] = operation;
        if (operation->kind != SYNC && operation->kind != DELETE)
            continue;
        for (size_t i = 0; i < pending_count; i++)
            replay(fd, pending[i], pending[i]->size);
        pending_count = 0;
    }
    replay_unsynced(fd, pending, pending_count, random);
}

void disk_cut_power(const char *path, size_t count, uint64_t seed)
{
    struct random random = {seed};
    char name[PATH_MAX];

    disk_remove_files(path);
    for (enum part part = PART_DATABASE; part < PART_OTHER; part++) {
        snprintf(name, sizeof name, "%s%s", path, suffixes[part]);
        int fd = open(name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
        REQUIRE(fd >= 0);
        restore_part(fd, part, count, &random);
        if (lseek(fd, 0, SEEK_END) == 0)
            unlink(name);
        close(fd);
    }
}

void disk_remove_files(const char *path)
{
    char name[PATH_MAX];

    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        snprintf(name, sizeof name, "%s%s", path, suffixes[i]);
        unlink(name);
    }
}
