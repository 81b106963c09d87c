/* A file system on the heap, for one SQLite database in WAL mode. SQLite's own in-memory databases have no log, so a
 * reader there would block the writer. Any thread. */
#pragma once

#include <stddef.h>

#define HEAP_DATABASE_NAME "/rows"

struct heap_vfs;

/* Registers it under a name of its own. NULL when memory runs out. */
struct heap_vfs *heap_vfs_new(void);
const char *heap_vfs_name(const struct heap_vfs *vfs);
size_t heap_vfs_bytes(struct heap_vfs *vfs);
/* For these two, every connection must be closed. */
void heap_vfs_clear(struct heap_vfs *vfs);
void heap_vfs_free(struct heap_vfs *vfs); /* Accepts NULL. */
