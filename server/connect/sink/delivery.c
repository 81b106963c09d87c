/* Delivers a page in order. Rows that are refused together are halved until the bad one is alone. */
#include "base/bounds.h"
#include "base/clock.h"
#include "server/connect/sink/sink.h"
#include "store/letters.h"

#define MAX_PAYLOAD_BYTES (MAX_ROW_BYTES - 4 * KIB) /* a letter is a row too */

static bool pack(struct sink *sink, struct error *error)
{
    struct sink_progress *progress = &sink->progress;
    const int64_t *ids = progress->page.rows->ids + progress->settled;
    const int64_t numbers[] = {progress->feed->tag, ids[0], ids[progress->sending - 1]};
    char place[SINK_SALT_BYTES + sizeof numbers];

    package_free(&progress->package);
    progress->why.code = ERROR_NONE;
    if (!package_fill(&progress->package, &sink->options, sink->dispatch, &progress->page, progress->settled,
                      progress->sending, &progress->why)) {
        *error = progress->why;
        return error->code == ERROR_INVALID;
    }
    memcpy(place, progress->salt, SINK_SALT_BYTES);
    memcpy(place + SINK_SALT_BYTES, numbers, sizeof numbers);
    dispatch_make_key(&progress->package.consignment, (struct text){place, sizeof place});
    return true;
}

static bool write_letters(struct sink *sink, struct error *error)
{
    struct sink_progress *progress = &sink->progress;
    const struct page *page = &progress->page;
    struct records *letters = &progress->letters;
    struct buffer payload = {0};
    struct error reason;

    error_fill(&reason, progress->why.code, UNDELIVERED "%s", progress->why.message);
    secrets_scrub(&sink->connector->definition->secrets, &reason);
    for (uint32_t row = progress->settled; row < progress->settled + progress->sending; row++) {
        payload.size = 0;
        page_append_object(&payload, page->columns, page->column_count, page->rows, row);
        payload.size = MIN(payload.size, MAX_PAYLOAD_BYTES);
        records_reject_whole(letters, 0, reason.message, buffer_text(&payload));
    }
    bool ok = !payload.failed && !letters->arena.failed;
    buffer_free(&payload);
    return ok || error_no_memory(error);
}

static void settle(struct sink *sink, enum outcome outcome)
{
    struct sink_progress *progress = &sink->progress;
    uint32_t first = progress->settled;

    progress->settled += progress->sending;
    if (outcome != OUTCOME_DELIVERED)
        progress->suspect_end = 0;
    if (outcome != OUTCOME_REFUSED) /* after one bad row the next is tried alone, since many are often bad alike */
        progress->sending *= 2;
    progress->feed->settle(sink, first, progress->settled, outcome);
}

static void settle_lettered(struct sink *sink)
{
    const struct consignment *consignment = &sink->progress.package.consignment;

    settle(sink, consignment->error.code != ERROR_NONE && !consignment->refused ? OUTCOME_GIVEN_UP : OUTCOME_REFUSED);
}

static void give_up(struct sink *sink)
{
    if (sink->progress.feed == &letters_feed) { /* they are letters already */
        settle_lettered(sink);
        return;
    }
    sink->connector->facts.rejected += sink->progress.sending;
    sink_work(sink, write_letters, settle_lettered);
}

static void refuse(struct sink *sink)
{
    struct sink_progress *progress = &sink->progress;

    sink->connector->facts.connected = true; /* the fault is the rows', so the sink is not retrying */
    progress->suspect_end = progress->settled + progress->sending;
    if (progress->sending > 1)
        sink_deliver_rest(sink);
    else
        give_up(sink);
}

static void answered(struct sink *sink)
{
    struct sink_progress *progress = &sink->progress;
    const struct consignment *consignment = &progress->package.consignment;

    progress->why = consignment->error;
    if (consignment->refused) {
        refuse(sink);
    } else if (consignment->error.code != ERROR_NONE) {
        give_up(sink);
    } else {
        sink->connector->facts.rows += progress->sending;
        sink->connector->facts.bytes += progress->package.body_bytes[consignment->framing];
        settle(sink, OUTCOME_DELIVERED);
    }
}

static void packed(struct sink *sink)
{
    if (sink->progress.why.code == ERROR_NONE) {
        sink_ship(sink, answered);
        return;
    }
    connector_report(sink->connector, &sink->progress.why);
    refuse(sink);
}

void sink_deliver_rest(struct sink *sink)
{
    struct sink_progress *progress = &sink->progress;
    uint32_t left = progress->page.rows->row_count - progress->settled;

    if (progress->suspect_end > progress->settled)
        progress->sending = (progress->suspect_end - progress->settled + 1) / 2;
    progress->sending = MIN(progress->sending, left);
    if (left > 0)
        sink_work(sink, pack, packed);
    else
        sink_go_on(sink);
}

void sink_deliver(struct sink *sink)
{
    struct sink_progress *progress = &sink->progress;

    if (sink->waiting_since_ns == 0)
        sink->waiting_since_ns = clock_steady_ns();
    progress->settled = progress->suspect_end = 0;
    progress->sending = sink->options.batch;
    sink_deliver_rest(sink);
}
