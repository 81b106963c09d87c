#include "server/flow/steps/held.h"

#include <stdlib.h>

bool held_set(struct state *state, struct held *held, struct text bytes)
{
    char *room = held->bytes != NULL && bytes.size == held->size ? held->bytes : realloc(held->bytes, bytes.size + 1);

    if (room == NULL)
        return false;
    held->bytes = memcpy(room, bytes.bytes, bytes.size);
    held->size = bytes.size;
    state_weigh(state, &held->entry, bytes.size);
    state_touch(state, &held->entry);
    return true;
}

void *held_add(struct state *state, const struct buffer *key, const struct buffer *bytes)
{
    struct held *held = key->failed || bytes->failed ? NULL : state_add(state, buffer_text(key));

    return held != NULL && held_set(state, held, buffer_text(bytes)) ? held : NULL;
}

void held_encode(const struct step *step, const struct state_entry *entry, struct buffer *out)
{
    const struct held *held = (const struct held *)entry;

    (void)step;
    buffer_append(out, held->bytes, held->size);
}

bool held_decode(struct state *state, struct state_entry *entry, struct decoder *in)
{
    return held_set(state, (struct held *)entry, decode_bytes(in, in->rest.size));
}

void held_clear(const struct step *step, struct state_entry *entry)
{
    (void)step;
    free(((struct held *)entry)->bytes);
}
