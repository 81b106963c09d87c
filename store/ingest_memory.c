#include "store/ingest_memory.h"

#include "base/stored_time.h"
#include "store/arrival.h"
#include "store/conform.h"
#include "store/growth.h"
#include "store/guard.h"
#include "store/internal.h"
#include "store/row_writer.h"

#include <stdlib.h>

/* An upsert costs the loop many times what an append does, so a larger one is the writer's work. */
#define MAX_UPSERT_ROWS 2000

/* The job's append for the table, which it gets if it has none. NULL on failure. */
static struct append *append_for(struct draft *draft, struct table *table, struct error *error)
{
    struct job *job = draft->job;

    for (size_t i = 0; i < job->append_count; i++) {
        if (job->appends[i].table == table)
            return &job->appends[i];
    }
    struct append *appends = reallocarray(job->appends, job->append_count + 1, sizeof *appends);
    struct change *changes = reallocarray(job->changes, job->append_count + 1, sizeof *changes);
    job->appends = appends ? appends : job->appends;
    job->changes = changes ? changes : job->changes;
    if (appends == NULL || changes == NULL) {
        error_no_memory(error);
        return NULL;
    }
    struct append *append = &appends[job->append_count++];
    *append = (struct append){.table = table_retain(table)};
    if (table->kind == TABLE_STREAM)
        mirror_stream_state(draft->store->mirror, table, &append->state);
    return append;
}

/* Gives the rows their rowids, and moves the state on. */
static void admit(const struct table *stream, struct stream_state *state, struct batch *rows)
{
    struct value earliest = value_null();

    for (uint32_t row = 0; row < rows->row_count; row++) {
        struct value time = batch_get(rows, row, stream->time_column);
        rows->ids[row] = state->next_rowid++;
        if (stream->options.keep_ms != OPTION_OFF && (row == 0 || value_compare(time, earliest, COLLATION_BINARY) < 0))
            earliest = time;
    }
    if (earliest.kind == VALUE_TEXT &&
        (!instant_is_valid(state->oldest) || instant_compare(stored_time_of(earliest), state->oldest) < 0))
        state->oldest = stored_time_of(earliest);
    stream_state_count(state, rows);
}

/* Takes over the admitted rows, and ends their mark. */
static bool keep_rows(struct draft *draft, struct append *append, struct batch *rows, struct mark *mark,
                      struct error *error)
{
    if (append->rows == NULL) {
        append->rows = rows;
    } else {
        mark->first_row = append->rows->row_count;
        for (uint32_t row = 0; row < rows->row_count; row++)
            batch_copy_row(append->rows, rows, row);
        batch_release(rows);
    }
    mark->rows = append->rows;
    return (!append->rows->failed &&
            (!mark_end(mark, &append->state, draft->catalog) || marks_add(&draft->job->marks, mark))) ||
           error_no_memory(error);
}

static bool append_rows(struct draft *draft, struct ingest *ingest, struct append *target, struct error *error)
{
    struct mark mark = mark_begin(target->table, &target->state, draft->now);
    struct batch *rows = conform_rows(ingest, target->table, true, draft->now, &ingest->newest, error);

    if (rows == NULL)
        return false;
    admit(target->table, &target->state, rows);
    ingest->accepted = rows->row_count;
    arrival_move_watermark(ingest, target->table, &target->state.watermark, draft->now);
    ingest->expired = arrival_count_expired(ingest, target->table, target->state.watermark, rows, draft->now);
    mark.complete = ingest->complete;
    return keep_rows(draft, target, rows, &mark, error);
}

/* Adds the row as it was and as it is now to `changes`. A failure that is not ERROR_UNAVAILABLE has changed nothing. */
static bool upsert_row(struct row_writer *writer, bool remove, const struct batch *rows, uint32_t row,
                       struct batch *before, struct batch *changes, struct error *error)
{
    batch_clear(before);
    if (!row_writer_read(writer, rows, row, false, before, error) ||
        !(remove ? row_writer_delete(writer, rows, row, error) : row_writer_put(writer, rows, row, 0, error)))
        return false;
    if (before->row_count > 0) {
        before->weights[0] = -1;
        batch_copy_row(changes, before, 0);
    }
    if (remove || row_writer_read(writer, rows, row, true, changes, error))
        return true;
    error->code = ERROR_UNAVAILABLE;
    return false;
}

static bool upsert_rows(struct ingest *ingest, struct db *memory, struct append *target, struct instant now,
                        struct error *error)
{
    struct row_writer writer = {.db = memory, .table = target->table, .nulls_match = ingest->flow != NULL};
    struct batch *rows = conform_rows(ingest, target->table, false, now, &ingest->newest, error);
    struct batch *before = batch_new(target->table->column_count);

    if (target->rows == NULL)
        target->rows = batch_new(target->table->column_count);
    bool ok = rows != NULL && ((before != NULL && target->rows != NULL) || error_no_memory(error)) &&
              db_exec_cached(memory, "BEGIN", error);
    for (uint32_t row = 0; ok && row < rows->row_count; row++) {
        if (upsert_row(&writer, ingest->remove, rows, row, before, target->rows, error))
            ingest->accepted++;
        else if ((ok = error->code != ERROR_UNAVAILABLE))
            conform_reject(ingest, (uint32_t)rows->ids[row], error->message);
    }
    row_writer_close(&writer);
    batch_release(before);
    batch_release(rows);
    return ok && (!target->rows->failed || error_no_memory(error));
}

static struct table *find_letters(const struct draft *draft)
{
    return catalog_find(draft->catalog, text_of(DEAD_LETTERS));
}

bool draft_start(struct draft *draft, struct store *store, struct job *job)
{
    struct stream_state state;

    *draft = (struct draft){store, store->catalog, job, .now = store->options.clock->now(store->options.clock)};
    const struct table *letters = find_letters(draft);
    return !store->degraded && letters != NULL && mirror_stream_state(store->mirror, letters, &state);
}

bool draft_suits(struct draft *draft, const struct ingest *ingest)
{
    const struct table *table = ingest->into ? catalog_find(draft->catalog, text_of(ingest->into)) : NULL;
    struct stream_state state;
    struct error ignored;

    if (table == NULL || !table->memory_first || table == find_letters(draft))
        return ingest->into == NULL;
    if (growth_needed(table, &ingest->records) || !growth_check_key(table, &ingest->records, &ignored))
        return false;
    if (table->kind == TABLE_STREAM)
        return !ingest->remove && mirror_stream_state(draft->store->mirror, table, &state);
    draft->upsert_count += ingest->records.rows ? ingest->records.rows->row_count : 0;
    return (!ingest->remove || table->key_count > 0) && draft->upsert_count <= MAX_UPSERT_ROWS &&
           mirror_holds(draft->store->mirror, table);
}

bool draft_add_rows(struct draft *draft, struct ingest *ingest, struct error *error)
{
    if (ingest->into == NULL)
        return true;
    struct append *target = append_for(draft, catalog_find(draft->catalog, text_of(ingest->into)), error);
    if (target == NULL)
        return false;
    if (target->table->kind == TABLE_STREAM)
        return append_rows(draft, ingest, target, error);
    struct db *memory = mirror_enter_table(draft->store->mirror, target->table);
    if (memory == NULL) /* an earlier part has made it too large */
        return error_set(error, ERROR_UNAVAILABLE, "\"%s\" no longer fits in memory", target->table->name);
    bool ok = upsert_rows(ingest, memory, target, draft->now, error);
    mirror_leave_table(draft->store->mirror, target->table, ok);
    return ok;
}

bool draft_add_letters(struct draft *draft, const struct ingest *ingest, struct error *error)
{
    if (ingest->records.rejection_count == 0)
        return !ingest->records.arena.failed || error_no_memory(error);
    struct append *letters = append_for(draft, find_letters(draft), error);
    struct batch *rows = letters ? conform_dead_letters(ingest, draft->now, error) : NULL;
    if (rows == NULL)
        return false;
    struct mark mark = mark_begin(letters->table, &letters->state, draft->now);
    admit(letters->table, &letters->state, rows);
    letters->state.dropped_rows += conform_unkept_letters(ingest, rows);
    if (rows->row_count > 0)
        watermark_observe(&letters->state.watermark, &letters->table->options, draft->now, draft->now);
    return keep_rows(draft, letters, rows, &mark, error);
}

void draft_abandon(struct draft *draft)
{
    for (size_t i = 0; i < draft->job->append_count; i++) {
        const struct table *table = draft->job->appends[i].table;
        if (table->kind == TABLE_PLAIN)
            mirror_drop_table(draft->store->mirror, table);
    }
    job_clear_appends(draft->job);
}
