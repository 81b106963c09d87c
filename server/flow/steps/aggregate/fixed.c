/* TUMBLE, HOP and LANDMARK, whose bounds do not depend on the rows. A window's key is its start in milliseconds, and
 * then the row's key. */
#include "server/flow/steps/aggregate/aggregate.h"

#define WINDOWS_BETWEEN_CHECKS 16

/* One that never ends has INSTANT_NEVER for that. */
static bool take_into(struct aggregation *aggregation, const struct arrival *arrival, int64_t start_ms,
                      struct instant end, struct error *error)
{
    struct buffer *key = &aggregation->entry_key;

    key->size = 0;
    encode_integer(key, start_ms);
    buffer_append(key, arrival->key.bytes, arrival->key.size);
    struct window *window = key->failed ? NULL : state_find(aggregation->windows, buffer_text(key));
    if (window == NULL) {
        if ((window = window_new(aggregation, arrival, grid_instant(start_ms), end)) == NULL)
            return error_no_memory(error);
        if (instant_is_valid(end))
            state_schedule(aggregation->windows, &window->entry, end);
    }
    return pane_take(aggregation, window, arrival, error);
}

static bool is_closed(const struct aggregation *aggregation, int64_t end_ms, struct instant now)
{
    return instant_is_valid(now) && end_ms + aggregation->late_ms <= grid_ms_of(now);
}

static bool take_into_each(struct aggregation *aggregation, const struct arrival *arrival, struct error *error)
{
    const struct grid *grid = &aggregation->grid;
    int64_t time_ms = grid_ms_of(arrival->time);
    int64_t number = grid_first_open(grid, time_ms);
    int64_t start_ms = grid_start_ms(grid, number);
    bool in_any = start_ms <= time_ms;
    uint32_t taken = 0;

    for (int64_t next_ms = 0; start_ms <= time_ms; start_ms = next_ms) {
        int64_t end_ms = grid_end_ms(grid, number);
        next_ms = grid_start_ms(grid, ++number);
        if (next_ms == start_ms || is_closed(aggregation, end_ms, arrival->now))
            continue; /* the former where clocks skipped its start */
        if (!pane_check_bounds(aggregation, arrival, grid_instant(start_ms), grid_instant(end_ms)))
            return true;
        if (grid->size <= grid->every) {
            aggregation->recent_start_ms = start_ms;
            aggregation->recent_end_ms = end_ms;
        }
        if (!take_into(aggregation, arrival, start_ms, grid_instant(end_ms), error) ||
            (++taken % WINDOWS_BETWEEN_CHECKS == 0 && !step_check_bounds(&aggregation->step, error)))
            return false;
    }
    if (in_any && taken == 0)
        step_reject_late(&aggregation->step, aggregation->step.input, arrival->rows, arrival->row);
    return true;
}

static bool grid_take(struct aggregation *aggregation, const struct arrival *arrival, struct error *error)
{
    int64_t time_ms = grid_ms_of(arrival->time);

    if (time_ms >= aggregation->recent_start_ms && time_ms < aggregation->recent_end_ms &&
        !is_closed(aggregation, aggregation->recent_end_ms, arrival->now))
        return take_into(aggregation, arrival, aggregation->recent_start_ms, grid_instant(aggregation->recent_end_ms),
                         error);
    return take_into_each(aggregation, arrival, error);
}

static struct instant grid_earliest(const struct aggregation *aggregation, struct instant now)
{
    int64_t now_ms = grid_ms_of(now);
    int64_t start_ms = grid_start_ms(&aggregation->grid, grid_first_open(&aggregation->grid, now_ms));

    return grid_instant(MIN(start_ms, now_ms));
}

const struct window_kind grid_windows = {.take = grid_take, .earliest = grid_earliest};

static bool landmark_take(struct aggregation *aggregation, const struct arrival *arrival, struct error *error)
{
    return take_into(aggregation, arrival, 0, INSTANT_NEVER, error);
}

static struct instant landmark_earliest(const struct aggregation *aggregation, struct instant now)
{
    (void)aggregation;
    return now.seconds < 0 ? now : (struct instant){0};
}

const struct window_kind landmark_windows = {.take = landmark_take, .earliest = landmark_earliest};
