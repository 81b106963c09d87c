/* Reads the kind of a window and its options. */
#include "base/number.h"
#include "base/quantity.h"
#include "server/flow/steps/aggregate/aggregate.h"

#include <inttypes.h>

#define HOUR_MS INT64_C(3600000)
#define DAY_MS (24 * HOUR_MS)
#define FIRST_MONDAY_MS (-3 * DAY_MS)
#define MAX_MONTHS (10000 * 12)
#define MAX_COUNTED_ROWS INT64_C(1000000000000)

/* A duration, or a number of calendar months. One in years can be either. */
struct length {
    const struct token *token;
    int64_t ms, months; /* 0 where it is not that */
    bool in_weeks;
};

static bool ends_with(struct text text, const char *unit, struct text *before)
{
    *before = (struct text){text.bytes, text.size - MIN(strlen(unit), text.size)};
    return text_is((struct text){text.bytes + before->size, text.size - before->size}, unit);
}

static bool take_length(struct step *step, struct span *rest, struct length *length, struct error *error)
{
    bool quoted = !span_empty(*rest) && rest->first->kind == TOKEN_STRING;
    struct text text = quoted ? text_trim(token_unquote(rest->first, step->arena)) : text_of("");
    struct text number;
    int64_t count = 0;

    *length = (struct length){rest->first, .in_weeks = ends_with(text, "w", &number)};
    if (ends_with(text, "mo", &number)) {
        rest->first++;
        return (number_parse_integer(text_trim(number), &length->months) && length->months > 0 &&
                length->months <= MAX_MONTHS) ||
               step_fail(step, length->token, error, "expected a whole number of months from 1 to %d", MAX_MONTHS);
    }
    if (!step_take_duration(step, rest, &length->ms, error))
        return false;
    if (ends_with(text, "y", &number) && number_parse_integer(text_trim(number), &count))
        length->months = count * 12;
    return length->ms > 0 || step_fail(step, length->token, error, "it must be longer than 0");
}

static bool read_grid(struct aggregation *aggregation, struct span *rest, bool hops, struct error *error)
{
    struct step *step = &aggregation->step;
    struct grid *grid = &aggregation->grid;
    struct length size;

    if (!take_length(step, rest, &size, error))
        return false;
    struct length every = size;
    if (hops && !(step_take_word(step, rest, "EVERY", error) && take_length(step, rest, &every, error)))
        return false;
    aggregation->kind = &grid_windows;
    if (size.months > 0 && every.months > 0)
        *grid = (struct grid){size.months, every.months, .in_months = true};
    else
        *grid = (struct grid){size.ms, every.ms, .offset_ms = every.in_weeks ? FIRST_MONDAY_MS : 0};
    if (grid->size == 0 || grid->every == 0) {
        step_fail(step, every.token, error, "months differ in length, so they go only with months or years");
        return error_hint(error, "write both in months, or both in days");
    }
    int64_t overlap = (grid->size + grid->every - 1) / grid->every;
    if (overlap <= MAX_WINDOWS_OF_A_ROW)
        return true;
    error_fill(error, ERROR_LIMIT, "each row would be in %" PRId64 " windows, and the most is %d", overlap,
               MAX_WINDOWS_OF_A_ROW);
    error_fill_hint(error, "make EVERY longer, or the window shorter");
    return step_blame(step, every.token, error);
}

static bool read_counts(struct aggregation *aggregation, struct span *rest, struct error *error)
{
    struct step *step = &aggregation->step;
    const struct token *size = rest->first;

    if (!step_take_count(step, rest, MAX_COUNTED_ROWS, &aggregation->size_rows, error))
        return false;
    aggregation->every_rows = aggregation->size_rows;
    if (span_take(rest, "EVERY") && !step_take_count(step, rest, MAX_COUNTED_ROWS, &aggregation->every_rows, error))
        return false;
    aggregation->kind = aggregation->every_rows == aggregation->size_rows ? &jumping_windows : &sliding_windows;
    if (aggregation->kind == &jumping_windows || aggregation->size_rows <= MAX_SLIDING_ROWS)
        return true;
    error_fill(error, ERROR_LIMIT, "a sliding window may hold at most %d rows", MAX_SLIDING_ROWS);
    return step_blame(step, size, error);
}

/* *options gets the names of those that this kind has. */
static bool read_kind(struct aggregation *aggregation, struct span *rest, const char **options, struct error *error)
{
    struct step *step = &aggregation->step;
    struct length gap;

    *options = "late early early_rows early_when mode clock zone offset";
    if (span_take(rest, "TUMBLE HOP"))
        return read_grid(aggregation, rest, token_is(rest->first - 1, "HOP"), error);
    *options = "clock";
    if (span_take(rest, "ROWS"))
        return read_counts(aggregation, rest, error);
    *options = "early early_rows early_when mode";
    aggregation->kind = &landmark_windows;
    if (span_take(rest, "LANDMARK"))
        return true;
    *options = "late early early_rows early_when mode clock";
    aggregation->kind = &session_windows;
    if (!span_take(rest, "SESSION"))
        return step_expect(step, rest->first, "TUMBLE, HOP, SESSION, LANDMARK or ROWS", error);
    if (!take_length(step, rest, &gap, error))
        return false;
    step->reach_ms = aggregation->gap_ms = gap.ms;
    return gap.ms > 0 || step_fail(step, gap.token, error, "a session's gap cannot be in months");
}

static bool take_text(struct step *step, struct span *value, struct text *text, struct error *error)
{
    if (value->first->kind != TOKEN_STRING)
        return step_expect(step, value->first, "text in single quotes", error);
    *text = token_unquote(value->first++, step->arena);
    return true;
}

static bool read_offset(struct grid *grid, struct text text, struct error *error)
{
    bool negative = text_starts_with(text, "-");
    size_t sign = negative || text_starts_with(text, "+");
    int64_t offset_ms = 0;

    if (!quantity_parse_duration((struct text){text.bytes + sign, text.size - sign}, &offset_ms, error))
        return false;
    grid->offset_ms += negative ? -offset_ms : offset_ms;
    return true;
}

static bool read_text_option(struct aggregation *aggregation, const struct token *name, struct text text,
                             struct error *error)
{
    if (token_is(name, "offset"))
        return read_offset(&aggregation->grid, text, error);
    if (token_is(name, "zone"))
        return (aggregation->grid.zone = time_zone_open(text, error)) != NULL;
    if (token_is(name, "clock")) {
        aggregation->by_arrival = text_is(text, "arrival");
        return text_in(text, "event arrival") || error_set(error, ERROR_INVALID, "the clock is 'event' or 'arrival'");
    }
    aggregation->mode = text_is(text, "discarding")   ? MODE_DISCARDING
                        : text_is(text, "retracting") ? MODE_RETRACTING
                                                      : MODE_ACCUMULATING;
    return text_in(text, "accumulating discarding retracting") ||
           error_set(error, ERROR_INVALID, "the mode is 'accumulating', 'discarding' or 'retracting'");
}

/* A condition may be in quotes, as other options are. It is tried out here, where an error can point at them. */
static bool read_condition(struct aggregation *aggregation, struct span value, struct error *error)
{
    struct step *step = &aggregation->step;
    struct span *condition = &aggregation->early_when;

    *condition = value;
    if (value.first->kind != TOKEN_STRING || value.first + 1 != value.end)
        return true;
    struct calculation *trial = calculation_new(step, step->input);
    bool ok = (trial != NULL || error_no_memory(error)) &&
              tokens_scan(token_unquote(value.first, step->arena), step->arena, condition, error) != NULL;
    for (const struct token *token = condition->first; ok && token < condition->end; token++)
        ok = token->kind != TOKEN_PARAMETER || error_set(error, ERROR_INVALID, "a flow cannot have parameters");
    return (ok && calculation_set_condition(trial, *condition, error) && calculation_finish(trial, error)) ||
           step_blame(step, value.first, error);
}

static bool read_option(struct aggregation *aggregation, struct step_option option, struct error *error)
{
    struct step *step = &aggregation->step;
    const struct token *first = option.value.first;
    struct text text = {0};
    bool ok = false;

    if (token_is(option.name, "early_when"))
        return read_condition(aggregation, option.value, error);
    if (token_is(option.name, "late"))
        ok = step_take_duration(step, &option.value, &aggregation->late_ms, error);
    else if (token_is(option.name, "early"))
        ok = step_take_duration(step, &option.value, &aggregation->early_ms, error) &&
             (aggregation->early_ms > 0 || step_fail(step, first, error, "it must be longer than 0"));
    else if (token_is(option.name, "early_rows"))
        ok = step_take_count(step, &option.value, MAX_COUNTED_ROWS, &aggregation->early_rows, error);
    else
        ok = take_text(step, &option.value, &text, error) &&
             (read_text_option(aggregation, option.name, text, error) || step_blame(step, first, error));
    return ok && (span_empty(option.value) || step_expect(step, option.value.first, "a comma", error));
}

static bool read_options(struct aggregation *aggregation, struct span list, const char *known, struct error *error)
{
    struct step *step = &aggregation->step;
    const struct token *seen[8];
    struct step_option option;

    for (size_t count = 0; !span_empty(list); seen[count++] = option.name) {
        if (!step_take_option(step, &list, known, &option, error))
            return false;
        for (size_t i = 0; i < count; i++) {
            if (text_equal_nocase(seen[i]->text, option.name->text))
                return step_fail(step, option.name, error, "the option is given twice");
        }
        if (!read_option(aggregation, option, error))
            return false;
        if (aggregation->by_arrival && aggregation->late_ms > 0)
            return step_fail(step, option.name, error, "no row is late by the clock 'arrival', so leave `late` out");
    }
    return true;
}

/* Windows that start every hour, or more often, keep their length when clocks change. */
static void fix_short_windows(struct grid *grid)
{
    if (grid->zone == NULL || grid->in_months || grid->every > HOUR_MS)
        return;
    grid->offset_ms -= (int64_t)time_zone_standard_offset_s(grid->zone) * 1000;
    time_zone_close(grid->zone);
    grid->zone = NULL;
}

bool aggregation_read_window(struct aggregation *aggregation, struct span text, struct error *error)
{
    struct step *step = &aggregation->step;
    const char *known = NULL;
    struct span options;

    if (!read_kind(aggregation, &text, &known, error) || !step_take_options(step, &text, &options, error) ||
        !step_take_end(step, text, error) || !read_options(aggregation, options, known, error))
        return false;
    fix_short_windows(&aggregation->grid);
    if (aggregation->kind == &landmark_windows && aggregation->early_ms == 0 && span_empty(aggregation->early_when))
        aggregation->early_rows = MAX(aggregation->early_rows, 1);
    aggregation->has_panes = aggregation->late_ms > 0 || aggregation->early_ms > 0 || aggregation->early_rows > 0 ||
                             !span_empty(aggregation->early_when);
    return true;
}
