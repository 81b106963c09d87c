/* Things that wait for a number to be reached, such as a time or a commit. Nothing here allocates or fails. */
#pragma once

#include "base/sequence.h"

#include <stdbool.h>

/* Starts zeroed. */
struct agenda {
    struct sequence entries;
};

/* Lives inside its owner, and starts zeroed. It is on one agenda at most. */
struct agenda_entry {
    struct sequence_node node;
    int64_t due;
};

static inline bool agenda_has(const struct agenda_entry *entry)
{
    return entry->node.count > 0;
}

/* Adds the entry, or moves it. */
void agenda_set(struct agenda *agenda, struct agenda_entry *entry, int64_t due);
/* Does nothing to an entry that is on no agenda. */
void agenda_cancel(struct agenda *agenda, struct agenda_entry *entry);

/* The lowest number that is waited for, or INT64_MAX. */
int64_t agenda_due(const struct agenda *agenda);
/* Removes and returns the first entry that is due at `now`, or NULL. */
struct agenda_entry *agenda_take(struct agenda *agenda, int64_t now);
