/* Lengthens the write-ahead log with zeros, ahead of small commits. A sync that lengthens a file must write the file
 * system's own records too, which about doubles its time. SQLite takes zeros for the log's end. Writer thread only. */
#pragma once

#include "store/db.h"

/* Starts zeroed. */
struct log_room {
    int64_t used_bytes; /* at the last call */
    int64_t file_bytes; /* as last seen */
    int small_commits;  /* in a row */
};

/* Call between commits, with `db` holding the write lock and the log having `used_bytes` of pages. The file grows by at
 * most its own size at a time, and not far past `usual_bytes`, where it is checkpointed and used again.
 * If the disk refuses, the file is left as it was. */
void log_room_make(struct log_room *room, struct db *db, int64_t used_bytes, int64_t usual_bytes);
