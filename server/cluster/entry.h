/* One message of a cluster's log. Numbers are little-endian.
 *
 *    0  "WEIR"        4  version (2 bytes)     6  kind      7  flags
 *    8  checksum, of all that follows it, seeded with the 8 bytes before it
 *   16  the cluster's id (32 hexadecimal digits)
 *   48  position    56  previous    64  base_position    72  base_hash
 *   80  epoch       88  epoch_position     96  run      104  seat      112  seq      120  part
 *  128  takeover_ms
 *  136  for a commit, a part of its transcript
 *
 * Each entry holds the checksum of the message before it, so a checksum stands for the whole log up to there. */
#pragma once

#include "store/replica.h"

#define ENTRY_VERSION 1
#define ENTRY_HEADER_BYTES 136

enum entry_kind { ENTRY_EPOCH = 1, ENTRY_COMMIT = 2, ENTRY_HEARTBEAT = 3, ENTRY_RESIGNATION = 4 };

enum {
    ENTRY_LAST_PART = 1,  /* of a commit */
    ENTRY_FROM_EMPTY = 2, /* an epoch that founds a cluster with no data */
};

struct entry {
    enum entry_kind kind;
    uint8_t flags;
    uint64_t checksum;
    char cluster[CLUSTER_ID_BYTES];
    uint64_t position;                 /* that it was written for */
    uint64_t previous;                 /* the checksum of the message before that; 0 if the log was empty */
    uint64_t base_position, base_hash; /* of the last complete entry before it; 0 at the founding */
    uint64_t epoch, epoch_position;
    uint64_t run;         /* of its writer */
    uint64_t seat;        /* stands for the writer's open file, which one process at a time can hold */
    uint64_t seq;         /* of this commit, or else of the last */
    uint64_t part;        /* from 0 */
    uint64_t takeover_ms; /* its writer's --cluster-timeout, on which that one's lease rests */
    struct text payload;
};

enum entry_reading { ENTRY_SOUND, ENTRY_DAMAGED, ENTRY_TOO_NEW };

/* Whether it moves a file's place: an epoch, or the last part of a commit. */
static inline bool entry_is_complete(const struct entry *entry)
{
    return entry->kind == ENTRY_EPOCH || (entry->kind == ENTRY_COMMIT && (entry->flags & ENTRY_LAST_PART));
}

/* Fills ENTRY_HEADER_BYTES plus the payload's size, and sets the checksum. */
void entry_encode(struct entry *entry, char *bytes);
/* The payload is lent from `bytes`. What is not sound is left with only a checksum, for the next entry to name. */
enum entry_reading entry_decode(struct text bytes, struct entry *entry);
/* Moves the place to a complete entry. Its name stays. */
void entry_move_place(const struct entry *entry, struct log_place *place);
