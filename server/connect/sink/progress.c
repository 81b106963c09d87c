/* Loads a sink's state, chooses the feed, and forgets it all again. */
#include "server/connect/sink/sink.h"
#include "store/flows.h"
#include "store/sinks.h"

static bool add_object(struct batch **objects, int64_t id, struct text object)
{
    if (*objects == NULL && (*objects = batch_new(1)) == NULL)
        return false;
    batch_put(*objects, value_text(object));
    batch_end_row(*objects, id, 1);
    return !(*objects)->failed;
}

static bool add_retry(struct sink_progress *progress, int64_t generation, int64_t last_rowid)
{
    if (progress->retry.requests == NULL && (progress->retry.requests = batch_new(2)) == NULL)
        return false;
    sink_state_put(progress->retry.requests, SINK_RETRY, generation, value_null());
    progress->retry.last_rowid = MAX(progress->retry.last_rowid, last_rowid);
    return !progress->retry.requests->failed;
}

static bool take_entry(void *context, struct text key, struct text value, struct error *error)
{
    struct sink *sink = context;
    struct sink_progress *progress = &sink->progress;

    switch (key.size > 0 ? key.bytes[0] : 0) {
    case SINK_SALT:
        memcpy(progress->salt, value.bytes, MIN(value.size, SINK_SALT_BYTES));
        return true;
    case SINK_CURSOR:
        if (progress->stream.table && text_is((struct text){key.bytes + 1, key.size - 1}, progress->stream.table->name))
            progress->stream.next_rowid = sink_state_number(value);
        return true;
    case SINK_NUMBER:
        progress->changes.last_number = sink_state_number(value);
        return true;
    case SINK_ROW:
        return result_copy_restore(&progress->changes.copy, sink_state_number(key), value) || error_no_memory(error);
    case SINK_OUTBOX:
        return add_object(&progress->changes.outbox, sink_state_number(key), value) || error_no_memory(error);
    case SINK_RETRY:
        return add_retry(progress, sink_state_number(key), sink_state_number(value)) || error_no_memory(error);
    default:
        return true;
    }
}

static bool read_state(void *context, struct snapshot *snapshot, struct error *error)
{
    const struct sink *sink = context;

    return connector_read_state(snapshot, sink->connector->definition->id, take_entry, context, error);
}

void sink_load(struct sink *sink)
{
    struct error error;

    if (sink->options.query != NULL ? changes_feed_describe(sink, &error) : stream_feed_find(sink, &error))
        sink_scan(sink, read_state, sink_go_on);
    else
        sink_fail(sink, &error);
}

void sink_go_on(struct sink *sink)
{
    struct sink_progress *progress = &sink->progress;

    page_free(&progress->page);
    package_free(&progress->package);
    progress->feed = sink->options.query ? &changes_feed : &stream_feed;
    if (progress->retry.requests != NULL)
        progress->feed = &letters_feed;
    progress->feed->next(sink);
}

void sink_forget(struct sink *sink)
{
    struct sink_progress *progress = &sink->progress;

    page_free(&progress->page);
    package_free(&progress->package);
    records_free(&progress->letters);
    table_release(progress->stream.table);
    table_watch_stop(&progress->stream.watch);
    description_free(&progress->changes.description);
    subscriber_free(progress->changes.subscriber);
    result_copy_free(&progress->changes.copy);
    batch_release(progress->changes.inbox.rows);
    arena_free(&progress->changes.columns);
    batch_release(progress->changes.queue);
    batch_release(progress->changes.outbox);
    batch_release(progress->retry.requests);
    *progress = (struct sink_progress){0};
    if (sink->state != NULL)
        batch_shrink(sink->state, 0);
}

int64_t sink_count_waiting(const struct sink *sink)
{
    const struct sink_progress *progress = &sink->progress;
    const struct batch *queue = progress->changes.queue, *outbox = progress->changes.outbox;
    struct stream_position position;

    if (sink->options.query != NULL)
        return (queue ? (int64_t)queue->row_count - progress->changes.queued_from : 0) +
               (outbox ? (int64_t)outbox->row_count - progress->changes.outbox_from : 0);
    const struct table *stream = catalog_find(store_catalog(sink->store), text_of(progress->stream.table->name));
    if (stream == NULL || !flows_stream_position(sink->store, stream, &position))
        return sink->connector->facts.lag_rows;
    return position.next_rowid - progress->stream.next_rowid;
}

const struct field *sink_columns(const struct sink *sink, uint32_t *count)
{
    const struct table *stream = sink->progress.stream.table;
    const struct result *result = &sink->progress.changes.description.result;

    *count = stream ? stream->column_count : result->column_count;
    return stream ? stream->fields : result->columns;
}
