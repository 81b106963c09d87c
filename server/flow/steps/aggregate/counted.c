/* ROWS n and ROWS n EVERY m. A key has one window, under the row's key, which spans the times of its rows.
 *
 * A sliding one keeps each row, to take it out again: under the window's id and a serial, as its time by the window's
 * clock and then, for each call, its term. */
#include "server/flow/steps/aggregate/aggregate.h"

#include <stdlib.h>

struct slid_row {
    struct state_entry entry;
    struct sequence_node by_arrival, by_time;
    struct instant time;
    struct term *terms; /* followed by their bytes */
};

static struct slid_row *row_by_arrival(const struct sequence_node *node)
{
    return CONTAINER_OF(node, struct slid_row, by_arrival);
}

static struct instant time_of(const struct sequence_node *node)
{
    return CONTAINER_OF(node, struct slid_row, by_time)->time;
}

static int compare_times(const struct sequence_node *a, const struct sequence_node *b, const void *context)
{
    (void)context;
    return instant_compare(time_of(a), time_of(b));
}

static bool append_row(struct aggregation *aggregation, struct window *window, struct slid_row *row,
                       const struct term *terms)
{
    size_t size = aggregation->call_count * sizeof *terms + 1;

    for (size_t i = 0; i < aggregation->call_count; i++)
        size += terms[i].value.size;
    if ((row->terms = malloc(size)) == NULL)
        return false;
    char *bytes = (char *)(row->terms + aggregation->call_count);
    for (size_t i = 0; i < aggregation->call_count; bytes += terms[i++].value.size) {
        row->terms[i] = terms[i];
        if (value_has_bytes(terms[i].value))
            row->terms[i].value.bytes = memcpy(bytes, terms[i].value.bytes, terms[i].value.size);
    }
    state_weigh(aggregation->slid_rows, &row->entry, size);
    size_t count = sequence_count(&window->by_arrival);
    sequence_insert_after(&window->by_arrival, count > 0 ? sequence_at(&window->by_arrival, count - 1) : NULL,
                          &row->by_arrival);
    sequence_insert_sorted(&window->by_time, &row->by_time, compare_times, NULL);
    return true;
}

static void encode(const struct step *step, const struct state_entry *entry, struct buffer *out)
{
    const struct slid_row *row = (const struct slid_row *)entry;

    encode_instant(out, row->time);
    for (size_t i = 0; i < ((const struct aggregation *)step)->call_count; i++)
        term_encode(&row->terms[i], out);
}

static bool decode(struct step *step, struct state_entry *entry, struct decoder *in)
{
    struct aggregation *aggregation = (struct aggregation *)step;
    struct window *window = window_owning(aggregation, entry, in);
    struct slid_row *row = (struct slid_row *)entry;

    row->time = decode_instant(in);
    for (size_t i = 0; i < aggregation->call_count; i++)
        aggregation->arrival.terms[i] = term_decode(in);
    return window == NULL || append_row(aggregation, window, row, aggregation->arrival.terms);
}

static void clear(const struct step *step, struct state_entry *entry)
{
    (void)step;
    free(((struct slid_row *)entry)->terms);
}

const struct entry_type slid_row_type = {sizeof(struct slid_row), .encode = encode, .decode = decode, .clear = clear};

/* NULL when memory runs out. */
static struct window *add_to_window(struct aggregation *aggregation, const struct arrival *arrival)
{
    struct window *window = state_find(aggregation->windows, arrival->key);

    if (window == NULL) {
        aggregation->entry_key.size = 0;
        buffer_append(&aggregation->entry_key, arrival->key.bytes, arrival->key.size);
        window = window_new(aggregation, arrival, arrival->time, arrival->time);
    }
    return window != NULL && window_add(aggregation, window, arrival->terms, 1) ? window : NULL;
}

static void move_start(struct aggregation *aggregation, struct window *window, struct instant start)
{
    if (instant_compare(start, window->start) == 0)
        return;
    window_release(aggregation, window);
    window->start = start;
    window_hold(aggregation, window);
}

static bool jumping_take(struct aggregation *aggregation, const struct arrival *arrival, struct error *error)
{
    struct window *window = add_to_window(aggregation, arrival);

    if (window == NULL)
        return error_no_memory(error);
    if (instant_compare(arrival->time, window->start) < 0)
        move_start(aggregation, window, arrival->time);
    window->end = instant_later(window->end, arrival->time);
    if (window->rows < aggregation->size_rows)
        return true;
    if (!pane_fire(aggregation, window, PANE_ON_TIME, error))
        return false;
    window_remove(aggregation, window);
    return true;
}

const struct window_kind jumping_windows = {jumping_take, window_earliest_held, window_hold, window_release};

static bool slide(struct aggregation *aggregation, struct window *window, const struct arrival *arrival)
{
    struct buffer *key = &aggregation->entry_key;

    key->size = 0;
    encode_integer(key, window->id);
    encode_integer(key, aggregation->step.serial++);
    struct slid_row *row = key->failed ? NULL : state_add(aggregation->slid_rows, buffer_text(key));
    if (row == NULL)
        return false;
    row->time = arrival->time;
    if (!append_row(aggregation, window, row, arrival->terms))
        return false;
    if (window->rows <= aggregation->size_rows)
        return true;
    row = row_by_arrival(sequence_at(&window->by_arrival, 0));
    if (!window_add(aggregation, window, row->terms, -1))
        return false;
    sequence_remove(&window->by_arrival, &row->by_arrival);
    sequence_remove(&window->by_time, &row->by_time);
    state_remove(aggregation->slid_rows, &row->entry);
    return true;
}

/* Finds a minimum, or its like, again after the row that had it has left. */
static bool refresh(const struct aggregation *aggregation, struct window *window, size_t index)
{
    const struct call *call = &aggregation->calls[index];
    struct tally *tally = &window->tallies[index];

    if (!call_keeps_value(call) || !tally->stale)
        return true;
    tally_clear(tally, call);
    for (const struct sequence_node *node = sequence_at(&window->by_arrival, 0); node; node = sequence_next(node)) {
        const struct term *term = &row_by_arrival(node)->terms[index];
        if (term->value.kind != VALUE_NULL && !tally_take(tally, call, term, 1))
            return false;
    }
    return true;
}

static bool sliding_take(struct aggregation *aggregation, const struct arrival *arrival, struct error *error)
{
    struct window *window = add_to_window(aggregation, arrival);

    if (window == NULL || !slide(aggregation, window, arrival))
        return error_no_memory(error);
    move_start(aggregation, window, time_of(sequence_at(&window->by_time, 0)));
    window->end = time_of(sequence_at(&window->by_time, sequence_count(&window->by_time) - 1));
    if (window->new_rows < aggregation->every_rows)
        return true;
    for (size_t i = 0; i < aggregation->call_count; i++) {
        if (!refresh(aggregation, window, i))
            return error_no_memory(error);
    }
    return pane_fire(aggregation, window, PANE_ON_TIME, error);
}

const struct window_kind sliding_windows = {sliding_take, window_earliest_held, window_hold, window_release};
