#include "sim/unreadable.h"

#include "client/producer.h"
#include "sim/failure.h"

#include <stdlib.h>

bool unreadable_add(struct unreadable *unreadable, const struct rejection *bad, const char *header_note,
                    struct error *error)
{
    struct buffer reason = {0};

    buffer_printf(&reason, "%s%s", bad->reason, header_note ? header_note : "");
    const char *kept = buffer_keep(&reason, &unreadable->reasons);
    if (unreadable->reasons.failed ||
        !ARRAY_RESERVE(unreadable->values, unreadable->value_capacity, 2 * (unreadable->count + 1)))
        return error_no_memory(error);
    struct weir_value *row = &unreadable->values[2 * unreadable->count++];
    row[0] = weir_blob(kept, strlen(kept));
    row[1] = weir_blob(bad->payload.bytes, bad->payload.size);
    return true;
}

bool unreadable_send(struct unreadable *unreadable, const struct target *target, int64_t retry_ms, struct error *error)
{
    struct weir_error cause;

    if (unreadable->count == 0)
        return true;
    if (unreadable->producer == NULL)
        unreadable->producer = producer_open_unreadable(target->client, target->name, retry_ms, &cause);
    bool sent = unreadable->producer != NULL &&
                weir_producer_add(unreadable->producer, unreadable->values, unreadable->count, &cause);
    unreadable->count = 0;
    arena_reset(&unreadable->reasons);
    return sent || failure_take(error, &cause);
}

void unreadable_close(struct unreadable *unreadable)
{
    weir_producer_close(unreadable->producer);
    free(unreadable->values);
    arena_free(&unreadable->reasons);
}
