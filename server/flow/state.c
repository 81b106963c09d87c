#include "server/flow/internal.h"

#include <assert.h>
#include <stdlib.h>

#define ENTRY_OVERHEAD_BYTES 48 /* its allocation's, and its slots in the table */

struct state {
    struct step *step;
    const struct entry_type *type;
    uint32_t number;
    struct hash_table entries;
    struct sequence timers;
    struct list touched;
    size_t bytes;
};

struct state *state_new(struct step *step, const struct entry_type *type)
{
    struct state *state = ARENA_NEW(step->arena, struct state, 1);

    assert(step->state_count < MAX_STEP_STATES);
    if (state == NULL)
        return NULL;
    step->states[step->state_count++] = state;
    *state = (struct state){step, type, .number = step->state_count};
    list_init(&state->touched);
    return state;
}

static bool has_key(const void *entry, const void *key)
{
    return text_equal(entry_key(entry), *(const struct text *)key);
}

void *state_find(const struct state *state, struct text key)
{
    return hash_find(&state->entries, hash_text(key), has_key, &key);
}

static size_t bytes_of(const struct state_entry *entry)
{
    return ENTRY_OVERHEAD_BYTES + entry->size + entry->key_size + entry->extra_bytes;
}

/* The difference may wrap around. */
static void count_bytes(struct state *state, size_t difference)
{
    state->bytes += difference;
    state->step->pipeline->state_bytes += difference;
}

void *state_add(struct state *state, struct text key)
{
    struct state_entry *entry = malloc(state->type->size + key.size);

    if (entry == NULL || !hash_add(&state->entries, hash_text(key), entry)) {
        free(entry);
        return NULL;
    }
    memset(entry, 0, state->type->size);
    if (key.size > 0)
        memcpy((char *)entry + state->type->size, key.bytes, key.size);
    entry->size = (uint32_t)state->type->size;
    entry->key_size = (uint32_t)key.size;
    count_bytes(state, bytes_of(entry));
    state_touch(state, entry);
    return entry;
}

void state_touch(struct state *state, struct state_entry *entry)
{
    if (!list_linked(&entry->touched_link))
        list_append(&state->touched, &entry->touched_link);
}

static void begin_record(const struct state *state, const struct state_entry *entry)
{
    saved_begin_key(state->step, state->number);
    buffer_append(&state->step->pipeline->key, entry_key(entry).bytes, entry->key_size);
}

static void entry_free(const struct state *state, struct state_entry *entry)
{
    if (state->type->clear != NULL)
        state->type->clear(state->step, entry);
    free(entry);
}

void state_remove(struct state *state, struct state_entry *entry)
{
    if (entry->saved) {
        begin_record(state, entry);
        saved_put(state->step->pipeline, false);
    }
    state_unschedule(state, entry);
    list_remove(&entry->touched_link);
    hash_remove(&state->entries, hash_text(entry_key(entry)), entry);
    count_bytes(state, -bytes_of(entry));
    entry_free(state, entry);
}

void state_weigh(struct state *state, struct state_entry *entry, size_t extra_bytes)
{
    extra_bytes = MIN(extra_bytes, UINT32_MAX);
    count_bytes(state, extra_bytes - entry->extra_bytes);
    entry->extra_bytes = (uint32_t)extra_bytes;
}

static struct state_entry *entry_of(const struct sequence_node *timer)
{
    return timer ? CONTAINER_OF(timer, struct state_entry, timer) : NULL;
}

static int compare_timers(const struct sequence_node *a, const struct sequence_node *b, const void *context)
{
    int order = instant_compare(entry_of(a)->due, entry_of(b)->due);

    (void)context;
    return order != 0 ? order
                      : value_compare(value_blob(entry_key(entry_of(a))), value_blob(entry_key(entry_of(b))),
                                      COLLATION_BINARY);
}

void state_unschedule(struct state *state, struct state_entry *entry)
{
    if (!entry_is_scheduled(entry))
        return;
    sequence_remove(&state->timers, &entry->timer);
    entry->timer.count = 0;
    state_touch(state, entry);
}

void state_schedule(struct state *state, struct state_entry *entry, struct instant due)
{
    state_touch(state, entry);
    if (entry_is_scheduled(entry) && instant_compare(entry->due, due) == 0)
        return;
    state_unschedule(state, entry);
    entry->due = due;
    sequence_insert_sorted(&state->timers, &entry->timer, compare_timers, NULL);
}

void *state_first(const struct state *state)
{
    return entry_of(sequence_at(&state->timers, 0));
}

void *state_last(const struct state *state)
{
    return entry_of(sequence_at(&state->timers, sequence_count(&state->timers) - 1));
}

void *state_due(const struct state *state, struct instant time)
{
    struct state_entry *first = state_first(state);

    return first && instant_compare(first->due, time) <= 0 ? first : NULL;
}

/* A record is whether the entry has a timer, that timer's time if so, and then what its operator encodes. */
void state_save(struct state *state)
{
    struct pipeline *pipeline = state->step->pipeline;

    for (struct list *link = NULL; (link = list_shift(&state->touched)) != NULL;) {
        struct state_entry *entry = CONTAINER_OF(link, struct state_entry, touched_link);
        pipeline->value.size = 0;
        buffer_append_byte(&pipeline->value, (char)entry_is_scheduled(entry));
        if (entry_is_scheduled(entry))
            encode_instant(&pipeline->value, entry->due);
        if (state->type->encode != NULL)
            state->type->encode(state->step, entry, &pipeline->value);
        begin_record(state, entry);
        saved_put(pipeline, true);
        entry->saved = true;
    }
}

bool state_restore(struct state *state, struct text key, struct text value, struct error *error)
{
    struct state_entry *entry = state_add(state, key);
    struct decoder in = {.rest = value};

    if (entry == NULL)
        return error_no_memory(error);
    if (decode_bytes(&in, 1).bytes[0] != 0)
        state_schedule(state, entry, decode_instant(&in));
    bool ok = state->type->decode == NULL || state->type->decode(state->step, entry, &in);
    list_remove(&entry->touched_link);
    entry->saved = true;
    return in.failed || (ok && in.rest.size > 0) ? saved_is_damaged(error) : ok || error_no_memory(error);
}

size_t state_bytes(const struct state *state)
{
    return state->bytes;
}

bool state_is_by_clock(const struct state *state)
{
    return state->type->by_clock;
}

void state_free(struct state *state)
{
    for (size_t i = 0; i < state->entries.capacity; i++) {
        if (state->entries.slots[i].item != NULL)
            entry_free(state, state->entries.slots[i].item);
    }
    hash_free(&state->entries);
}
