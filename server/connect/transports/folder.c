#include "server/connect/transports/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static bool refuse_outside(struct error *error)
{
    error_set(error, ERROR_INVALID, "the folder is outside the one that --files names");
    return error_hint(error, "give a path from that folder, without \"..\", as in 'file:inbox'");
}

/* What follows `root` in `path`, or NULL. */
static const char *below(const char *root, const char *path)
{
    size_t size = strlen(root);

    while (size > 0 && root[size - 1] == '/')
        size--;
    if (strncmp(root, path, size) != 0 || (path[size] != '/' && path[size] != '\0'))
        return NULL;
    return path + size + strspn(path + size, "/");
}

static bool goes_up(const char *path)
{
    for (size_t size = 0; *path != '\0'; path += size + (path[size] == '/')) {
        size = strcspn(path, "/");
        if (text_equal((struct text){path, size}, text_of("..")))
            return true;
    }
    return false;
}

const char *folder_path(const struct destination *destination, struct error *error)
{
    const char *root = destination->site->hub->options->files;
    const char *path = destination->address->rest;

    if (root == NULL) {
        error_fill(error, ERROR_INVALID, "this server has no folder for files");
        error_fill_hint(error, "start it with --files DIR");
        return NULL;
    }
    path = path[0] == '/' ? below(root, path) : path;
    return (path != NULL && !goes_up(path)) || refuse_outside(error) ? path : NULL;
}

static int open_child(int parent, const char *name, bool make, struct error *error)
{
    struct stat status;

    if (make && mkdirat(parent, name, 0777) == 0)
        fsync(parent);
    int child = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    int cause = errno;
    if (child >= 0)
        return child;
    if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && !S_ISDIR(status.st_mode)) {
        error_fill(error, ERROR_INVALID, "\"%s\" is %s", name,
                   S_ISLNK(status.st_mode) ? "a symbolic link" : "no folder");
        error_fill_hint(error, "name a real folder inside --files; the option pattern picks files in it");
    } else {
        error_fill(error, cause == ENOENT ? ERROR_NOT_FOUND : ERROR_UNAVAILABLE, "cannot open the folder \"%s\": %s",
                   name, strerror(cause));
    }
    return -1;
}

DIR *folder_open(const char *root, const char *path, bool make, struct error *error)
{
    char *names = strdup(path), *rest = NULL;
    int folder = names ? open(root, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;

    if (folder < 0)
        error_fill(error, ERROR_UNAVAILABLE, "cannot open the folder that --files names: %s", strerror(errno));
    for (char *name = folder < 0 ? NULL : strtok_r(names, "/", &rest); name != NULL && folder >= 0;
         name = strtok_r(NULL, "/", &rest)) {
        int child = open_child(folder, name, make, error);
        close(folder);
        folder = child;
    }
    free(names);
    DIR *listing = folder < 0 ? NULL : fdopendir(folder);
    if (folder >= 0 && listing == NULL) {
        error_no_memory(error);
        close(folder);
    }
    return listing;
}

bool folder_next(DIR *folder, const char **name, struct error *error)
{
    errno = 0;
    const struct dirent *entry = readdir(folder);
    *name = entry ? entry->d_name : NULL;
    return errno == 0 || error_set(error, ERROR_UNAVAILABLE, "cannot list the folder: %s", strerror(errno));
}

/* A folder that is missing may come later. */
static bool check(const struct destination *destination, struct error *error)
{
    const char *path = folder_path(destination, error);
    int64_t ms = 0;

    if (path == NULL || !connector_option_duration(destination->spec, "every", &ms, error) ||
        !connector_option_duration(destination->spec, "settle", &ms, error))
        return false;
    DIR *folder = folder_open(destination->site->hub->options->files, path, false, error);
    if (folder != NULL)
        closedir(folder);
    return folder != NULL || error->code != ERROR_INVALID;
}

const struct transport folder_transport = {"file", check, &folder_receiver, &folder_sender};
