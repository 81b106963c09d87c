/* A database file that appears whole or not at all: it is written under another name in its folder, synced and renamed.
 */
#pragma once

#include "base/error.h"
#include "base/text.h"

#include <limits.h>

struct staged_file {
    const char *path;
    bool may_replace;
    int fd;
    char temporary[PATH_MAX]; /* empty when there is none to remove */
};

/* Borrows `path`. Fails if it exists, unless `may_replace`, and always if a server has it open. Close the file whatever
 * the outcome. */
bool staged_file_open(struct staged_file *file, const char *path, bool may_replace, struct error *error);
bool staged_file_write(struct staged_file *file, struct text bytes, struct error *error);
/* Makes the same checks again, and puts the file in its place, on disk. */
bool staged_file_commit(struct staged_file *file, struct error *error);
/* Removes what was not committed. */
void staged_file_close(struct staged_file *file);
