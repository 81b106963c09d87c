/* Follows the files of a folder from one look to the next. One thread at a time. */
#pragma once

#include "base/hash.h"
#include "server/connect/transports/folder.h"

#include <sys/stat.h>

/* A file with the same stamp is taken to be unchanged. */
struct stamp {
    uint64_t inode, size;
    int64_t modified_ns;
};

struct file_sighting {
    struct stamp stamp;
    int64_t since_ns; /* when that stamp was first seen, by the steady clock */
    int64_t still_ms; /* how long it had been unchanged at the last look */
    uint64_t look;    /* the last one that found it */
    bool taken;       /* as it is now, so it is not read again */
    bool complained;
    const struct file_sighting *renamed; /* of one that is gone: what it is called now, or NULL */
    char name[];
};

struct sightings {
    struct file_sighting **items;
    size_t count, capacity;
};

/* Starts zeroed but for its first three members. */
struct scanner {
    const char *pattern; /* or NULL */
    int64_t settle_ms;
    const struct server_options *server; /* whose own files are passed over */

    /* What the last look found. */
    struct sightings ready; /* in order of name: not taken, and still for long enough */
    struct sightings gone;
    size_t waiting_count; /* not taken, ready or not */

    struct hash_table files;
    uint64_t look;
};

struct stamp stamp_of(const struct stat *status);
bool stamp_equal(struct stamp a, struct stamp b);

/* Adds a file that is known from before. NULL on failure. */
struct file_sighting *scanner_add(struct scanner *scanner, struct text name, struct stamp stamp, struct error *error);
/* Blocks. After a failure the scanner can only be freed. */
bool scanner_look(struct scanner *scanner, DIR *folder, struct error *error);
void scanner_free(struct scanner *scanner);
