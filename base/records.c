#include "base/records.h"

#include "base/bounds.h"

#include <stdlib.h>

#define MAX_PAYLOAD_BYTES MIB

void records_reject(struct records *records, int64_t line, const char *reason, struct text payload)
{
    records_reject_whole(records, line, reason, (struct text){payload.bytes, MIN(payload.size, MAX_PAYLOAD_BYTES)});
}

void records_reject_whole(struct records *records, int64_t line, const char *reason, struct text payload)
{
    if (records->rejection_count == MAX_KEPT_REJECTIONS) {
        records->unkept_count++;
        return;
    }
    payload.bytes = arena_copy(&records->arena, payload);
    reason = arena_copy(&records->arena, text_of(reason));
    if (payload.bytes == NULL || reason == NULL ||
        !ARRAY_RESERVE(records->rejections, records->rejection_capacity, records->rejection_count + 1)) {
        records->arena.failed = true;
        return;
    }
    records->rejections[records->rejection_count++] = (struct rejection){line, reason, payload};
}

void records_free(struct records *records)
{
    arena_free(&records->arena);
    batch_release(records->rows);
    free(records->rejections);
    *records = (struct records){0};
}
