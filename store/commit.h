/* What a commit changed. */
#pragma once

#include "base/batch.h"
#include "store/table.h"

struct change {
    struct table *table; /* a plain table or a stream */
    /* Whole rows with their rowids, an old row before its new one. From the writer they are in order of rowid, or else
     * of primary key; streamed rows are in order of events, and one key may change more than once.
     * NULL when the rows are not known: the table was altered or replaced, or too much of it changed. */
    struct batch *rows;
};

/* Writes that shared a sync come as one commit, with the last one's seq. */
struct commit {
    uint64_t seq;
    const struct change *changes;
    size_t change_count;
    bool schema_changed;
    bool accounts_changed; /* set only by journal_replay */
    bool rewound;          /* the disk refused earlier commits and they are taken back: nothing seen before holds */
};
