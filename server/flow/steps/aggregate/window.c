/* A window as an entry of the state. Its kind chooses the key. */
#include "server/flow/steps/aggregate/aggregate.h"

#include <stdlib.h>

static bool keep_keys(const struct aggregation *aggregation, struct window *window, const struct value *keys)
{
    if (aggregation->key_count == 0)
        return true;
    window->keys_bytes = values_size(keys, aggregation->key_count);
    if ((window->keys = malloc(window->keys_bytes)) != NULL)
        values_copy(window->keys, keys, aggregation->key_count);
    return window->keys != NULL;
}

static void weigh(struct aggregation *aggregation, struct window *window)
{
    size_t bytes = window->keys_bytes + window->shown.size;

    for (size_t i = 0; i < aggregation->call_count; i++)
        bytes += tally_bytes(&window->tallies[i], &aggregation->calls[i]);
    state_weigh(aggregation->windows, &window->entry, bytes);
}

/* Its id, start, end, rows and new rows; its keys; what it has shown, as a blob; and the tallies without members. */
static void encode(const struct step *step, const struct state_entry *entry, struct buffer *out)
{
    const struct aggregation *aggregation = (const struct aggregation *)step;
    const struct window *window = (const struct window *)entry;

    encode_integer(out, window->id);
    encode_instant(out, window->start);
    encode_instant(out, window->end);
    encode_integer(out, window->rows);
    encode_integer(out, window->new_rows);
    for (uint32_t i = 0; i < aggregation->key_count; i++)
        encode_value(out, window->keys[i]);
    encode_value(out, value_blob(buffer_text(&window->shown)));
    for (size_t i = 0; i < aggregation->call_count; i++) {
        if (!call_has_members(&aggregation->calls[i]))
            tally_encode(&window->tallies[i], &aggregation->calls[i], out);
    }
}

static bool decode(struct step *step, struct state_entry *entry, struct decoder *in)
{
    struct aggregation *aggregation = (struct aggregation *)step;
    struct window *window = (struct window *)entry;

    window->id = decode_integer(in);
    window->start = decode_instant(in);
    window->end = decode_instant(in);
    window->rows = decode_integer(in);
    window->new_rows = decode_integer(in);
    for (uint32_t i = 0; i < aggregation->key_count; i++)
        aggregation->arrival.keys[i] = decode_value(in);
    struct value shown = decode_value(in);
    if (shown.size > 0)
        buffer_append(&window->shown, shown.bytes, shown.size);
    bool ok = !window->shown.failed && keep_keys(aggregation, window, aggregation->arrival.keys);
    for (size_t i = 0; ok && i < aggregation->call_count; i++)
        ok = call_has_members(&aggregation->calls[i]) || tally_decode(&window->tallies[i], &aggregation->calls[i], in);
    weigh(aggregation, window);
    if (aggregation->kind->enter != NULL)
        aggregation->kind->enter(aggregation, window);
    return ok && hash_add(&aggregation->restored, hash_integer((uint64_t)window->id), window);
}

static void clear(const struct step *step, struct state_entry *entry)
{
    const struct aggregation *aggregation = (const struct aggregation *)step;
    struct window *window = (struct window *)entry;

    for (size_t i = 0; i < aggregation->call_count; i++)
        tally_clear(&window->tallies[i], &aggregation->calls[i]);
    free(window->keys);
    buffer_free(&window->shown);
}

bool window_make_state(struct aggregation *aggregation)
{
    aggregation->window_type =
        (struct entry_type){sizeof(struct window) + aggregation->call_count * sizeof(struct tally),
                            aggregation->by_arrival, encode, decode, clear};
    return (aggregation->windows = state_new(&aggregation->step, &aggregation->window_type)) != NULL;
}

struct window *window_owning(struct aggregation *aggregation, const struct state_entry *entry, struct decoder *in)
{
    int64_t id = decode_integer(&(struct decoder){.rest = entry_key(entry)});
    struct window *window = hash_find(&aggregation->restored, hash_integer((uint64_t)id), NULL, NULL);

    in->failed = in->failed || window == NULL;
    return window;
}

struct window *window_new(struct aggregation *aggregation, const struct arrival *arrival, struct instant start,
                          struct instant end)
{
    struct window *window =
        aggregation->entry_key.failed ? NULL : state_add(aggregation->windows, buffer_text(&aggregation->entry_key));

    if (window == NULL || !keep_keys(aggregation, window, arrival->keys))
        return NULL;
    window->id = aggregation->step.serial++;
    window->start = start;
    window->end = end;
    if (aggregation->kind->enter != NULL)
        aggregation->kind->enter(aggregation, window);
    return window;
}

void window_touch(struct aggregation *aggregation, struct window *window)
{
    state_touch(aggregation->windows, &window->entry);
    weigh(aggregation, window);
}

bool window_add(struct aggregation *aggregation, struct window *window, const struct term *terms, int sign)
{
    for (size_t i = 0; i < aggregation->call_count; i++) {
        const struct call *call = &aggregation->calls[i];
        if (terms[i].value.kind != VALUE_NULL &&
            !(call_has_members(call) ? members_add(aggregation, window, i, &terms[i], sign)
                                     : tally_take(&window->tallies[i], call, &terms[i], sign)))
            return false;
    }
    window->rows += sign;
    window->new_rows += sign > 0;
    window_touch(aggregation, window);
    return true;
}

bool window_absorb(struct aggregation *aggregation, struct window *window, struct window *other)
{
    for (size_t i = 0; i < aggregation->call_count; i++) {
        const struct call *call = &aggregation->calls[i];
        if (!(call_has_members(call) ? members_merge(aggregation, window, i, &other->tallies[i])
                                     : tally_merge(&window->tallies[i], call, &other->tallies[i])))
            return false;
    }
    window->rows += other->rows;
    window->new_rows += other->new_rows;
    if (other->shown.size > 0)
        buffer_append(&window->shown, other->shown.bytes, other->shown.size);
    return !window->shown.failed && pane_inherit_alarm(aggregation, window, other);
}

void window_empty(struct aggregation *aggregation, struct window *window)
{
    for (size_t i = 0; i < aggregation->call_count; i++) {
        if (call_has_members(&aggregation->calls[i]))
            members_clear(aggregation, &window->tallies[i]);
        tally_clear(&window->tallies[i], &aggregation->calls[i]);
    }
}

void window_remove(struct aggregation *aggregation, struct window *window)
{
    if (aggregation->kind->leave != NULL)
        aggregation->kind->leave(aggregation, window);
    window_empty(aggregation, window);
    state_remove(aggregation->windows, &window->entry);
}

static struct instant held_start(const struct sequence_node *hold)
{
    return CONTAINER_OF(hold, struct window, hold)->start;
}

static int compare_holds(const struct sequence_node *a, const struct sequence_node *b, const void *context)
{
    (void)context;
    return instant_compare(held_start(a), held_start(b));
}

void window_hold(struct aggregation *aggregation, struct window *window)
{
    sequence_insert_sorted(&aggregation->holds, &window->hold, compare_holds, NULL);
}

void window_release(struct aggregation *aggregation, struct window *window)
{
    sequence_remove(&aggregation->holds, &window->hold);
}

struct instant window_earliest_held(const struct aggregation *aggregation, struct instant time)
{
    const struct sequence_node *first = sequence_at(&aggregation->holds, 0);

    return first ? instant_earlier(held_start(first), time) : time;
}
