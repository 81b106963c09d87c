#include "store/arrival.h"

#include "base/stored_time.h"

void arrival_move_watermark(const struct ingest *ingest, const struct table *stream, struct watermark *watermark,
                            struct instant now)
{
    if (ingest->flow != NULL) {
        watermark->reached = instant_later(watermark_at(watermark, &stream->options, now), ingest->watermark);
        return;
    }
    if (ingest->unfinished)
        return;
    if (ingest->accepted > 0 || instant_is_valid(ingest->newest))
        watermark_observe(watermark, &stream->options, ingest->newest, now);
    if (ingest->complete)
        watermark->reached = instant_later(watermark->reached, watermark->newest);
}

uint64_t arrival_count_expired(const struct ingest *ingest, const struct table *stream, struct watermark watermark,
                               const struct batch *rows, struct instant now)
{
    char text[INSTANT_TEXT_BYTES];
    uint64_t count = 0;

    if (stream->options.keep_ms == OPTION_OFF || ingest->flow != NULL)
        return 0;
    if (ingest->unfinished) /* the file's end will move it at least this far */
        watermark_observe(&watermark, &stream->options, ingest->newest, now);
    struct instant reached = watermark_at(&watermark, &stream->options, now);
    if (!instant_is_valid(reached))
        return 0;
    struct value oldest_kept = stored_time_value(instant_add_ms(reached, -stream->options.keep_ms), text);
    for (uint32_t row = 0; row < rows->row_count; row++) {
        struct value time = batch_get(rows, row, stream->time_column);
        count +=
            rows->weights[row] > 0 && time.kind == VALUE_TEXT && value_compare(time, oldest_kept, COLLATION_BINARY) < 0;
    }
    return count;
}
