#include "notify/filter_snapshot.h"

#include <stdlib.h>

struct filter_snapshot *filter_snapshot_new(struct request *request, struct lane *lane)
{
    struct filter_snapshot *snapshot = malloc(sizeof *snapshot);

    if (snapshot == NULL)
        return NULL;
    *snapshot = (struct filter_snapshot){.started_ns = clock_steady_ns(), .request = request, .lane = lane_enter(lane)};
    return snapshot;
}

void filter_snapshot_free(struct filter_snapshot *snapshot)
{
    if (snapshot == NULL)
        return;
    if (snapshot->request != NULL)
        request_abandon(snapshot->request);
    lane_leave(snapshot->lane);
    batch_release(snapshot->rows);
    batch_release(snapshot->changes);
    free(snapshot);
}

void filter_snapshot_record(struct filter_snapshot *snapshot, const struct batch *changes, size_t max_bytes)
{
    if (snapshot->changes == NULL)
        snapshot->changes = batch_new(changes->column_count);
    snapshot->failed = snapshot->failed || snapshot->changes == NULL;
    if (snapshot->failed || snapshot->overflowed)
        return;
    for (uint32_t row = 0; row < changes->row_count; row++)
        batch_copy_row(snapshot->changes, changes, row);
    snapshot->failed = snapshot->changes->failed;
    snapshot->overflowed = batch_bytes(snapshot->changes) > max_bytes;
}

void filter_snapshot_take_rows(struct filter_snapshot *snapshot, struct result *result)
{
    snapshot->rows = result->rows;
    result->rows = NULL;
    snapshot->request = NULL;
    lane_leave(snapshot->lane);
    snapshot->lane = NULL;
}

/* Maps each rowid to the weight of its last change, and sets the weights of earlier ones to 0. */
static bool index_last_changes(struct batch *changes, struct hash_table *last)
{
    for (uint32_t row = changes->row_count; row-- > 0;) {
        uint64_t hash = hash_integer((uint64_t)changes->ids[row]);
        if (hash_find(last, hash, NULL, NULL) != NULL)
            changes->weights[row] = 0;
        else if (!hash_add(last, hash, &changes->weights[row]))
            return false;
    }
    return true;
}

/* Sets to 0 the weight of each row that is out of date, and of each change that the rows have already. Returns whether
 * any row is out of date. */
static bool strike_out(struct batch *rows, struct batch *changes, const struct hash_table *last)
{
    bool any = false;

    for (uint32_t row = 0; row < rows->row_count; row++) {
        int8_t *weight = hash_find(last, hash_integer((uint64_t)rows->ids[row]), NULL, NULL);
        if (weight == NULL)
            continue;
        uint32_t change = (uint32_t)(weight - changes->weights);
        if (*weight > 0 && batch_rows_identical(rows, row, changes, change, rows->column_count)) {
            *weight = 0;
        } else {
            rows->weights[row] = 0;
            any = true;
        }
    }
    return any;
}

static void copy_entering(struct batch *to, const struct batch *from)
{
    for (uint32_t row = 0; row < from->row_count; row++) {
        if (from->weights[row] > 0)
            batch_copy_row(to, from, row);
    }
}

/* Where rows were only appended, the query's rows are not copied. */
static bool patch(struct filter_snapshot *snapshot)
{
    struct hash_table last = {0};
    bool ok = index_last_changes(snapshot->changes, &last);

    if (ok && strike_out(snapshot->rows, snapshot->changes, &last)) {
        struct batch *kept = batch_new(snapshot->rows->column_count);
        if ((ok = kept != NULL))
            copy_entering(kept, snapshot->rows);
        batch_release(snapshot->rows);
        snapshot->rows = kept;
    }
    hash_free(&last);
    if (ok)
        copy_entering(snapshot->rows, snapshot->changes);
    return ok && !snapshot->rows->failed;
}

struct push *filter_snapshot_finish(struct filter_snapshot *snapshot, const struct passthrough *passthrough,
                                    struct error *error)
{
    struct push *push = NULL;

    if (!snapshot->overflowed && !snapshot->failed && (snapshot->changes == NULL || patch(snapshot))) {
        passthrough_rename(passthrough, snapshot->rows);
        push = push_of_inserts(snapshot->rows);
        snapshot->rows = NULL;
    }
    if (snapshot->overflowed)
        error_set(error, ERROR_LIMIT, "more rows changed while the collection was read than --result-memory holds");
    else if (push == NULL)
        error_no_memory(error);
    filter_snapshot_free(snapshot);
    return push;
}
