/* What the planner knows of SQLite's functions; planner.h has the contracts. */
#include "base/number.h"
#include "notify/plan/planner.h"

/* Only newer versions have some of these. */
#define OTHER_AGGREGATES                                                                                      \
    "group_concat string_agg json_group_array json_group_object jsonb_group_array jsonb_group_object median " \
    "percentile percentile_cont percentile_disc"
#define TIME_FUNCTIONS "date time datetime julianday unixepoch strftime timediff"
#define ONE_KIND_FUNCTIONS "date time datetime strftime lower upper substr hex length typeof round count avg total"
#define JSON_TAKERS                                                                                  \
    "json_array json_object json_quote json_insert json_replace json_set json_array_insert subtype " \
    "jsonb_array jsonb_object jsonb_insert jsonb_replace jsonb_set jsonb_array_insert"
#define NOW_WORDS "now subsec subsecond"

static const char *const aggregates[] = {
    [AGGREGATE_COUNT] = "count", [AGGREGATE_SUM] = "sum", [AGGREGATE_TOTAL] = "total",
    [AGGREGATE_AVG] = "avg",     [AGGREGATE_MIN] = "min", [AGGREGATE_MAX] = "max",
};

/* AGGREGATE_FIRST for any other function. */
enum aggregate_kind functions_aggregate_kind(const struct expression *call)
{
    uint32_t argument_count = call->operand_count - call->filtered;
    enum aggregate_kind kind = AGGREGATE_COUNT;

    while (kind < AGGREGATE_FIRST && !token_spells(call->token, text_of(aggregates[kind])))
        kind++;
    if (kind == AGGREGATE_COUNT && argument_count == 0)
        return AGGREGATE_ROWS;
    return argument_count == 1 ? kind : AGGREGATE_FIRST;
}

static bool is_aggregate_call(const struct token *token)
{
    if (!token_in(token, "count sum total avg min max " OTHER_AGGREGATES) || !token_is(token + 1, "("))
        return false;
    const struct token *next = token_skip(token + 1);
    next = token_is(next, "FILTER") ? token_skip(next + 1) : next;
    return !token_is(next, "OVER") && (!token_in(token, "min max") || span_item_count(token_inside(token + 1)) == 1);
}

bool functions_has_aggregate(struct span span)
{
    for (const struct token *token = span.first; token < span.end; token++) {
        if (token_is(token, "(") && span_is_select(token_inside(token)))
            token += token->partner;
        else if (is_aggregate_call(token))
            return true;
    }
    return false;
}

static bool says_now(struct planner *planner, const struct term *term)
{
    const struct token *token = term->kind == TERM_CONSTANT && term->origin ? term->origin->token : NULL;
    int64_t number = 0;

    if (token == NULL || token->kind != TOKEN_PARAMETER)
        return token != NULL && token->kind == TOKEN_STRING &&
               text_in(token_unquote(token, &planner->arena), NOW_WORDS);
    if (!number_parse_integer((struct text){token->text.bytes + 1, token->text.size - 1}, &number) || number < 1 ||
        number > planner->parameters->column_count)
        return false;
    struct value value = batch_get(planner->parameters, 0, (uint32_t)number - 1);
    return value_has_bytes(value) && text_in(value_bytes(value), NOW_WORDS);
}

static bool reads_clock(struct planner *planner, struct text name, const struct term *call)
{
    uint32_t time = text_is(name, "strftime");

    if (text_is(name, "timediff") && call->operand_count == 2 && says_now(planner, call->operands[1]))
        return true;
    return text_is(name, "weir_now") ||
           (text_in(name, TIME_FUNCTIONS) && (call->operand_count <= time || says_now(planner, call->operands[time])));
}

static void refuse_call(struct planner *planner, struct text name, const char *kind)
{
    struct buffer reason = {0};

    buffer_printf(&reason, "the %s function %.*s() has no operator", kind, TEXT_SHOWN(name));
    planner_refuse(planner, planner_keep(planner, &reason).bytes);
}

void functions_classify(struct planner *planner, struct term *draft)
{
    const struct expression *call = draft->origin;
    struct text name = token_unquote(call->token, &planner->arena);
    bool aggregate = functions_aggregate_kind(call) != AGGREGATE_FIRST;

    if (call->windowed || text_in(name, OTHER_AGGREGATES))
        refuse_call(planner, name, call->windowed ? "window" : "aggregate");
    draft->kind = aggregate ? TERM_AGGREGATE : TERM_CALL;
    draft->own_uses = (aggregate ? USES_AGGREGATE : 0) | (reads_clock(planner, name, draft) ? USES_CLOCK : 0) |
                      (text_in(name, SLOW_FUNCTIONS) ? USES_TRIM : 0) |
                      (text_starts_with(name, "json") ? USES_JSON : 0);
    draft->takes_json = text_in(name, JSON_TAKERS);
    draft->traits.one_kind = text_in(name, ONE_KIND_FUNCTIONS);
    draft->traits.fractional = text_in(name, "round avg total julianday");
}
