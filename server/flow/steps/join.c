#include "server/flow/steps/join.h"

#include "base/bounds.h"

#define MAX_WAITING_BYTES (256 * KIB)

/* A table may be called "latest", but then no name follows it. */
static bool says_latest(struct span rest)
{
    return rest.end - rest.first > 1 && token_is(rest.first, "LATEST") && token_is_name(rest.first + 1) &&
           !token_in(rest.first + 1, "AS ON USING WITHIN");
}

static const struct token *find_within(struct span text)
{
    return text.end - text.first > 3 && token_is(text.end - 2, "WITHIN") && !token_is(text.end - 3, ".") ? text.end - 2
                                                                                                         : text.end;
}

enum join_kind join_kind_of(struct span text)
{
    if (says_latest((struct span){span_find(text, "JOIN") + 1, text.end}))
        return JOIN_LATEST;
    return find_within(text) < text.end ? JOIN_WITHIN : JOIN_TABLE;
}

static bool take_source(struct join *join, struct span *rest, struct error *error)
{
    const struct step *step = &join->step;

    if (token_in(rest->first, "RIGHT FULL CROSS")) {
        step_fail(step, rest->first, error, "a flow has no %s JOIN", step->keyword);
        return error_hint(error, "use JOIN or LEFT JOIN");
    }
    join->keeps_unmatched = span_take(rest, "LEFT");
    span_take(rest, join->keeps_unmatched ? "OUTER" : "INNER");
    if (!step_take_word(step, rest, "JOIN", error))
        return false;
    rest->first += says_latest(*rest);
    if (!step_take_name(step, rest, &join->name, error))
        return false;
    join->alias = join->name;
    if (span_take(rest, "AS") || (!span_empty(*rest) && !token_in(rest->first, "ON USING WITHIN")))
        return step_take_name(step, rest, &join->alias, error);
    return true;
}

bool join_parse(struct join *join, struct span text, struct error *error)
{
    const struct step *step = &join->step;
    struct span within = {find_within(text), text.end};

    text.end = within.first;
    if (!take_source(join, &text, error) ||
        (span_take(&within, "WITHIN") && !step_take_duration(step, &within, &join->within_ms, error)))
        return false;
    if (span_take(&text, "ON")) {
        join->on = text;
        return !span_empty(text) || step_expect(step, text.first - 1, "a condition after ON", error);
    }
    if (!span_take(&text, "USING"))
        return span_empty(text) || step_expect(step, text.first, "ON or USING, with any WITHIN last", error);
    if (span_empty(text) || !token_is(text.first, "(") || span_empty(token_inside(text.first)))
        return step_expect(step, text.first, "columns in parentheses", error);
    join->shared = token_inside(text.first);
    text.first = join->shared.end + 1;
    return step_take_end(step, text, error);
}

bool join_set_schema(struct join *join, struct error *error)
{
    struct step *step = &join->step;
    struct flow_column *right = join->joined.columns + step->input->count;

    for (uint32_t i = 0; i < join->equality_count; i++) {
        const int *columns = join->equalities[i].columns;
        if (columns[JOIN_LEFT] >= 0 && columns[JOIN_RIGHT] >= 0 &&
            text_is(text_of(step->input->columns[columns[JOIN_LEFT]].name), right[columns[JOIN_RIGHT]].name))
            right[columns[JOIN_RIGHT]].shadowed = true;
    }
    if (step->side_count > 1)
        right[join->right.time].shadowed = true;
    return schema_copy(&step->schema, &join->joined, step->arena) || error_no_memory(error);
}

static const struct schema *schema_of(const struct join *join, uint32_t side)
{
    return side == JOIN_LEFT ? join->step.input : &join->right;
}

static bool add_keys(struct join *join, uint32_t side, struct error *error)
{
    struct calculation *keys = join->keys[side] = calculation_new(&join->step, schema_of(join, side));
    struct flow_column ignored;

    if (keys == NULL)
        return error_no_memory(error);
    for (uint32_t i = 0; i < join->equality_count; i++) {
        const struct equality *equality = &join->equalities[i];
        if (equality->casts[side]
                ? !calculation_add_wrapped(keys, equality->casts[side], equality->operands[side], error)
                : !calculation_add(keys, equality->operands[side], &ignored, error))
            return false;
    }
    if (join->equality_count == 0)
        calculation_add_column(keys, schema_of(join, side)->time);
    return calculation_finish(keys, error);
}

bool join_add_stream(struct join *join, struct error *error)
{
    const struct table *table = catalog_find(step_catalog(&join->step), token_unquote(join->name, join->step.arena));

    if (table != NULL && table->kind != TABLE_STREAM) {
        step_fail(&join->step, join->name, error, "\"%s\" is no stream, so its rows have no time", table->name);
        return error_hint(error, "join a table without WITHIN or LATEST");
    }
    return step_add_input(&join->step, join->name, join->alias, &join->right, error) &&
           join_read_condition(join, error) && add_keys(join, JOIN_LEFT, error) && add_keys(join, JOIN_RIGHT, error) &&
           join_set_schema(join, error) &&
           ((join->pairs = batch_new(join->joined.count)) != NULL || error_no_memory(error));
}

bool join_is_on_time(struct join *join, uint32_t side, const struct batch *rows, uint32_t row, struct instant *time)
{
    *time = flow_row_time(schema_of(join, side), rows, row);
    if (instant_compare(*time, step_watermark(&join->step)) >= 0)
        return true;
    step_reject_late(&join->step, schema_of(join, side), rows, row);
    return false;
}

bool join_make_key(struct join *join, const struct batch *keys, uint32_t row)
{
    bool can_match = true;

    join->key.size = 0;
    for (uint32_t i = 0; i < join->equality_count; i++) {
        struct value value = batch_get(keys, row, i);
        value_append_key(&join->key, value, join->equalities[i].collation);
        can_match = can_match && (value.kind != VALUE_NULL || join->equalities[i].nulls_match);
    }
    return can_match;
}

void join_add_pair(struct join *join, uint32_t side, const struct batch *rows, uint32_t row, struct decoder other)
{
    if (side == JOIN_RIGHT)
        decode_cells(&other, join->step.input->count, join->pairs);
    for (uint32_t i = 0; i < rows->column_count; i++)
        batch_put(join->pairs, batch_get(rows, row, i));
    if (side == JOIN_LEFT)
        decode_cells(&other, join->right.count, join->pairs);
    batch_end_row(join->pairs, join->pairs->row_count, 1);
}

bool join_is_full(const struct join *join)
{
    return join->pairs->row_count == MAX_WAITING_PAIRS || join->pairs->heap.size >= MAX_WAITING_BYTES ||
           join->pairs->failed;
}

const struct batch *join_filter_pairs(struct join *join, struct error *error)
{
    if (join->pairs->failed && !error_no_memory(error))
        return NULL;
    return join->others ? calculation_run(join->others, join->pairs, error) : join->pairs;
}

void join_close(struct step *step)
{
    struct join *join = (struct join *)step;

    batch_release(join->pairs);
    buffer_free(&join->key);
    buffer_free(&join->row);
}
