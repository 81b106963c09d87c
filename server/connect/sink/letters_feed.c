/* A sink's own dead letters, after RETRY DEAD LETTERS. Each is deleted once it is delivered. One that is refused again
 * stays. When the tries run out, all the rest stay, which keeps their order and lets new rows through. */
#include "server/connect/sink/sink.h"
#include "store/letters.h"

static bool read_page(void *context, struct snapshot *snapshot, struct error *error)
{
    struct sink *sink = context;
    struct sink_progress *progress = &sink->progress;
    struct batch *payloads = batch_new(1);
    uint32_t count = 0;
    const struct field *columns = sink_columns(sink, &count);
    bool ok = (payloads != NULL || error_no_memory(error)) &&
              letters_read(snapshot, sink->connector->definition->spec.name, progress->retry.next_rowid,
                           progress->retry.last_rowid, sink->options.batch, payloads, error) &&
              page_read_objects(&progress->page, payloads, 0, columns, count, error);

    progress->retry.exhausted = ok && payloads->row_count == 0;
    if (ok && payloads->row_count > 0) {
        uint32_t taken = progress->page.rows ? progress->page.rows->row_count : 0;
        progress->retry.next_rowid = payloads->ids[taken > 0 ? taken - 1 : 0] + 1;
    }
    batch_release(payloads);
    return ok;
}

static void end_retry(struct sink *sink)
{
    struct batch *requests = sink->progress.retry.requests;

    for (uint32_t row = 0; row < requests->row_count; row++)
        batch_copy_row(sink->state, requests, row);
    batch_release(requests);
    sink->progress.retry.requests = NULL;
    sink_commit(sink, true, sink_go_on);
}

static void page_read(struct sink *sink)
{
    const struct batch *rows = sink->progress.page.rows;
    struct error error;

    if (sink->progress.retry.exhausted) {
        end_retry(sink);
    } else if (rows != NULL && rows->row_count > 0) {
        sink_deliver(sink);
    } else {
        error_fill(&error, ERROR_INVALID, "dead letter %lld stays, since its payload is not a whole row",
                   (long long)sink->progress.retry.next_rowid - 1);
        connector_report(sink->connector, &error);
        sink->connector->facts.connected = true;
        sink_go_on(sink);
    }
}

static void next(struct sink *sink)
{
    sink_scan(sink, read_page, page_read);
}

static void delete_letters(struct sink *sink, int64_t first_rowid, int64_t last_rowid)
{
    struct query query = {text_of("DELETE FROM " DEAD_LETTERS " WHERE " SINK_LETTERS), .parameters = batch_new(3)};
    struct error error;

    if (query.parameters != NULL) {
        batch_put(query.parameters, value_text(text_of(sink->connector->definition->spec.name)));
        batch_put(query.parameters, value_integer(first_rowid));
        batch_put(query.parameters, value_integer(last_rowid));
        batch_end_row(query.parameters, 0, 1);
    }
    if ((query.parameters != NULL && !query.parameters->failed) || error_no_memory(&error))
        sink_execute(sink, &query, sink_deliver_rest);
    else
        sink_fail(sink, &error);
    batch_release(query.parameters);
}

static void settle(struct sink *sink, uint32_t first, uint32_t end, enum outcome outcome)
{
    const int64_t *rowids = sink->progress.page.rows->ids;

    if (outcome == OUTCOME_DELIVERED)
        delete_letters(sink, rowids[first], rowids[end - 1]);
    else if (outcome == OUTCOME_REFUSED)
        sink_deliver_rest(sink);
    else
        end_retry(sink);
}

const struct feed_type letters_feed = {'l', next, settle};
