/* An entry that holds some bytes, such as an encoded row. They are the end of its encoding. */
#pragma once

#include "server/flow/step.h"

struct held {
    struct state_entry entry;
    char *bytes;
    size_t size;
};

/* Copies the bytes in place of those that it held. False when memory runs out. */
bool held_set(struct state *state, struct held *held, struct text bytes);
/* Adds an entry under a key that the state lacks. NULL when memory runs out, or ran out in either buffer. */
void *held_add(struct state *state, const struct buffer *key, const struct buffer *bytes);

static inline struct decoder held_read(const struct held *held)
{
    return (struct decoder){.rest = {held->bytes, held->size}};
}

/* When a watermark shows that no row within `ms` after `time` is to come. */
static inline struct instant held_due_after(struct instant time, int64_t ms)
{
    return instant_just_after(instant_add_ms(time, ms));
}

/* For its entry_type. */
void held_encode(const struct step *step, const struct state_entry *entry, struct buffer *out);
bool held_decode(struct state *state, struct state_entry *entry, struct decoder *in);
void held_clear(const struct step *step, struct state_entry *entry);
