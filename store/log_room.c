#include "store/log_room.h"

#include "base/bounds.h"

#include <stdlib.h>

/* A larger commit gains less from its sync than writing its bytes twice would cost. */
#define SMALL_COMMIT_BYTES ((int64_t)(256 * KIB))
#define MIN_SMALL_COMMITS 32
/* Room for one more small commit, and for the 24 bytes before each page, which `used_bytes` leaves out. */
#define MARGIN_BYTES(used_bytes) (SMALL_COMMIT_BYTES + (used_bytes) / 128)
/* The next commit may have to wait for a step. So steps are few, but none writes as much as a checkpoint. */
#define MAX_STEP_BYTES ((int64_t)(8 * MIB))
#define WRITE_BYTES ((int64_t)(64 * KIB)) /* SQLite's VFS takes less than 128 KiB at once */

static bool write_zeros(sqlite3_file *log, int64_t first, int64_t end)
{
    void *zeros = calloc(1, WRITE_BYTES);
    bool ok = zeros != NULL;

    for (int64_t at = first, size = 0; ok && at < end; at += size) {
        size = MIN(WRITE_BYTES - at % WRITE_BYTES, end - at);
        ok = log->pMethods->xWrite(log, zeros, (int)size, at) == SQLITE_OK;
    }
    free(zeros);
    return ok && log->pMethods->xSync(log, SQLITE_SYNC_NORMAL) == SQLITE_OK;
}

static void lengthen(struct log_room *room, struct db *db, int64_t most_bytes)
{
    sqlite3_file *log = NULL;
    sqlite3_int64 size = 0;

    if (sqlite3_txn_state(db->sqlite, "main") != SQLITE_TXN_WRITE ||
        sqlite3_file_control(db->sqlite, "main", SQLITE_FCNTL_JOURNAL_POINTER, (void *)&log) != SQLITE_OK ||
        log->pMethods == NULL || log->pMethods->xFileSize(log, &size) != SQLITE_OK)
        return;
    int64_t end = MIN(size + MIN(size, MAX_STEP_BYTES), most_bytes);
    room->file_bytes = size;
    if (size >= end || size >= room->used_bytes + MARGIN_BYTES(room->used_bytes))
        return;
    if (write_zeros(log, size, end)) {
        room->file_bytes = end;
        return;
    }
    log->pMethods->xTruncate(log, size); /* a checkpoint may need that room */
    room->small_commits = 0;
}

void log_room_make(struct log_room *room, struct db *db, int64_t used_bytes, int64_t usual_bytes)
{
    int64_t growth = used_bytes - room->used_bytes;

    room->used_bytes = used_bytes;
    if (growth < 0) /* the log starts over, and the file may have been cut or replaced */
        room->file_bytes = 0;
    if (growth <= 0)
        return;
    room->small_commits = growth <= SMALL_COMMIT_BYTES ? MIN(room->small_commits + 1, MIN_SMALL_COMMITS) : 0;
    if (room->small_commits == MIN_SMALL_COMMITS && used_bytes < usual_bytes &&
        room->file_bytes < used_bytes + MARGIN_BYTES(used_bytes))
        lengthen(room, db, usual_bytes + MARGIN_BYTES(usual_bytes));
}
