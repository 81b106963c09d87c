#include "store/snapshot.h"

#include "base/bounds.h"
#include "store/execution.h"
#include "store/guard.h"

#include <stdlib.h>

#define SLICE_ROWS 512
#define SLICE_BYTES (256 * KIB) /* or one row */

struct snapshot {
    const struct execution *execution;
    struct stopped_clock clock;
    sqlite3_stmt *statement;
    struct snapshot_lookup *lookups;
};

struct snapshot_lookup {
    struct snapshot_lookup *next;
    const struct execution *execution;
    sqlite3_stmt *statement;
    char sql[];
};

static void free_lookups(struct snapshot_lookup *lookup)
{
    while (lookup != NULL) {
        struct snapshot_lookup *next = lookup->next;
        sqlite3_finalize(lookup->statement);
        free(lookup);
        lookup = next;
    }
}

bool snapshot_run(const struct execution *execution, snapshot_scan_fn *scan, void *context, struct error *error)
{
    struct db *db = execution->db;
    const struct clock *clock = db->clock;
    struct snapshot snapshot = {execution, clock_stop_at(clock->now(clock)), NULL, NULL};

    db->clock = &snapshot.clock.clock;
    db->read_clock = false;
    guard_enter(db, execution->deadline);
    bool ok = scan(context, &snapshot, error);
    sqlite3_finalize(snapshot.statement);
    free_lookups(snapshot.lookups);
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

static bool read_slice(const struct execution *execution, sqlite3_stmt *statement, struct batch *rows, bool *more,
                       struct error *error)
{
    bool ok = deadline_check(execution->deadline, error);
    size_t max_bytes = rows->heap.size + SLICE_BYTES;

    *more = true;
    for (uint32_t count = 0; *more && count < SLICE_ROWS && rows->heap.size < max_bytes; count++) {
        *more = db_next(execution->db, statement, &ok, error);
        if (*more)
            db_copy_row(statement, rows, 0, 1);
    }
    return ok && (!rows->failed || error_no_memory(error));
}

bool snapshot_read(struct snapshot *snapshot, struct batch *rows, bool *more, struct error *error)
{
    return read_slice(snapshot->execution, snapshot->statement, rows, more, error);
}

struct snapshot_lookup *snapshot_prepare(struct snapshot *snapshot, const char *sql, struct error *error)
{
    struct snapshot_lookup *lookup = snapshot->lookups;
    size_t size = strlen(sql) + 1;

    while (lookup != NULL && strcmp(lookup->sql, sql) != 0)
        lookup = lookup->next;
    if (lookup != NULL)
        return lookup;
    if ((lookup = malloc(sizeof *lookup + size)) == NULL) {
        error_no_memory(error);
        return NULL;
    }
    lookup->next = snapshot->lookups;
    lookup->execution = snapshot->execution;
    memcpy(lookup->sql, sql, size);
    if ((lookup->statement = db_prepare(snapshot->execution->db, error, "%s", sql)) != NULL)
        return snapshot->lookups = lookup;
    free(lookup);
    return NULL;
}

bool snapshot_bind(struct snapshot_lookup *lookup, const struct value *parameters, uint32_t count, struct error *error)
{
    sqlite3_reset(lookup->statement);
    count = MIN(count, (uint32_t)sqlite3_bind_parameter_count(lookup->statement));
    for (uint32_t i = 0; i < count; i++) {
        if (!db_bind(lookup->statement, (int)i + 1, parameters[i]))
            return db_fail(lookup->execution->db, error);
    }
    return true;
}

bool snapshot_fetch(struct snapshot_lookup *lookup, struct batch *rows, bool *more, struct error *error)
{
    return read_slice(lookup->execution, lookup->statement, rows, more, error);
}

struct db *snapshot_db(const struct snapshot *snapshot)
{
    return snapshot->execution->db;
}

sqlite3_stmt *snapshot_statement(struct snapshot *snapshot, struct buffer *sql, struct error *error)
{
    bool built = buffer_string(sql) != NULL || error_no_memory(error);
    struct snapshot_lookup *lookup = built ? snapshot_prepare(snapshot, sql->bytes, error) : NULL;

    buffer_free(sql);
    return lookup ? lookup->statement : NULL;
}
