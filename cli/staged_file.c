#include "cli/staged_file.h"

#include "base/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define TEMPORARY_ENDING ".partial-XXXXXX" /* longer than any ending of a companion */

/* A server holds flock on its file. */
static bool check_not_served(const char *path, struct error *error)
{
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

    if (fd < 0)
        return errno == ENOENT || disk_fail("open", path, error);
    bool served = flock(fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    close(fd);
    if (!served)
        return true;
    error_fill(error, ERROR_CONFLICT, "\"%.200s\" is being served", path);
    return error_hint(error, "give the copy another name");
}

static bool check_vacant(const char *path, bool may_replace, struct error *error)
{
    struct stat status;

    if (lstat(path, &status) != 0)
        return errno == ENOENT || disk_fail("use", path, error);
    if (!S_ISREG(status.st_mode))
        return error_set(error, ERROR_INVALID, "\"%.200s\" is not a plain file", path);
    if (!check_not_served(path, error))
        return false;
    if (may_replace)
        return true;
    error_fill(error, ERROR_CONFLICT, "\"%.200s\" exists", path);
    return error_hint(error, "choose another name, or replace it with --force");
}

static bool check_place(const struct staged_file *file, struct error *error)
{
    size_t size = strlen(file->path);
    char other[PATH_MAX];

    if (!check_vacant(file->path, file->may_replace, error))
        return false;
    for (size_t i = 0; i < DISK_COMPANION_COUNT; i++) {
        size_t stem_size = size - MIN(size, strlen(disk_companion_endings[i]));

        snprintf(other, sizeof other, "%.*s", (int)stem_size, file->path);
        if (strcmp(file->path + stem_size, disk_companion_endings[i]) == 0 && !check_not_served(other, error))
            return false;
        snprintf(other, sizeof other, "%s%s", file->path, disk_companion_endings[i]);
        if (!check_vacant(other, file->may_replace, error))
            return false;
    }
    return true;
}

bool staged_file_open(struct staged_file *file, const char *path, bool may_replace, struct error *error)
{
    *file = (struct staged_file){.path = path, .may_replace = may_replace, .fd = -1};
    if (path[0] == '\0' || strlen(path) + sizeof TEMPORARY_ENDING > sizeof file->temporary)
        return error_set(error, ERROR_INVALID, "the file's name is empty or too long");
    if (!check_place(file, error))
        return false;
    snprintf(file->temporary, sizeof file->temporary, "%s" TEMPORARY_ENDING, path);
    file->fd = mkostemp(file->temporary, O_CLOEXEC);
    if (file->fd >= 0)
        return true;
    file->temporary[0] = '\0';
    return disk_fail("create", path, error);
}

bool staged_file_write(struct staged_file *file, struct text bytes, struct error *error)
{
    for (size_t written = 0; written < bytes.size;) {
        ssize_t size = write(file->fd, bytes.bytes + written, bytes.size - written);
        if (size < 0 && errno != EINTR)
            return disk_fail("write", file->path, error);
        written += (size_t)MAX(size, 0);
    }
    return true;
}

static bool move_into_place(struct staged_file *file, struct error *error)
{
    int status = renameat2(AT_FDCWD, file->temporary, AT_FDCWD, file->path, file->may_replace ? 0 : RENAME_NOREPLACE);

    /* Some file systems lack that flag. The name was free a moment ago. */
    if (status != 0 && errno == EINVAL)
        status = rename(file->temporary, file->path);
    if (status != 0)
        return disk_fail("create", file->path, error);
    file->temporary[0] = '\0';
    return true;
}

bool staged_file_commit(struct staged_file *file, struct error *error)
{
    if (fsync(file->fd) != 0)
        return disk_fail("sync", file->path, error);
    return check_place(file, error) && (!file->may_replace || disk_remove_companions(file->path, error)) &&
           move_into_place(file, error) && disk_sync_folder(file->path, error);
}

void staged_file_close(struct staged_file *file)
{
    if (file->fd >= 0)
        close(file->fd);
    if (file->temporary[0] != '\0')
        unlink(file->temporary);
}
