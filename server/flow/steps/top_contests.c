/* A contest holds the rows of one window in order, and has passed on the first few of them. It starts to do that when
 * the watermark has passed the window's start, which the step before allows once the window has fired; or else with its
 * first early or late pane. Without panes it needs only the best n rows.
 *
 *   contest    key: the window's start and end     how many rows it has passed on, and a byte for `live`
 *   candidate  key: its contest's, the row's keys, and a number     its serial and values
 */
#include "server/flow/steps/top.h"

#include <stdlib.h>

#define CONTEST_KEY_BYTES 24

struct contest {
    struct state_entry entry;
    struct sequence ranking;
    size_t shown;
    bool live;
};

struct candidate {
    struct state_entry entry;
    struct sequence_node place;
    int64_t serial;
    struct value *values; /* what it is ranked by, and then its row */
};

static struct candidate *candidate_of(const struct sequence_node *place)
{
    return CONTAINER_OF(place, struct candidate, place);
}

static int compare_candidates(const struct sequence_node *left, const struct sequence_node *right, const void *context)
{
    const struct top *top = context;

    for (uint32_t i = 0; i < top->criterion_count; i++) {
        const struct criterion *criterion = &top->criteria[i];
        struct value a = candidate_of(left)->values[i];
        struct value b = candidate_of(right)->values[i];
        int order = value_compare(a, b, criterion->collation);
        bool turned = a.kind == VALUE_NULL || b.kind == VALUE_NULL ? !criterion->nulls_first : criterion->descending;
        if (order != 0)
            return (order < 0) != turned ? -1 : 1;
    }
    return candidate_of(left)->serial < candidate_of(right)->serial ? -1 : 1;
}

/* With the values in top->values. */
static bool rank(struct top *top, struct contest *contest, struct candidate *candidate)
{
    size_t size = values_size(top->values, top->width);

    if ((candidate->values = malloc(size)) == NULL)
        return false;
    values_copy(candidate->values, top->values, top->width);
    state_weigh(top->candidates, &candidate->entry, size);
    sequence_insert_sorted(&contest->ranking, &candidate->place, compare_candidates, top);
    return true;
}

static void encode_contest(const struct step *step, const struct state_entry *entry, struct buffer *out)
{
    (void)step;
    encode_integer(out, (int64_t)((const struct contest *)entry)->shown);
    buffer_append_byte(out, (char)((const struct contest *)entry)->live);
}

static bool decode_contest(struct step *step, struct state_entry *entry, struct decoder *in)
{
    (void)step;
    ((struct contest *)entry)->shown = (size_t)decode_integer(in);
    ((struct contest *)entry)->live = decode_bytes(in, 1).bytes[0] != 0;
    return true;
}

static void encode_candidate(const struct step *step, const struct state_entry *entry, struct buffer *out)
{
    const struct candidate *candidate = (const struct candidate *)entry;

    encode_integer(out, candidate->serial);
    for (uint32_t i = 0; i < ((const struct top *)step)->width; i++)
        encode_value(out, candidate->values[i]);
}

static bool decode_candidate(struct step *step, struct state_entry *entry, struct decoder *in)
{
    struct top *top = (struct top *)step;
    struct contest *contest =
        state_find(top->contests, decode_bytes(&(struct decoder){.rest = entry_key(entry)}, CONTEST_KEY_BYTES));

    in->failed = in->failed || contest == NULL;
    ((struct candidate *)entry)->serial = decode_integer(in);
    for (uint32_t i = 0; i < top->width; i++)
        top->values[i] = decode_value(in);
    return contest == NULL || rank(top, contest, (struct candidate *)entry);
}

static void clear_candidate(const struct step *step, struct state_entry *entry)
{
    (void)step;
    free(((struct candidate *)entry)->values);
}

static const struct entry_type contest_type = {sizeof(struct contest), .encode = encode_contest,
                                               .decode = decode_contest};
static const struct entry_type candidate_type = {sizeof(struct candidate), .encode = encode_candidate,
                                                 .decode = decode_candidate, .clear = clear_candidate};

void top_make_states(struct top *top)
{
    top->contests = state_new(&top->step, &contest_type);
    top->candidates = state_new(&top->step, &candidate_type);
}

static bool pass_on(struct top *top, const struct contest *contest, size_t position, int weight, struct error *error)
{
    const struct value *row = candidate_of(sequence_at(&contest->ranking, position))->values + top->criterion_count;

    for (uint32_t i = 0; i < top->step.schema.count; i++) {
        bool renamed = weight < 0 && i == top->pane_column && top->step.schema.shows_retractions;
        batch_put(step_row(&top->step), renamed ? value_text(text_of("retract")) : row[i]);
    }
    return step_end_row(&top->step, weight, error);
}

static bool fill_places(struct top *top, struct contest *contest, struct error *error)
{
    while (contest->live && contest->shown < MIN((size_t)top->count, sequence_count(&contest->ranking))) {
        if (!pass_on(top, contest, contest->shown++, 1, error))
            return false;
    }
    return true;
}

static void drop(struct top *top, struct contest *contest, struct sequence_node *place)
{
    sequence_remove(&contest->ranking, place);
    state_remove(top->candidates, &candidate_of(place)->entry);
}

/* Ends top->key with the number. Rows with equal keys, as after SPLIT, count from 0. */
static struct candidate *find_numbered(struct top *top, size_t key_size, int64_t number)
{
    top->key.size = key_size;
    encode_integer(&top->key, number);
    return top->key.failed ? NULL : state_find(top->candidates, buffer_text(&top->key));
}

/* Its place is filled by the pane that replaces it, or else at the next advance. */
static bool withdraw(struct top *top, struct contest *contest, struct candidate *candidate, struct error *error)
{
    size_t position = sequence_position(&candidate->place);

    if (position < contest->shown && !pass_on(top, contest, position, -1, error))
        return false;
    contest->shown -= position < contest->shown;
    drop(top, contest, &candidate->place);
    state_schedule(top->contests, &contest->entry, INSTANT_NEVER);
    return true;
}

static bool enter(struct top *top, struct contest *contest, struct error *error)
{
    struct candidate *candidate = top->key.failed ? NULL : state_add(top->candidates, buffer_text(&top->key));
    size_t count = (size_t)top->count;

    if (candidate != NULL)
        candidate->serial = top->step.serial++;
    if (candidate == NULL || !rank(top, contest, candidate))
        return error_no_memory(error);
    size_t position = sequence_position(&candidate->place);
    if (!top->step.schema.replaces && sequence_count(&contest->ranking) > count)
        drop(top, contest, sequence_at(&contest->ranking, count));
    state_touch(top->contests, &contest->entry);
    if (position >= contest->shown)
        return fill_places(top, contest, error);
    bool displaces = contest->shown == count;
    contest->shown += !displaces;
    return (!displaces || pass_on(top, contest, count, -1, error)) && pass_on(top, contest, position, 1, error) &&
           fill_places(top, contest, error);
}

/* A LANDMARK is never complete. */
static void wait_until(struct top *top, struct contest *contest, struct instant end, struct instant due)
{
    if (instant_is_valid(end) || !top->step.schema.replaces)
        state_schedule(top->contests, &contest->entry, due);
    else
        state_unschedule(top->contests, &contest->entry);
}

/* Leaves its key in top->key. NULL when memory runs out. */
static struct contest *contest_for(struct top *top, struct instant start, const struct value *row)
{
    struct instant end = INSTANT_NEVER;

    if (top->end_column != NO_COLUMN && row[top->end_column].kind == VALUE_TEXT)
        instant_parse(value_bytes(row[top->end_column]), &end);
    top->key.size = 0;
    encode_instant(&top->key, start);
    encode_instant(&top->key, end);
    struct contest *contest = state_find(top->contests, buffer_text(&top->key));
    if (contest == NULL && !top->key.failed && (contest = state_add(top->contests, buffer_text(&top->key))) != NULL)
        wait_until(top, contest, end, instant_just_after(start));
    return contest;
}

static bool take_pane(struct top *top, struct contest *contest, int weight, struct error *error)
{
    struct value pane =
        top->pane_column == NO_COLUMN ? value_null() : top->values[top->criterion_count + top->pane_column];
    struct candidate *last = NULL;

    for (uint32_t i = top->named_count; i < top->criterion_count; i++)
        encode_key(&top->key, top->values[i], top->criteria[i].collation);
    size_t key_size = top->key.size;
    int64_t number = 0;
    for (struct candidate *found = NULL; (found = find_numbered(top, key_size, number)) != NULL; number++)
        last = found;
    if (top->key.failed)
        return error_no_memory(error);
    if (weight < 0)
        return last == NULL || withdraw(top, contest, last, error);
    contest->live = contest->live || !value_identical(pane, value_text(text_of("on_time")));
    return enter(top, contest, error);
}

bool top_push(struct step *step, uint32_t side, const struct batch *rows, struct error *error)
{
    struct top *top = (struct top *)step;
    const struct batch *ranked = calculation_run(top->calculation, rows, error);

    (void)side;
    for (uint32_t at = 0; ranked != NULL && at < ranked->row_count; at++) {
        uint32_t row = (uint32_t)ranked->ids[at];
        struct instant start = flow_row_time(step->input, rows, row);
        if (!step->schema.replaces && instant_compare(start, step_watermark(step)) < 0) {
            step_reject_late(step, step->input, rows, row);
            continue;
        }
        for (uint32_t i = 0; i < top->width; i++)
            top->values[i] =
                i < top->criterion_count ? batch_get(ranked, at, i) : batch_get(rows, row, i - top->criterion_count);
        struct contest *contest = contest_for(top, start, top->values + top->criterion_count);
        if (contest == NULL)
            return error_no_memory(error);
        if (!step->schema.replaces)
            encode_integer(&top->key, step->serial);
        if (!(step->schema.replaces ? take_pane(top, contest, rows->weights[row], error) : enter(top, contest, error)))
            return false;
    }
    return ranked != NULL;
}

bool top_advance(struct step *step, struct error *error)
{
    struct top *top = (struct top *)step;
    struct instant watermark = step_watermark(step);

    for (struct contest *contest = NULL; (contest = state_due(top->contests, watermark)) != NULL;) {
        struct decoder key = {.rest = entry_key(&contest->entry)};
        struct instant due = instant_just_after(decode_instant(&key));
        struct instant end = decode_instant(&key);
        bool complete = instant_compare(due, watermark) <= 0;
        contest->live = contest->live || complete;
        if (!fill_places(top, contest, error))
            return false;
        if (complete && step->schema.replaces)
            due = instant_add_ms(end, step->schema.late_ms);
        if (instant_compare(due, watermark) > 0 && sequence_count(&contest->ranking) > 0) {
            wait_until(top, contest, end, due);
            continue;
        }
        while (contest->ranking.root != NULL)
            drop(top, contest, contest->ranking.root);
        state_remove(top->contests, &contest->entry);
    }
    return step_pass_watermark(step, watermark, error);
}
