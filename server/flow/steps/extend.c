/* EXTEND expression [[AS] name] [, ...], where an expression may hold
 * lag(value [, n [, default]]) OVER ([PARTITION BY key, ...])
 *
 * A partition's last n values are a ring, with an entry for each place:
 *
 *   key    which lag (a byte), the partition's keys, the place (an integer)
 *   value  how many rows the partition has had (an integer; 0 but in place 0), the value
 */
#include "server/flow/steps/held.h"
#include "server/flow/steps/projection.h"

#define MAX_LAGS 64
#define MAX_LAG_ROWS 100000

/* Its operands are its value, its default if it has one, and its keys. */
struct lag {
    int64_t distance;
    bool has_default;
    uint32_t first, end; /* of the operands */
};

struct place {
    struct held held;
    int64_t row_count;
};

struct extend {
    struct projection projection;
    struct lag lags[MAX_LAGS];
    uint32_t lag_count;
    struct calculation *calculation; /* of the operands of all lags */
    struct schema operands;
    struct state *places;
    struct batch *widened; /* rows, and the value of each lag */
    struct buffer key, value;
};

static void place_encode(const struct step *step, const struct state_entry *entry, struct buffer *out)
{
    encode_integer(out, ((const struct place *)entry)->row_count);
    held_encode(step, entry, out);
}

static bool place_decode(struct step *step, struct state_entry *entry, struct decoder *in)
{
    ((struct place *)entry)->row_count = decode_integer(in);
    return held_decode(((struct extend *)step)->places, entry, in);
}

static const struct entry_type place_type = {sizeof(struct place), .encode = place_encode, .decode = place_decode,
                                             .clear = held_clear};

static bool add_operand(struct extend *extend, struct span expression, struct error *error)
{
    struct flow_column operand;

    return calculation_add(extend->calculation, expression, &operand, error) &&
           (schema_add(&extend->operands, operand, extend->projection.step.arena) || error_no_memory(error));
}

static bool read_arguments(struct extend *extend, const struct expression *call, struct lag *lag, struct error *error)
{
    const struct step *step = &extend->projection.step;

    if (!call->windowed || call->filtered || call->distinct || call->operand_count < 1 || call->operand_count > 3 ||
        !token_is(call->span.end - 1, ")"))
        return step_expect(step, call->token, "lag(value [, n [, default]]) OVER ([PARTITION BY ...])", error);
    const struct expression *distance = call->operands->next;
    if (!add_operand(extend, call->operands->span, error))
        return false;
    if (distance == NULL)
        return true;
    struct span rest = distance->span;
    if (!step_take_count(step, &rest, MAX_LAG_ROWS, &lag->distance, error) ||
        !(span_empty(rest) || step_expect(step, distance->span.first, "a plain number", error)))
        return false;
    lag->has_default = distance->next != NULL &&
                       !(distance->next->kind == EXPRESSION_CONSTANT && token_is(distance->next->token, "NULL"));
    return !lag->has_default || add_operand(extend, distance->next->span, error);
}

static bool read_partition(struct extend *extend, struct span window, struct error *error)
{
    const struct step *step = &extend->projection.step;
    const struct token *order = span_find(window, "ORDER");

    if (order < window.end) {
        step_fail(step, order, error, "lag() takes rows as they come, and has no ORDER BY");
        return error_hint(error, "put REORDER first for event-time order");
    }
    if (span_empty(window))
        return true;
    if (!step_take_word(step, &window, "PARTITION", error) || !step_take_word(step, &window, "BY", error))
        return false;
    do {
        struct span key = {window.first, span_find(window, ",")};
        if (!add_operand(extend, key, error))
            return false;
        window.first = key.end;
    } while (span_take(&window, ","));
    return true;
}

static bool on_call(void *context, const struct expression *call, int *column, struct error *error)
{
    struct extend *extend = context;
    struct step *step = &extend->projection.step;
    struct lag lag = {.distance = 1, .first = extend->operands.count};

    if (!token_is(call->token, "lag"))
        return true;
    if (step->input->replaces) {
        step_fail(step, call->token, error, "its rows are panes that replace each other, so lag() would see each");
        return error_hint(error, "leave out the late and early options of the window before");
    }
    if (extend->lag_count == MAX_LAGS)
        return step_fail(step, call->token, error, "a step may call lag() %d times", MAX_LAGS);
    if (extend->lag_count == 0 && ((extend->calculation = calculation_new(step, step->input)) == NULL ||
                                   (extend->places = state_new(step, &place_type)) == NULL))
        return error_no_memory(error);
    if (!read_arguments(extend, call, &lag, error) ||
        !read_partition(extend, token_inside(call->span.end - 1 + call->span.end[-1].partner), error))
        return false;
    const struct flow_column *operands = &extend->operands.columns[lag.first];
    struct flow_column result = {"lag", .hidden = true};
    schema_unite_types(operands[0].type, operands[lag.has_default].type, &result.type);
    schema_unite_units(&result, &operands[0]);
    lag.end = extend->operands.count;
    extend->lags[extend->lag_count++] = lag;
    *column = (int)extend->projection.input.count;
    return schema_add(&extend->projection.input, result, step->arena) || error_no_memory(error);
}

static bool extend_build(struct step *step, struct span text, struct error *error)
{
    struct extend *extend = (struct extend *)step;
    struct projection *projection = &extend->projection;

    if (!projection_begin(projection, &text, error))
        return false;
    calculation_on_call(projection->calculation, on_call, extend);
    for (uint32_t i = 0; i < step->input->count; i++)
        projection_keep(projection, i);
    for (struct span item; span_next_item(&text, &item);) {
        if (!projection_add_item(projection, item, error) ||
            !projection_check_name(step, step->schema.count - 1, item.first, "SET changes a column", error))
            return false;
    }
    return projection_finish(projection, error) &&
           (extend->lag_count == 0 ||
            (calculation_finish(extend->calculation, error) &&
             ((extend->widened = batch_new(projection->input.count)) != NULL || error_no_memory(error))));
}

/* `key` holds the partition in its first `prefix` bytes. */
static struct place *place_at(struct extend *extend, size_t prefix, int64_t index)
{
    extend->key.size = prefix;
    encode_integer(&extend->key, index);
    if (extend->key.failed)
        return NULL;
    struct place *place = state_find(extend->places, buffer_text(&extend->key));
    return place ? place : state_add(extend->places, buffer_text(&extend->key));
}

/* Puts the lag's value into the widened row, and this row's in its place. False when memory runs out. */
static bool shift(struct extend *extend, uint32_t number, const struct batch *operands, uint32_t row)
{
    const struct lag *lag = &extend->lags[number];

    extend->key.size = extend->value.size = 0;
    buffer_append_byte(&extend->key, (char)number);
    for (uint32_t i = lag->first + 1 + lag->has_default; i < lag->end; i++)
        value_append_key(&extend->key, batch_get(operands, row, i), extend->operands.columns[i].collation);
    size_t prefix = extend->key.size;
    struct place *first = place_at(extend, prefix, 0);
    int64_t index = first ? first->row_count++ % lag->distance : 0;
    struct place *place = index == 0 ? first : place_at(extend, prefix, index);
    if (place == NULL)
        return false;
    struct decoder earlier = held_read(&place->held);
    batch_put(extend->widened, place->held.size > 0 ? decode_value(&earlier)
                               : lag->has_default   ? batch_get(operands, row, lag->first + 1)
                                                    : value_null());
    state_touch(extend->places, &first->held.entry);
    encode_value(&extend->value, batch_get(operands, row, lag->first));
    return !extend->value.failed && held_set(extend->places, &place->held, buffer_text(&extend->value));
}

static bool extend_push(struct step *step, uint32_t side, const struct batch *rows, struct error *error)
{
    struct extend *extend = (struct extend *)step;

    if (extend->lag_count == 0)
        return projection_push(step, side, rows, error);
    const struct batch *operands = calculation_run(extend->calculation, rows, error);
    if (operands == NULL)
        return false;
    batch_clear(extend->widened);
    for (uint32_t row = 0; row < operands->row_count; row++) {
        for (uint32_t i = 0; i < rows->column_count; i++)
            batch_put(extend->widened, batch_get(rows, (uint32_t)operands->ids[row], i));
        for (uint32_t i = 0; i < extend->lag_count; i++) {
            if (!shift(extend, i, operands, row))
                return error_no_memory(error);
        }
        batch_end_row(extend->widened, 0, 1);
    }
    return (!extend->widened->failed || error_no_memory(error)) && projection_push(step, side, extend->widened, error);
}

static void extend_close(struct step *step)
{
    struct extend *extend = (struct extend *)step;

    batch_release(extend->widened);
    buffer_free(&extend->key);
    buffer_free(&extend->value);
}

const struct step_type extend_step = {"EXTEND",
                                      sizeof(struct extend),
                                      .build = extend_build,
                                      .push = extend_push,
                                      .close = extend_close,
                                      .takes_replacements = true};
