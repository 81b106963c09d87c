#include "store/snapshot.h"

#include "base/bounds.h"
#include "store/execution.h"
#include "store/guard.h"

#define SLICE_ROWS 512
#define SLICE_BYTES (256 * KIB) /* or one row */

struct snapshot {
    const struct execution *execution;
    struct stopped_clock clock;
    sqlite3_stmt *statement;
};

bool snapshot_run(const struct execution *execution, snapshot_scan_fn *scan, void *context, struct error *error)
{
    struct db *db = execution->db;
    const struct clock *clock = db->clock;
    struct snapshot snapshot = {execution, clock_stop_at(clock->now(clock)), NULL};

    db->clock = &snapshot.clock.clock;
    db->read_clock = false;
    guard_enter(db, execution->deadline);
    bool ok = scan(context, &snapshot, error);
    sqlite3_finalize(snapshot.statement);
    guard_leave(db);
    db->clock = clock;
    execution->result->read_clock = db->read_clock;
    return ok;
}

bool snapshot_is_on_loop(const struct snapshot *snapshot)
{
    return snapshot->execution->db->role == DB_MEMORY;
}

bool snapshot_query(struct snapshot *snapshot, const char *sql, const struct batch *parameters, struct instant now,
                    struct error *error)
{
    struct db *db = snapshot->execution->db;

    sqlite3_finalize(snapshot->statement);
    snapshot->clock.time = now;
    snapshot->statement = db_prepare(db, error, "%s", sql);
    return snapshot->statement != NULL && db_bind_row(db, snapshot->statement, parameters, 0, error);
}

bool snapshot_read(struct snapshot *snapshot, struct batch *rows, bool *more, struct error *error)
{
    bool ok = deadline_check(snapshot->execution->deadline, error);
    size_t max_bytes = rows->heap.size + SLICE_BYTES;

    *more = true;
    for (uint32_t count = 0; *more && count < SLICE_ROWS && rows->heap.size < max_bytes; count++) {
        *more = db_next(snapshot->execution->db, snapshot->statement, &ok, error);
        if (*more)
            db_copy_row(snapshot->statement, rows, 0, 1);
    }
    return ok && (!rows->failed || error_no_memory(error));
}
