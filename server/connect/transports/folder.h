/* The transport `file`: a folder inside --files. What takes a path here may block, and is for a worker. */
#pragma once

#include "server/connect/transport.h"

#include <dirent.h>

extern const struct transport folder_transport;
extern const struct receiver_type folder_receiver;
extern const struct sender_type folder_sender;

/* The folder's path from --files, which borrows from the address. NULL if it lies outside. It touches no file. */
const char *folder_path(const struct destination *destination, struct error *error);
/* Follows no symbolic link below `root`. With `make`, missing folders are made. NULL on failure. */
DIR *folder_open(const char *root, const char *path, bool make, struct error *error);
/* Sets *name to that of the next entry, or to NULL after the last. */
bool folder_next(DIR *folder, const char **name, struct error *error);
