/* DEDUPLICATE BY expression [, ...] WITHIN 'duration'
 *
 * Rows that were kept are more than the duration apart. So when time is cut into slots of that length, a slot has at
 * most one for each key, and a row need only look at its own slot and the two beside it.
 *
 *   key    the expressions' values, then the slot (an integer), or for a duration of 0 the event time
 *   value  none: the timer is just after the last time that it covers
 */
#include "server/flow/calculation.h"
#include "server/flow/steps/held.h"

struct deduplicate {
    struct step step;
    int64_t within_ms;
    struct calculation *calculation;
    struct schema keys;
    struct state *kept;
    struct buffer key;
};

static const struct entry_type kept_type = {.size = sizeof(struct state_entry)};

static bool deduplicate_build(struct step *step, struct span text, struct error *error)
{
    struct deduplicate *deduplicate = (struct deduplicate *)step;
    struct span within = {text.end - 2, text.end};

    text.first++;
    if ((deduplicate->calculation = calculation_new(step, step->input)) == NULL ||
        (deduplicate->kept = state_new(step, &kept_type)) == NULL)
        return error_no_memory(error);
    if (!step_take_word(step, &text, "BY", error))
        return false;
    if (!span_take(&within, "WITHIN")) {
        step_fail(step, text.end - 1, error, "it must say how long a row is remembered");
        return error_hint(error, "end the step with WITHIN '1h'");
    }
    text.end -= 2;
    do {
        struct span item = {text.first, span_find(text, ",")};
        struct flow_column key;
        if (!calculation_add(deduplicate->calculation, item, &key, error) ||
            !(schema_add(&deduplicate->keys, key, step->arena) || error_no_memory(error)))
            return false;
        text.first = item.end;
    } while (span_take(&text, ","));
    if (!step_take_duration(step, &within, &deduplicate->within_ms, error))
        return false;
    step->reach_ms = deduplicate->within_ms;
    return calculation_finish(deduplicate->calculation, error);
}

/* Ends `key`, whose first `prefix` bytes are the values, with the slot so many after that of `time`. */
static struct text key_at(struct deduplicate *deduplicate, size_t prefix, struct instant time, int slots)
{
    int64_t ms = time.seconds * 1000 + time.nanoseconds / NS_PER_MS;
    int64_t length_ms = deduplicate->within_ms;

    deduplicate->key.size = prefix;
    if (length_ms == 0)
        encode_instant(&deduplicate->key, time);
    else
        encode_integer(&deduplicate->key, ms / length_ms - (ms % length_ms < 0) + slots);
    return buffer_text(&deduplicate->key);
}

static bool is_repeat(struct deduplicate *deduplicate, size_t prefix, struct instant time)
{
    const struct state_entry *before = state_find(deduplicate->kept, key_at(deduplicate, prefix, time, -1));
    const struct state_entry *after = state_find(deduplicate->kept, key_at(deduplicate, prefix, time, 1));
    struct instant last = instant_add_ms(time, deduplicate->within_ms);

    return (before != NULL && instant_compare(time, before->due) < 0) ||
           (after != NULL && instant_compare(after->due, held_due_after(last, deduplicate->within_ms)) <= 0) ||
           state_find(deduplicate->kept, key_at(deduplicate, prefix, time, 0)) != NULL;
}

static bool deduplicate_push(struct step *step, uint32_t side, const struct batch *rows, struct error *error)
{
    struct deduplicate *deduplicate = (struct deduplicate *)step;
    const struct batch *keys = calculation_run(deduplicate->calculation, rows, error);

    (void)side;
    for (uint32_t at = 0; keys != NULL && at < keys->row_count; at++) {
        uint32_t row = (uint32_t)keys->ids[at];
        struct instant time = flow_row_time(step->input, rows, row);
        deduplicate->key.size = 0;
        for (uint32_t i = 0; i < keys->column_count; i++)
            value_append_key(&deduplicate->key, batch_get(keys, at, i), deduplicate->keys.columns[i].collation);
        size_t prefix = deduplicate->key.size;
        if (is_repeat(deduplicate, prefix, time) && !deduplicate->key.failed)
            continue;
        struct text key = key_at(deduplicate, prefix, time, 0);
        struct state_entry *kept = deduplicate->key.failed ? NULL : state_add(deduplicate->kept, key);
        if (kept == NULL)
            return error_no_memory(error);
        state_schedule(deduplicate->kept, kept, held_due_after(time, deduplicate->within_ms));
        if (!step_copy_row(step, rows, row, error))
            return false;
    }
    return keys != NULL;
}

static bool deduplicate_advance(struct step *step, struct error *error)
{
    struct state *kept = ((struct deduplicate *)step)->kept;

    for (struct state_entry *entry = NULL; (entry = state_due(kept, step_watermark(step))) != NULL;)
        state_remove(kept, entry);
    return step_pass_watermark(step, step_watermark(step), error);
}

static void deduplicate_close(struct step *step)
{
    buffer_free(&((struct deduplicate *)step)->key);
}

const struct step_type deduplicate_step = {"DEDUPLICATE",
                                           sizeof(struct deduplicate),
                                           .build = deduplicate_build,
                                           .push = deduplicate_push,
                                           .advance = deduplicate_advance,
                                           .close = deduplicate_close};
