/* Gathers what a replay changes, for the mirror and collections. */
#pragma once

#include "store/write.h"

/* Set `session`, zero the rest. */
struct journal_changes {
    struct session *session;
    struct followed_stream *streams;
    size_t count, capacity;
};

/* These also start and stop the session's capture. */
void journal_changes_start(struct journal_changes *changes);
void journal_changes_stop(struct journal_changes *changes);

/* Tells of rows that were appended while the capture did not listen. It may keep the batch, and add to it. */
bool journal_changes_append(struct journal_changes *changes, const struct table *stream, struct batch *rows,
                            struct error *error);
/* Fills group->commit, but for its seq. */
bool journal_changes_collect(struct journal_changes *changes, struct db *before, struct group *group,
                             struct error *error);
