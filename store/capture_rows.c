/* From the keys that were touched to the rows that changed; capture.h has the contract. */
#include "store/capture.h"

#include "store/file.h"

#include <stdlib.h>

struct lookup {
    const struct touched *touched;
    sqlite3_stmt *old;
    sqlite3_stmt *new;
    struct batch *rows;
};

static int compare_keys(const struct touched *touched, uint32_t a, uint32_t b)
{
    const struct batch *keys = touched->keys;

    if (keys->column_count == 0)
        return (keys->ids[a] > keys->ids[b]) - (keys->ids[a] < keys->ids[b]);
    for (uint32_t i = 0; i < keys->column_count; i++) {
        int order = value_compare(batch_get(keys, a, i), batch_get(keys, b, i), touched->table->key[i].collation);
        if (order != 0)
            return order;
    }
    return 0;
}

static int compare_events(const void *left, const void *right, void *touched)
{
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    int order = compare_keys(touched, a, b);

    return order != 0 ? order : a < b ? -1 : 1;
}

/* Leaves the statement on the row, if there is one. */
static bool seek(sqlite3_stmt *select, const struct batch *keys, uint32_t event, bool *ok)
{
    sqlite3_reset(select);
    if (keys->column_count == 0)
        sqlite3_bind_int64(select, 1, keys->ids[event]);
    for (uint32_t i = 0; i < keys->column_count; i++)
        db_bind(select, (int)i + 1, batch_get(keys, event, i));
    int status = sqlite3_step(select);
    *ok = *ok && (status == SQLITE_ROW || status == SQLITE_DONE);
    return status == SQLITE_ROW;
}

static bool same_row(const struct lookup *lookup)
{
    for (int i = 0; i < (int)lookup->rows->column_count; i++) {
        struct value old = db_column(lookup->old, i);
        if (old.kind == VALUE_ABSENT || !value_identical(old, db_column(lookup->new, i)))
            return false;
    }
    return true;
}

/* `event` is the first on its key. If that is an insert, the row was not there before. */
static bool add_change(const struct lookup *lookup, uint32_t event)
{
    const struct batch *keys = lookup->touched->keys;
    int64_t id = keys->column_count == 0 ? keys->ids[event] : 0;
    bool ok = true;
    bool was = keys->weights[event] != KEY_INSERTED && seek(lookup->old, keys, event, &ok);
    bool is = seek(lookup->new, keys, event, &ok);

    if (was && is && same_row(lookup))
        return true;
    if (was)
        db_copy_row(lookup->old, lookup->rows, id, -1);
    if (is)
        db_copy_row(lookup->new, lookup->rows, id, 1);
    return ok && !lookup->rows->failed && batch_bytes(lookup->rows) <= MAX_CHANGE_BYTES;
}

sqlite3_stmt *capture_prepare_lookup(struct db *db, const struct table *table, struct error *error)
{
    struct buffer sql = {0};

    table_append_select(table, &sql);
    table_append_identity(table, &sql);
    return db_prepare_built(db, &sql, error);
}

static bool add_changes(const struct lookup *lookup)
{
    uint32_t count = lookup->touched->keys->row_count;
    uint32_t *events = calloc(count, sizeof *events);
    bool ok = events != NULL;

    for (uint32_t i = 0; ok && i < count; i++)
        events[i] = i;
    if (ok)
        qsort_r(events, count, sizeof *events, compare_events, (void *)lookup->touched);
    for (uint32_t i = 0; ok && i < count; i++)
        ok = (i > 0 && compare_keys(lookup->touched, events[i - 1], events[i]) == 0) || add_change(lookup, events[i]);
    free(events);
    return ok;
}

struct batch *capture_rows(const struct capture *capture, const struct touched *touched, struct db *before)
{
    struct error ignored;

    if (touched->overflowed || (touched->reshaped_by != 0 && touched->removes))
        return NULL;
    struct lookup lookup = {touched, .rows = batch_new(touched->table->column_count)};
    if (lookup.rows == NULL || touched->keys->row_count == 0)
        return lookup.rows;
    bool ok = !touched->removes || (file_begin_read(before, &(uint64_t){0}, &ignored) &&
                                    (lookup.old = capture_prepare_lookup(before, touched->table, &ignored)) != NULL);
    ok = ok && (lookup.new = capture_prepare_lookup(capture->db, touched->table, &ignored)) != NULL &&
         add_changes(&lookup);
    sqlite3_finalize(lookup.old);
    sqlite3_finalize(lookup.new);
    db_roll_back(before);
    if (ok)
        return lookup.rows;
    batch_release(lookup.rows);
    return NULL;
}
