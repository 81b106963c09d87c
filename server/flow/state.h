/* What a step remembers: entries by key, each with an optional timer. The entries that were touched are saved with the
 * flow's results, and all come back after a restart, so an operator keeps nothing else from one call to the next.
 *
 * What `encode` writes is part of the file format. */
#pragma once

#include "base/batch.h"
#include "base/error.h"
#include "base/instant.h"
#include "base/list.h"
#include "base/sequence.h"

/* An operator's entry starts with this, and the rest of it starts zeroed. The fields are this module's, but `due`. */
struct state_entry {
    struct list touched_link;
    struct sequence_node timer;
    struct instant due; /* while it has a timer */
    uint32_t size, key_size;
    uint32_t extra_bytes;
    bool saved;
};

/* What is left of an encoded entry. Reading past its end gives zeros and sets `failed`. */
struct decoder {
    struct text rest;
    bool failed;
};

struct step;

struct entry_type {
    size_t size;
    bool by_clock; /* its timers follow the clock, not the watermark */
    void (*encode)(const struct step *step, const struct state_entry *entry, struct buffer *out);
    /* Fills a new entry. A step's states are restored in the order they were made, each in the order of its keys.
     * False when memory runs out. */
    bool (*decode)(struct step *step, struct state_entry *entry, struct decoder *in);
    /* Unless NULL, frees what the entry owns. It may not use other entries, which may be gone. */
    void (*clear)(const struct step *step, struct state_entry *entry);
};

struct state;

/* While the step is built. The step owns it, and borrows the type. NULL when memory runs out. */
struct state *state_new(struct step *step, const struct entry_type *type);

void *state_find(const struct state *state, struct text key);
/* Under a key that the state lacks. It is touched. NULL when memory runs out. */
void *state_add(struct state *state, struct text key);
/* Call after each change to an entry. */
void state_touch(struct state *state, struct state_entry *entry);
void state_remove(struct state *state, struct state_entry *entry);
/* Says how much memory the entry owns now, for the flow's limit. */
void state_weigh(struct state *state, struct state_entry *entry, size_t extra_bytes);

static inline struct text entry_key(const struct state_entry *entry)
{
    return (struct text){(const char *)entry + entry->size, entry->key_size};
}

/* The next nanosecond. What is no valid instant stays as it is. */
static inline struct instant instant_just_after(struct instant instant)
{
    if (!instant_is_valid(instant))
        return instant;
    return instant.nanoseconds + 1 < NS_PER_SECOND ? (struct instant){instant.seconds, instant.nanoseconds + 1}
                                                   : (struct instant){instant.seconds + 1, 0};
}

/* Sets or moves the entry's timer, and touches it. Timers go by time, and equal ones by key. */
void state_schedule(struct state *state, struct state_entry *entry, struct instant due);
void state_unschedule(struct state *state, struct state_entry *entry);
static inline bool entry_is_scheduled(const struct state_entry *entry)
{
    return entry->timer.count > 0;
}
/* The entry with the first timer, or NULL. */
void *state_first(const struct state *state);
/* The entry with the last timer, or NULL. */
void *state_last(const struct state *state);
/* The first, if its timer is at `time` or before. It stays set. */
void *state_due(const struct state *state, struct instant time);

/* Encodings, the same on every machine. As keys, integers and instants sort by their values. */
void encode_integer(struct buffer *out, int64_t integer);
void encode_instant(struct buffer *out, struct instant instant);
void encode_value(struct buffer *out, struct value value);
/* Equal for two values just when value_compare gives 0. It cannot be decoded. */
void encode_key(struct buffer *out, struct value value, enum collation collation);
void encode_row(struct buffer *out, const struct batch *rows, uint32_t row);
struct text decode_bytes(struct decoder *in, size_t size);
int64_t decode_integer(struct decoder *in);
struct instant decode_instant(struct decoder *in);
struct value decode_value(struct decoder *in); /* borrows from the decoder's text */
/* Puts the row's cells, without ending the row. */
void decode_cells(struct decoder *in, uint32_t count, struct batch *rows);
