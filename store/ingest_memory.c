#include "store/ingest_memory.h"

#include "store/conform.h"
#include "store/growth.h"
#include "store/guard.h"
#include "store/row_writer.h"

/* An upsert costs the loop many times what an append does, so a larger one is the writer's work. */
#define MAX_UPSERT_ROWS 2000

/* Gives the rows their rowids, and moves the state on. */
static void admit(struct append *append)
{
    const struct table *stream = append->table;
    struct stream_state *state = &append->state;
    struct value earliest = value_null();

    for (uint32_t row = 0; row < append->rows->row_count; row++) {
        struct value time = batch_get(append->rows, row, stream->time_column);
        append->rows->ids[row] = state->next_rowid++;
        if (stream->options.keep_ms != OPTION_OFF && (row == 0 || value_compare(time, earliest, COLLATION_BINARY) < 0))
            earliest = time;
    }
    if (earliest.kind == VALUE_TEXT &&
        (!instant_is_valid(state->oldest) || instant_compare(stream_time_of(earliest), state->oldest) < 0))
        state->oldest = stream_time_of(earliest);
    stream_state_count(state, append->rows);
}

static bool append_rows(struct ingest *ingest, struct append *target, struct instant now, struct error *error)
{
    if ((target->rows = conform_rows(ingest, target->table, true, now, &ingest->newest, error)) == NULL)
        return false;
    admit(target);
    ingest->accepted = target->rows->row_count;
    if (!ingest->unfinished && (ingest->accepted > 0 || instant_is_valid(ingest->newest)))
        watermark_observe(&target->state.watermark, &target->table->options, ingest->newest, now);
    return true;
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
    struct row_writer writer = {.db = memory, .table = target->table};
    struct batch *rows = conform_rows(ingest, target->table, false, now, &ingest->newest, error);
    struct batch *before = batch_new(target->table->column_count);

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

static bool add_dead_letters(const struct ingest *ingest, struct append *letters, struct instant now,
                             struct error *error)
{
    if (ingest->records.rejection_count == 0) {
        letters->table = NULL;
        return !ingest->records.arena.failed || error_no_memory(error);
    }
    if ((letters->rows = conform_dead_letters(ingest, now, error)) == NULL)
        return false;
    admit(letters);
    letters->state.dropped_rows += (int64_t)ingest->records.unkept_count;
    watermark_observe(&letters->state.watermark, &letters->table->options, now, now);
    return true;
}

static bool suits_memory(const struct ingest *ingest, struct mirror *mirror, struct append *target)
{
    const struct table *table = target->table;
    const struct batch *rows = ingest->records.rows;

    if (table == NULL || !table->memory_first)
        return false;
    if (table->kind == TABLE_PLAIN)
        return (!ingest->remove || table->key_count > 0) && (rows == NULL || rows->row_count <= MAX_UPSERT_ROWS);
    return !ingest->remove && !growth_needed(table, &ingest->records) &&
           mirror_stream_state(mirror, table, &target->state);
}

bool ingest_to_memory(struct ingest *ingest, struct mirror *mirror, const struct catalog *catalog, struct instant now,
                      struct job *job)
{
    struct append target = {.table = ingest->into ? catalog_find(catalog, text_of(ingest->into)) : NULL};
    struct append letters = {.table = catalog_find(catalog, text_of(DEAD_LETTERS))};
    struct db *memory = NULL;
    struct error error;

    if (letters.table == NULL || target.table == letters.table ||
        !mirror_stream_state(mirror, letters.table, &letters.state) ||
        (ingest->into != NULL && !suits_memory(ingest, mirror, &target)))
        return false;
    if (target.table != NULL && target.table->kind == TABLE_PLAIN &&
        (memory = mirror_enter_table(mirror, target.table)) == NULL)
        return false;
    bool ok = target.table == NULL ||
              (memory ? upsert_rows(ingest, memory, &target, now, &error) : append_rows(ingest, &target, now, &error));
    ok = ok && add_dead_letters(ingest, &letters, now, &error);
    if (memory != NULL)
        mirror_leave_table(mirror, target.table, ok);
    if (ok) {
        job->appends[0] = target;
        job->appends[1] = letters;
    } else {
        batch_release(target.rows);
        job->error = error;
    }
    return true;
}
