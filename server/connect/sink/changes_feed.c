/* The changes of a collection.
 *
 *   durable pushes -> inbox -> the copy, on a worker -> queue -> one commit: the stored copy and the outbox -> page
 *
 * A change is stored before it is sent, so the other side never has one that a crash makes the sink forget. Pushes wait
 * with the collection while the sink is busy. If they are too many, or the sink starts again, a snapshot comes instead,
 * and the copy tells the difference. */
#include "base/bounds.h"
#include "server/connect/sink/sink.h"
#include "store/sinks.h"

#define TURN_ROWS 4096 /* that are taken in one turn of the loop */
#define SLICE_BYTES (4 * MIB)

static const char *const operation_names[] = {
    [OPERATION_INSERT] = "insert", [OPERATION_UPDATE] = "update", [OPERATION_DELETE] = "delete"};

bool changes_feed_describe(struct sink *sink, struct error *error)
{
    struct description *description = &sink->progress.changes.description;
    struct script script = {0};

    description_free(description);
    bool ok = sink_options_parse_query(&sink->options, &script, error) &&
              store_describe(sink->store, &script, description, error);
    script_free(&script);
    return ok;
}

/* NULL unless the result has the whole primary key of each of its tables. */
static const bool *find_key(const struct description *description, uint32_t column_count, struct arena *arena)
{
    bool *key = ARENA_NEW(arena, bool, column_count);
    uint32_t found = 0, needed = 0;

    if (key == NULL || description->result.column_count != column_count)
        return NULL;
    for (uint32_t i = 0; i < column_count; i++)
        found += key[i] = description->origins[i] == ORIGIN_KEY;
    for (size_t i = 0; i < description->table_count; i++)
        needed += description->tables[i]->kind == TABLE_VIEW ? 0 : MAX(description->tables[i]->key_count, 1);
    return found > 0 && found == needed ? key : NULL;
}

static bool start_snapshot(struct sink *sink, const struct piece *piece, struct error *error)
{
    struct result_changes *inbox = &sink->progress.changes.inbox;
    struct arena *arena = &sink->progress.changes.columns;

    if (!sink_check_result_columns(piece->columns, piece->column_count, error) || !changes_feed_describe(sink, error))
        return false;
    batch_release(inbox->rows);
    arena_reset(arena);
    struct field *columns = ARENA_NEW(arena, struct field, piece->column_count);
    for (uint32_t i = 0; columns != NULL && i < piece->column_count; i++)
        columns[i] = (struct field){arena_copy(arena, text_of(piece->columns[i].name)), piece->columns[i].type};
    *inbox = (struct result_changes){columns, piece->column_count, batch_new(piece->column_count), true,
                                     find_key(&sink->progress.changes.description, piece->column_count, arena)};
    return (inbox->rows != NULL && !arena->failed) || error_no_memory(error);
}

static bool take_piece(struct sink *sink, const struct piece *piece, struct error *error)
{
    if (piece->kind == PIECE_ERROR)
        *error = *piece->error;
    if (piece->kind != PIECE_CHANGES)
        return piece->kind != PIECE_ERROR;
    if (piece->reset && !start_snapshot(sink, piece, error))
        return false;
    struct batch *inbox = sink->progress.changes.inbox.rows;
    for (uint32_t i = 0, row = piece->first_row; i < piece->change_count; i++) {
        int operation = piece->operations[i];
        for (uint32_t column = 0; column < inbox->column_count; column++)
            batch_put(inbox, operation == OPERATION_DELETE ? value_null() : batch_get(piece->rows, row, column));
        batch_end_row(inbox, (int64_t)piece->ids[i], operation);
        row += operation != OPERATION_DELETE;
    }
    if (batch_bytes(inbox) > store_options(sink->store)->result_bytes)
        return error_set(error, ERROR_LIMIT, "the sink's result is over the limit of --result-memory");
    return !inbox->failed || error_no_memory(error);
}

static bool digest(struct sink *sink, struct error *error)
{
    struct sink_progress *progress = &sink->progress;
    struct result_changes *inbox = &progress->changes.inbox;

    progress->changes.queued_from = 0;
    if ((progress->changes.queue = batch_new(1)) == NULL)
        return error_no_memory(error);
    bool ok = result_copy_apply(&progress->changes.copy, inbox, store_options(sink->store)->result_bytes,
                                progress->changes.queue, error);
    batch_shrink(inbox->rows, 0);
    inbox->snapshot = false;
    return ok;
}

static void has_pieces(void *sink)
{
    sink_wake(sink);
}

static bool subscribe(struct sink *sink, struct error *error)
{
    struct subscriber *subscriber = subscriber_new(sink->connector->site->hub->notify, has_pieces, sink);

    sink->progress.changes.subscriber = subscriber;
    return (subscriber != NULL || error_no_memory(error)) &&
           subscriber_open(subscriber, 1, &(struct query){.sql = text_of(sink->options.query)},
                           &(struct watch_options){.durable = true}, error);
}

/* A snapshot is digested once it is whole, and by itself. */
static void pull(struct sink *sink)
{
    const struct result_changes *inbox = &sink->progress.changes.inbox;
    struct error error;
    struct piece piece;
    size_t taken = 0;
    bool ok = sink->progress.changes.subscriber != NULL || subscribe(sink, &error), whole = false;

    while (ok && !whole && taken < TURN_ROWS && subscriber_next(sink->progress.changes.subscriber, &piece)) {
        ok = take_piece(sink, &piece, &error);
        whole = ok && piece.kind == PIECE_CHANGES &&
                (inbox->snapshot ? !piece.more : batch_bytes(inbox->rows) >= SLICE_BYTES);
        taken += piece.change_count + 1;
    }
    if (!ok) {
        sink_fail(sink, &error);
    } else if (whole || (!inbox->snapshot && inbox->rows != NULL && inbox->rows->row_count > 0)) {
        sink_work(sink, digest, sink_go_on);
    } else {
        sink->waiting_since_ns = 0;
        sink_sleep(sink, pull);
        if (taken >= TURN_ROWS)
            sink_wake(sink);
    }
}

static bool fill_outbox(struct sink *sink, struct error *error)
{
    struct sink_progress *progress = &sink->progress;
    const struct batch *queue = progress->changes.queue;
    struct batch *outbox = progress->changes.outbox = batch_new(1);
    struct buffer change = {0};

    if (outbox == NULL)
        return error_no_memory(error);
    progress->changes.outbox_from = 0;
    for (uint32_t *row = &progress->changes.queued_from;
         *row < queue->row_count && outbox->row_count < sink->options.batch && outbox->heap.size < SLICE_BYTES;
         ++*row) {
        struct text object = value_bytes(batch_get(queue, *row, 0));
        int operation = (int)queue->weights[*row];
        change.size = 0;
        buffer_printf(&change, "{\"" OPERATION_FIELD "\":\"%s\",", operation_names[operation]);
        buffer_append(&change, object.bytes + 1, object.size - 1);
        batch_put(outbox, value_text(buffer_text(&change)));
        batch_end_row(outbox, ++progress->changes.last_number, 1);
        sink_state_put(sink->state, SINK_OUTBOX, progress->changes.last_number, value_blob(buffer_text(&change)));
        sink_state_put(sink->state, SINK_ROW, queue->ids[*row],
                       operation == OPERATION_DELETE ? value_null() : value_blob(object));
    }
    sink_state_put_number(sink->state, SINK_NUMBER, 0, progress->changes.last_number);
    bool ok = !change.failed && !outbox->failed;
    buffer_free(&change);
    return ok || error_no_memory(error);
}

static void store_outbox(struct sink *sink)
{
    sink_commit(sink, false, sink_go_on);
}

static bool read_outbox(struct sink *sink, struct error *error)
{
    struct sink_progress *progress = &sink->progress;
    uint32_t count = 0;
    const struct field *columns = sink_columns(sink, &count);

    return page_read_objects(&progress->page, progress->changes.outbox, progress->changes.outbox_from, columns, count,
                             error) &&
           ((progress->page.rows != NULL && progress->page.rows->row_count > 0) ||
            error_set(error, ERROR_INVALID, "the sink's stored state is damaged; drop it and create it again"));
}

/* Frees a batch that has been read to its end. */
static bool has_rows(struct batch **rows, uint32_t from)
{
    if (*rows != NULL && from < (*rows)->row_count)
        return true;
    batch_release(*rows);
    *rows = NULL;
    return false;
}

static void next(struct sink *sink)
{
    struct sink_progress *progress = &sink->progress;

    if (has_rows(&progress->changes.outbox, progress->changes.outbox_from))
        sink_work(sink, read_outbox, sink_deliver);
    else if (has_rows(&progress->changes.queue, progress->changes.queued_from))
        sink_work(sink, fill_outbox, store_outbox);
    else
        pull(sink);
}

static void settle(struct sink *sink, uint32_t first, uint32_t end, enum outcome outcome)
{
    (void)outcome;
    for (uint32_t row = first; row < end; row++)
        sink_state_put(sink->state, SINK_OUTBOX, sink->progress.page.rows->ids[row], value_null());
    sink->progress.changes.outbox_from += end - first;
    sink_commit(sink, true, sink_deliver_rest);
}

const struct feed_type changes_feed = {'c', next, settle};
