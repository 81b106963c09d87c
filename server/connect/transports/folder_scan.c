#include "server/connect/transports/folder_scan.h"

#include "base/clock.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#define MAX_FOLDER_FILES 1000000
#define LOOKS_UNTIL_GONE 2 /* one listing can miss both names of a file that is being renamed */
#define UNFINISHED_ENDINGS ".tmp .temp .part .partial .filepart .crdownload .download .swp"

static int64_t nanoseconds(struct timespec time)
{
    return (int64_t)((uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_nsec);
}

struct stamp stamp_of(const struct stat *status)
{
    return (struct stamp){status->st_ino, (uint64_t)status->st_size, nanoseconds(status->st_mtim)};
}

bool stamp_equal(struct stamp a, struct stamp b)
{
    return a.inode == b.inode && a.size == b.size && a.modified_ns == b.modified_ns;
}

static bool has_name(const void *item, const void *name)
{
    return strcmp(((const struct file_sighting *)item)->name, name) == 0;
}

static bool has_stamp(const void *item, const void *stamp)
{
    return stamp_equal(((const struct file_sighting *)item)->stamp, *(const struct stamp *)stamp);
}

struct file_sighting *scanner_add(struct scanner *scanner, struct text name, struct stamp stamp, struct error *error)
{
    if (scanner->files.count >= MAX_FOLDER_FILES) {
        error_fill(error, ERROR_LIMIT, "the folder has more files than the limit of %d", MAX_FOLDER_FILES);
        error_fill_hint(error, "move those that were read elsewhere");
        return NULL;
    }
    struct file_sighting *file = calloc(1, sizeof *file + name.size + 1);
    if (file == NULL || !hash_add(&scanner->files, hash_text(name), file)) {
        free(file);
        error_no_memory(error);
        return NULL;
    }
    memcpy(file->name, name.bytes, name.size);
    file->stamp = stamp;
    file->since_ns = clock_steady_ns();
    file->look = scanner->look;
    return file;
}

static bool is_wanted(const struct scanner *scanner, const char *name)
{
    const char *ending = strrchr(name, '.');

    if (name[0] == '.' || name[0] == '~' || name[strlen(name) - 1] == '~' ||
        (ending != NULL && text_in(text_of(ending), UNFINISHED_ENDINGS)))
        return false;
    return scanner->pattern == NULL || fnmatch(scanner->pattern, name, FNM_CASEFOLD) == 0;
}

/* The data file, its logs and the TLS key hold secrets. Closing the first would also drop SQLite's locks on it. */
static bool is_servers_own(const struct server_options *server, const struct stat *status)
{
    char data[PATH_MAX], path[PATH_MAX + 4];
    const char *const names[][2] = {{data, ""}, {data, "-wal"}, {data, "-shm"}, {server->tls_key, ""}};
    struct stat own;

    if (realpath(server->file, data) == NULL)
        data[0] = '\0';
    for (size_t i = 0; i < COUNT_OF(names) && names[i][0] != NULL; i++) {
        snprintf(path, sizeof path, "%s%s", names[i][0], names[i][1]);
        if (stat(path, &own) == 0 && own.st_dev == status->st_dev && own.st_ino == status->st_ino)
            return true;
    }
    return false;
}

static bool list_file(struct sightings *list, struct file_sighting *file, struct error *error)
{
    if (!ARRAY_RESERVE(list->items, list->capacity, list->count + 1))
        return error_no_memory(error);
    list->items[list->count++] = file;
    return true;
}

/* A file is ready once two looks have found it the same, and it has been still for long enough. The time of its last
 * change tells that, so files become ready in the order that they came. Half the time that we have watched it serves
 * where that clock is ahead. */
static bool look_at(struct scanner *scanner, DIR *folder, const char *name, int64_t now_ns, struct error *error)
{
    struct file_sighting *file = hash_find(&scanner->files, hash_text(text_of(name)), has_name, name);
    struct stat status;

    if (file != NULL)
        file->look = scanner->look;
    if (!is_wanted(scanner, name) || fstatat(dirfd(folder), name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
        !S_ISREG(status.st_mode) || status.st_size == 0)
        return true;
    struct stamp stamp = stamp_of(&status);
    if (file == NULL || !stamp_equal(file->stamp, stamp)) {
        if (is_servers_own(scanner->server, &status))
            return true;
        if (file == NULL && (file = scanner_add(scanner, text_of(name), stamp, error)) == NULL)
            return false;
        file->stamp = stamp;
        file->since_ns = clock_steady_ns();
        file->taken = file->complained = false;
        scanner->waiting_count++;
        return true;
    }
    int64_t watched_ns = clock_steady_ns() - file->since_ns;
    file->still_ms = MAX(now_ns - nanoseconds(status.st_ctim), watched_ns / 2) / NS_PER_MS;
    scanner->waiting_count += !file->taken;
    return file->taken || file->still_ms < scanner->settle_ms || list_file(&scanner->ready, file, error);
}

/* A new name with the stamp of a file that is gone is that file. */
static bool follow_renames(struct scanner *scanner, struct error *error)
{
    struct hash_table by_inode = {0};
    bool ok = true;

    for (size_t i = 0; ok && i < scanner->gone.count; i++)
        ok = hash_add(&by_inode, hash_integer(scanner->gone.items[i]->stamp.inode), scanner->gone.items[i]);
    for (size_t i = 0; by_inode.count > 0 && i < scanner->files.capacity; i++) {
        struct file_sighting *file = scanner->files.slots[i].item, *old = NULL;
        if (file == NULL || file->taken ||
            (old = hash_find(&by_inode, hash_integer(file->stamp.inode), has_stamp, &file->stamp)) == NULL)
            continue;
        old->renamed = file;
        file->taken = old->taken;
    }
    hash_free(&by_inode);
    return ok || error_no_memory(error);
}

static bool find_gone(struct scanner *scanner, struct error *error)
{
    bool ok = true;

    for (size_t i = 0; ok && i < scanner->files.capacity; i++) {
        struct file_sighting *file = scanner->files.slots[i].item;
        ok = file == NULL || file->look + LOOKS_UNTIL_GONE > scanner->look || list_file(&scanner->gone, file, error);
    }
    for (size_t i = 0; i < scanner->gone.count; i++)
        hash_remove(&scanner->files, hash_text(text_of(scanner->gone.items[i]->name)), scanner->gone.items[i]);
    return ok && follow_renames(scanner, error);
}

static void free_gone(struct scanner *scanner)
{
    while (scanner->gone.count > 0)
        free(scanner->gone.items[--scanner->gone.count]);
}

static int compare_names(const void *a, const void *b)
{
    return strverscmp((*(struct file_sighting *const *)a)->name, (*(struct file_sighting *const *)b)->name);
}

bool scanner_look(struct scanner *scanner, DIR *folder, struct error *error)
{
    struct timespec now;
    const char *name = NULL;

    clock_gettime(CLOCK_REALTIME, &now); /* the clock of the file system, which is never a simulated one */
    free_gone(scanner);
    scanner->ready.count = scanner->waiting_count = 0;
    scanner->look++;
    do {
        if (!folder_next(folder, &name, error) ||
            (name != NULL && !look_at(scanner, folder, name, nanoseconds(now), error)))
            return false;
    } while (name != NULL);
    if (scanner->ready.count > 1)
        qsort(scanner->ready.items, scanner->ready.count, sizeof(struct file_sighting *), compare_names);
    return find_gone(scanner, error);
}

void scanner_free(struct scanner *scanner)
{
    free_gone(scanner);
    for (size_t i = 0; i < scanner->files.capacity; i++)
        free(scanner->files.slots[i].item);
    hash_free(&scanner->files);
    free(scanner->ready.items);
    free(scanner->gone.items);
}
