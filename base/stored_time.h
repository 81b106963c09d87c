/* Between an instant and the value that a TIMESTAMP column holds. */
#pragma once

#include "base/instant.h"
#include "base/value.h"

/* INSTANT_NEVER for anything that is not a time. */
static inline struct instant stored_time_of(struct value value)
{
    struct instant time;

    return value.kind == VALUE_TEXT && instant_parse(value_bytes(value), &time) ? time : INSTANT_NEVER;
}

/* Borrows `out`. NULL for INSTANT_NEVER. */
static inline struct value stored_time_value(struct instant time, char out[INSTANT_TEXT_BYTES])
{
    return instant_is_valid(time) ? value_text(instant_format(time, out)) : value_null();
}
