/* The steps of putting one SQLite file in the place of another. Any thread. */
#pragma once

#include "base/error.h"

/* SQLite takes files with these endings as part of the database, so old ones would damage a new copy. */
#define DISK_COMPANION_COUNT 3
extern const char *const disk_companion_endings[DISK_COMPANION_COUNT];

/* Removes those of `path` that exist. */
bool disk_remove_companions(const char *path, struct error *error);
/* Syncs the folder that holds `path`, so that a new name in it outlasts a power cut. */
bool disk_sync_folder(const char *path, struct error *error);

/* Fails with "cannot ACTION PATH" and the reason in errno. */
bool disk_fail(const char *action, const char *path, struct error *error);
