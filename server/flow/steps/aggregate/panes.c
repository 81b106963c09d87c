/* When a window fires, and what it then gives.
 *
 * A window's timer is at its end until it has fired on time, and then at the end of its lateness. An alarm is the timer
 * of the option `early`: an entry under its window's key, from the first new row until the next firing. */
#include "base/bounds.h"
#include "server/flow/steps/aggregate/aggregate.h"

#define FIRED_ROWS 1024
#define FIRED_BYTES (256 * KIB)

const struct entry_type alarm_type = {sizeof(struct state_entry), .by_clock = true};

static struct state_entry *alarm_of(const struct aggregation *aggregation, const struct window *window)
{
    return aggregation->alarms ? state_find(aggregation->alarms, entry_key(&window->entry)) : NULL;
}

/* Unless it has an earlier one. */
static bool set_alarm(struct aggregation *aggregation, const struct window *window, struct instant due)
{
    struct state_entry *alarm = alarm_of(aggregation, window);

    if (alarm == NULL && (alarm = state_add(aggregation->alarms, entry_key(&window->entry))) == NULL)
        return false;
    if (!entry_is_scheduled(alarm) || instant_compare(due, alarm->due) < 0)
        state_schedule(aggregation->alarms, alarm, due);
    return true;
}

bool pane_inherit_alarm(struct aggregation *aggregation, struct window *window, const struct window *other)
{
    struct state_entry *alarm = alarm_of(aggregation, other);

    if (alarm == NULL)
        return true;
    struct instant due = alarm->due;
    state_remove(aggregation->alarms, alarm);
    return set_alarm(aggregation, window, due);
}

bool pane_flush(struct aggregation *aggregation, struct error *error)
{
    if (aggregation->fired->failed)
        return error_no_memory(error);
    if (aggregation->fired->row_count == 0)
        return true;
    const struct batch *results = calculation_run(aggregation->results, aggregation->fired, error);
    batch_clear(aggregation->fired);
    return results != NULL && step_emit(&aggregation->step, results, error);
}

static struct value name_of(enum pane pane)
{
    static const char *const names[] = {"early", "on_time", "late", "retract"};

    return value_text(text_of(names[pane]));
}

static void put_time(struct batch *row, struct instant time)
{
    char text[INSTANT_TEXT_BYTES];

    batch_put(row, instant_is_valid(time) ? value_text(instant_format(time, text)) : value_null());
}

/* Makes the window's row in `firing`. Returns why it is no result, or NULL. */
static const char *compose(struct aggregation *aggregation, struct window *window, enum pane pane)
{
    struct batch *row = aggregation->firing;
    const char *fault = NULL;

    batch_clear(row);
    put_time(row, window->start);
    put_time(row, window->end);
    for (uint32_t i = 0; i < aggregation->key_count; i++)
        batch_put(row, window->keys[i]);
    batch_put(row, name_of(pane));
    for (size_t i = 0; i < aggregation->call_count; i++) {
        struct call *call = &aggregation->calls[i];
        struct value value;
        bool ok = call_has_members(call) ? members_read(&window->tallies[i], call, &value)
                                         : tally_read(&window->tallies[i], call, &value);
        batch_put(row, ok ? value : value_null());
        row->failed = row->failed || call->result.failed;
        if (!ok)
            fault = call_has_members(call) ? "json_group_array() is over 16 MiB" : "integer overflow";
    }
    batch_end_row(row, 0, 1);
    return fault;
}

static void retract(struct aggregation *aggregation, struct window *window)
{
    struct batch *fired = aggregation->fired;

    for (struct decoder in = {.rest = buffer_text(&window->shown)}; in.rest.size > 0 && !in.failed;) {
        for (uint32_t i = 0; i < fired->column_count; i++) {
            struct value value = decode_value(&in);
            bool renamed = aggregation->mode == MODE_RETRACTING && i == FIRED_KEYS + aggregation->key_count;
            batch_put(fired, renamed ? name_of(PANE_RETRACT) : value);
        }
        batch_end_row(fired, 0, -1);
    }
    window->shown.size = 0;
}

bool pane_fire(struct aggregation *aggregation, struct window *window, enum pane pane, struct error *error)
{
    const char *fault = compose(aggregation, window, pane);
    struct state_entry *alarm = alarm_of(aggregation, window);

    if (aggregation->firing->failed)
        return error_no_memory(error);
    retract(aggregation, window);
    if (fault != NULL)
        step_reject(&aggregation->step, &aggregation->fired_schema, aggregation->firing, 0, fault);
    else
        batch_copy_row(aggregation->fired, aggregation->firing, 0);
    if (fault == NULL && aggregation->step.schema.replaces)
        encode_row(&window->shown, aggregation->firing, 0);
    if (aggregation->mode == MODE_DISCARDING)
        window_empty(aggregation, window);
    if (alarm != NULL)
        state_remove(aggregation->alarms, alarm);
    window->new_rows = 0;
    window_touch(aggregation, window);
    if (window->shown.failed)
        return error_no_memory(error);
    return (aggregation->fired->row_count < FIRED_ROWS && aggregation->fired->heap.size < FIRED_BYTES) ||
           pane_flush(aggregation, error);
}

bool pane_take(struct aggregation *aggregation, struct window *window, const struct arrival *arrival,
               struct error *error)
{
    if (!window_add(aggregation, window, arrival->terms, 1))
        return error_no_memory(error);
    if (!aggregation->has_panes)
        return true;
    if (instant_is_valid(window->end) && instant_compare(window->end, arrival->now) <= 0) {
        state_schedule(aggregation->windows, &window->entry, instant_add_ms(window->end, aggregation->late_ms));
        return pane_fire(aggregation, window, PANE_LATE, error);
    }
    if (arrival->fires || (aggregation->early_rows > 0 && window->new_rows >= aggregation->early_rows))
        return pane_fire(aggregation, window, PANE_EARLY, error);
    return aggregation->early_ms == 0 || window->new_rows > 1 ||
           set_alarm(aggregation, window, instant_add_ms(step_clock(&aggregation->step), aggregation->early_ms)) ||
           error_no_memory(error);
}

bool pane_advance(struct aggregation *aggregation, struct instant now, struct error *error)
{
    for (struct window *window = NULL; (window = state_due(aggregation->windows, now)) != NULL;) {
        struct instant expiry = instant_add_ms(window->end, aggregation->late_ms);
        if (instant_compare(window->entry.due, window->end) == 0 &&
            !pane_fire(aggregation, window, PANE_ON_TIME, error))
            return false;
        if (instant_compare(expiry, now) <= 0)
            window_remove(aggregation, window);
        else
            state_schedule(aggregation->windows, &window->entry, expiry);
    }
    for (struct state_entry *alarm = NULL;
         aggregation->alarms && (alarm = state_due(aggregation->alarms, step_clock(&aggregation->step))) != NULL;) {
        struct window *window = state_find(aggregation->windows, entry_key(alarm));
        if (window == NULL)
            state_remove(aggregation->alarms, alarm);
        else if (!pane_fire(aggregation, window, PANE_EARLY, error))
            return false;
    }
    return true;
}

bool pane_check_bounds(struct aggregation *aggregation, const struct arrival *arrival, struct instant start,
                       struct instant end)
{
    if (instant_is_valid(start) && instant_is_valid(end))
        return true;
    step_reject(&aggregation->step, aggregation->step.input, arrival->rows, arrival->row,
                "its window lies outside the years 0 to 9999");
    return false;
}
