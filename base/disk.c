#include "base/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

const char *const disk_companion_endings[DISK_COMPANION_COUNT] = {"-wal", "-shm", "-journal"};

bool disk_fail(const char *action, const char *path, struct error *error)
{
    return error_set(error, ERROR_UNAVAILABLE, "cannot %s \"%.200s\": %s", action, path, strerror(errno));
}

bool disk_remove_companions(const char *path, struct error *error)
{
    char other[PATH_MAX + sizeof "-journal"];

    for (size_t i = 0; i < DISK_COMPANION_COUNT; i++) {
        snprintf(other, sizeof other, "%s%s", path, disk_companion_endings[i]);
        if (unlink(other) != 0 && errno != ENOENT)
            return disk_fail("remove", other, error);
    }
    return true;
}

bool disk_sync_folder(const char *path, struct error *error)
{
    char copy[PATH_MAX];

    snprintf(copy, sizeof copy, "%s", path);
    int fd = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool synced = (fd >= 0 && fsync(fd) == 0) || disk_fail("sync the folder of", path, error);
    if (fd >= 0)
        close(fd);
    return synced;
}
