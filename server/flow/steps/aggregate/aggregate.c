#include "server/flow/steps/aggregate/aggregate.h"

static bool make_room(struct aggregation *aggregation)
{
    struct step *step = &aggregation->step;

    aggregation->arrival.keys = ARENA_NEW(step->arena, struct value, aggregation->key_count + 1);
    aggregation->arrival.terms = ARENA_NEW(step->arena, struct term, aggregation->call_count + 1);
    aggregation->fired = batch_new(aggregation->fired_schema.count);
    aggregation->firing = batch_new(aggregation->fired_schema.count);
    return window_make_state(aggregation) && (aggregation->members = state_new(step, &member_type)) != NULL &&
           (aggregation->slid_rows = state_new(step, &slid_row_type)) != NULL &&
           (aggregation->early_ms == 0 || (aggregation->alarms = state_new(step, &alarm_type)) != NULL) &&
           aggregation->fired != NULL && aggregation->firing != NULL && !step->arena->failed;
}

static bool aggregate_build(struct step *step, struct span text, struct error *error)
{
    struct aggregation *aggregation = (struct aggregation *)step;
    const struct token *window = span_find(text, "WINDOW");
    struct span items = {text.first + 1, span_find((struct span){text.first, window}, "GROUP")};
    struct span keys = {items.end, window};

    if (step->input->from_panes) {
        step_fail(step, text.first, error, "its rows are panes that replace each other, so it would count them twice");
        return error_hint(error, "use mode = 'discarding' in the flow that makes them, or aggregate that flow's input");
    }
    if (window == text.end) {
        step_expect(step, window, "WINDOW", error);
        return error_hint(error, "add one such as WINDOW TUMBLE '1m', or WINDOW LANDMARK for running totals");
    }
    if (span_take(&keys, "GROUP") && !step_take_word(step, &keys, "BY", error))
        return false;
    if (span_empty(items.end == window ? items : keys))
        return step_expect(step, window, "an expression", error);
    if (!aggregation_read_window(aggregation, (struct span){window + 1, text.end}, error))
        return false;
    step->reads_arrival = aggregation->by_arrival;
    return aggregation_read_columns(aggregation, items, keys, error) &&
           (make_room(aggregation) || error_no_memory(error));
}

static struct instant present(const struct aggregation *aggregation)
{
    return aggregation->by_arrival ? step_clock(&aggregation->step) : step_watermark(&aggregation->step);
}

/* The keys and arguments of some rows. */
struct inputs {
    const struct batch *rows;
    const uint32_t *columns; /* unless NULL, the rows are the step's own input, and these say where each value is */
};

static inline struct value input_at(struct inputs inputs, uint32_t row, uint32_t input)
{
    return batch_get(inputs.rows, row, inputs.columns ? inputs.columns[input] : input);
}

static bool read_terms(struct aggregation *aggregation, struct inputs inputs, uint32_t row, struct instant time,
                       struct error *error)
{
    int64_t serial = aggregation->step.serial++;

    for (size_t i = 0; i < aggregation->call_count; i++) {
        struct call *call = &aggregation->calls[i];
        struct term *term = &aggregation->arrival.terms[i];
        *term = (struct term){call->argument == NO_COLUMN ? value_integer(1) : input_at(inputs, row, call->argument),
                              time, serial};
        if (call->filter != NO_COLUMN && input_at(inputs, row, call->filter).integer != 0)
            term->value = value_null();
        else if (!term_prepare(&aggregation->step, call, &term->value, error))
            return false;
    }
    return true;
}

static bool take_row(struct aggregation *aggregation, struct inputs inputs, uint32_t row, struct error *error)
{
    struct arrival *arrival = &aggregation->arrival;

    arrival->row = inputs.columns ? row : (uint32_t)inputs.rows->ids[row];
    struct instant time = flow_row_time(aggregation->step.input, arrival->rows, arrival->row);
    arrival->time = aggregation->by_arrival ? arrival->now : time;
    if (!pane_check_bounds(aggregation, arrival, arrival->time, arrival->time))
        return true;
    arrival->fires = aggregation->trigger != NO_COLUMN && input_at(inputs, row, aggregation->trigger).integer == 0;
    aggregation->row_key.size = 0;
    for (uint32_t i = 0; i < aggregation->key_count; i++) {
        arrival->keys[i] = input_at(inputs, row, i);
        encode_key(&aggregation->row_key, arrival->keys[i],
                   aggregation->fired_schema.columns[FIRED_KEYS + i].collation);
    }
    arrival->key = buffer_text(&aggregation->row_key);
    return (!aggregation->row_key.failed || error_no_memory(error)) &&
           read_terms(aggregation, inputs, row, time, error) && aggregation->kind->take(aggregation, arrival, error);
}

static bool aggregate_push(struct step *step, uint32_t side, const struct batch *rows, struct error *error)
{
    struct aggregation *aggregation = (struct aggregation *)step;
    const uint32_t *columns = calculation_plain_columns(aggregation->inputs);
    struct inputs inputs = {columns ? rows : calculation_run(aggregation->inputs, rows, error), columns};

    (void)side;
    hash_free(&aggregation->restored);
    aggregation->arrival.rows = rows;
    aggregation->arrival.now = present(aggregation);
    for (uint32_t row = 0; inputs.rows != NULL && row < inputs.rows->row_count; row++) {
        if (!take_row(aggregation, inputs, row, error))
            return false;
    }
    return inputs.rows != NULL && pane_flush(aggregation, error);
}

static bool aggregate_advance(struct step *step, struct error *error)
{
    struct aggregation *aggregation = (struct aggregation *)step;
    struct instant now = present(aggregation);

    hash_free(&aggregation->restored);
    return pane_advance(aggregation, now, error) && pane_flush(aggregation, error) &&
           (!instant_is_valid(now) || step_pass_watermark(step, aggregation->kind->earliest(aggregation, now), error));
}

/* The last timer may be that of a fired window which still takes late rows, so it looks at them all. */
static struct instant aggregate_open_until(const struct step *step)
{
    const struct aggregation *aggregation = (const struct aggregation *)step;
    const struct window *last = aggregation->by_arrival ? NULL : state_last(aggregation->windows);
    struct instant until = INSTANT_NEVER;

    for (const struct sequence_node *timer = last ? &last->entry.timer : NULL; timer; timer = sequence_previous(timer))
        until = instant_later(until, CONTAINER_OF(timer, struct window, entry.timer)->end);
    return until;
}

static void aggregate_close(struct step *step)
{
    struct aggregation *aggregation = (struct aggregation *)step;

    for (size_t i = 0; i < aggregation->call_count; i++) {
        buffer_free(&aggregation->calls[i].bytes);
        buffer_free(&aggregation->calls[i].result);
    }
    time_zone_close(aggregation->grid.zone);
    hash_free(&aggregation->restored);
    buffer_free(&aggregation->row_key);
    buffer_free(&aggregation->entry_key);
    batch_release(aggregation->fired);
    batch_release(aggregation->firing);
}

const struct step_type aggregate_flow_step = {"AGGREGATE",
                                              sizeof(struct aggregation),
                                              .build = aggregate_build,
                                              .push = aggregate_push,
                                              .advance = aggregate_advance,
                                              .open_until = aggregate_open_until,
                                              .close = aggregate_close};
