/* Sends the records that a generator could not read to the server, which keeps them as the target's dead letters. */
#pragma once

#include "base/records.h"
#include "sim/target.h"

/* Starts zeroed. */
struct unreadable {
    struct weir_producer *producer; /* NULL before the first is sent */
    struct weir_value *values;      /* a reason and a record for each that waits */
    size_t count, value_capacity;
    struct arena reasons;
};

/* Borrows the record until unreadable_send. `header_note` may be NULL. */
bool unreadable_add(struct unreadable *unreadable, const struct rejection *bad, const char *header_note,
                    struct error *error);
/* Hands those that wait to the producer. */
bool unreadable_send(struct unreadable *unreadable, const struct target *target, int64_t retry_ms, struct error *error);
void unreadable_close(struct unreadable *unreadable);
