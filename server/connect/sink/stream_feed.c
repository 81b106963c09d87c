/* The rows of a stream, in order of arrival. They are read from the file, so only what is synced is ever sent. */
#include "server/connect/sink/sink.h"
#include "store/sinks.h"

bool stream_feed_find(struct sink *sink, struct error *error)
{
    const char *name = sink->connector->definition->spec.stream;
    struct table *stream = catalog_find(store_catalog(sink->store), text_of(name));

    if (stream == NULL || stream->kind != TABLE_STREAM)
        return error_set(error, ERROR_NOT_FOUND, "no such stream: %s", name);
    table_retain(stream);
    table_release(sink->progress.stream.table);
    sink->progress.stream.table = stream;
    return true;
}

static bool read_page(void *context, struct snapshot *snapshot, struct error *error)
{
    struct sink *sink = context;
    struct sink_progress *progress = &sink->progress;
    const struct table *stream = progress->stream.table;
    struct sink_reading reading = {
        sink->connector->definition->id, stream,      sink->options.batch,
        batch_new(stream->column_count), sink->state, .next_rowid = progress->stream.next_rowid};

    progress->page = (struct page){stream->fields, stream->column_count, .rows = reading.rows};
    if (reading.rows == NULL)
        return error_no_memory(error);
    bool ok = sink_read_stream(snapshot, &reading, error);
    progress->stream.page_end = reading.next_rowid;
    progress->stream.more = reading.more;
    return ok;
}

static void move_on(struct sink *sink, int64_t next_rowid, sink_step_fn *then)
{
    sink->progress.stream.next_rowid = next_rowid;
    sink_state_put_cursor(sink->state, sink->progress.stream.table, next_rowid);
    sink_commit(sink, true, then);
}

static void page_read(struct sink *sink)
{
    struct sink_progress *progress = &sink->progress;
    const struct table *stream = progress->stream.table;

    if (catalog_find(store_catalog(sink->store), text_of(stream->name)) != stream) {
        batch_clear(sink->state); /* the rows may have more columns than were read */
        progress->stream.more = true;
        sink_go_on(sink);
    } else if (progress->page.rows->row_count > 0) {
        sink_deliver(sink);
    } else if (progress->stream.page_end != progress->stream.next_rowid || sink->state->row_count > 0) {
        move_on(sink, progress->stream.page_end, sink_go_on);
    } else {
        sink_go_on(sink);
    }
}

static void stream_changed(struct table_watch *watch)
{
    sink_wake(CONTAINER_OF(watch, struct sink, progress.stream.watch));
}

/* The watch starts before each read, so while it lasts that read has missed nothing. */
static void next(struct sink *sink)
{
    struct sink_progress *progress = &sink->progress;
    struct error error;

    if (!progress->stream.more)
        sink->waiting_since_ns = 0;
    if (!progress->stream.more && list_linked(&progress->stream.watch.link)) {
        sink_sleep(sink, next);
    } else if (stream_feed_find(sink, &error)) {
        progress->stream.watch.changed = stream_changed;
        table_watch_start(&progress->stream.watch, sink->store, progress->stream.table->name);
        sink_scan(sink, read_page, page_read);
    } else {
        sink_fail(sink, &error);
    }
}

static void settle(struct sink *sink, uint32_t first, uint32_t end, enum outcome outcome)
{
    const struct batch *rows = sink->progress.page.rows;

    (void)first, (void)outcome;
    move_on(sink, end < rows->row_count ? rows->ids[end] : sink->progress.stream.page_end, sink_deliver_rest);
}

const struct feed_type stream_feed = {'s', next, settle};
