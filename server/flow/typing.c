/* What type an expression has, so that a missing target can be made, and a wrong one refused. */
#include "server/flow/internal.h"
#include "store/sql/literal.h"

static const struct {
    enum type type;
    const char *names;
} functions[] = {
    {TYPE_TEXT, "char date time strftime format printf hex lower upper ltrim rtrim trim quote replace typeof json_type "
                "soundex"},
    {TYPE_LONG, "instr length random sign unicode unixepoch json_array_length"},
    {TYPE_DOUBLE,
     "round julianday acos acosh asin asinh atan atan2 atanh cos cosh degrees exp ln log log10 log2 mod pi "
     "pow power radians sin sinh sqrt tan tanh"},
    {TYPE_BOOL, "glob like json_valid"},
    {TYPE_TIMESTAMP, "datetime"},
    {TYPE_JSON, "json json_array json_object json_insert json_replace json_set json_remove json_patch json_quote"},
    {TYPE_BLOB, "randomblob zeroblob"},
    {TYPE_SAMPLES, "samples sample_slice"},
    {TYPE_LONG, "sample_count sample_at sample_min sample_max sample_sum"},
    {TYPE_DOUBLE, "sample_avg"},
    {TYPE_JSON, "sample_json"},
};

static enum type of_constant(const struct token *token)
{
    if (token->kind == TOKEN_NUMBER)
        return literal_number(token).kind == VALUE_INTEGER || text_starts_with(token->text, "0x") ? TYPE_LONG
                                                                                                  : TYPE_DOUBLE;
    if (token->kind == TOKEN_WORD)
        return token_is(token, "NULL") ? TYPE_ANY : token_is(token, "CURRENT_TIMESTAMP") ? TYPE_TIMESTAMP : TYPE_TEXT;
    return token->kind == TOKEN_BLOB ? TYPE_BLOB : TYPE_TEXT;
}

/* Of an expression that gives one of its operands. A NULL among them says nothing. */
static enum type of_choices(const struct expression *expression, const enum type *operands, const char *after_words)
{
    enum type type = TYPE_ANY;
    bool first = true;

    for (const struct expression *operand = expression->operands; operand != NULL;
         operand = operand->next, operands++) {
        if (!token_in(operand->span.first - 1, after_words) ||
            (operand->kind == EXPRESSION_CONSTANT && token_is(operand->token, "NULL")))
            continue;
        schema_unite_types(first ? *operands : type, *operands, &type);
        first = false;
    }
    return type;
}

static enum type of_arithmetic(enum type left, enum type right)
{
    enum type type = TYPE_ANY;

    schema_unite_types(left, TYPE_LONG, &left);
    schema_unite_types(right, TYPE_LONG, &right);
    schema_unite_types(left, right, &type);
    return left == TYPE_DOUBLE || right == TYPE_DOUBLE ? TYPE_DOUBLE : type;
}

static enum type of_operator(const struct token *token, enum type left, enum type right)
{
    if (token_in(token, "+ - * / %"))
        return of_arithmetic(left, right);
    if (token_in(token, "& | << >> ~"))
        return TYPE_LONG;
    if (token_in(token, "|| -> ->>"))
        return token_is(token, "||") ? TYPE_TEXT : token_is(token, "->") ? TYPE_JSON : TYPE_ANY;
    return TYPE_BOOL;
}

static enum type of_call(const struct expression *call, const enum type *operands, uint32_t count)
{
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        if (token_in(call->token, functions[i].names))
            return functions[i].type;
    }
    if (count == 0)
        return TYPE_ANY;
    if (token_in(call->token, "coalesce ifnull min max iif"))
        return of_choices(call, operands, token_is(call->token, "iif") ? "," : "( ,");
    if (token_in(call->token, "abs ceil ceiling floor trunc"))
        return of_arithmetic(operands[0], operands[0]);
    if (token_in(call->token, "substr substring"))
        return operands[0] == TYPE_ANY || operands[0] == TYPE_BLOB ? operands[0]
               : operands[0] == TYPE_SAMPLES                       ? TYPE_BLOB
                                                                   : TYPE_TEXT;
    return token_in(call->token, "nullif likely unlikely likelihood") ? operands[0] : TYPE_ANY;
}

static enum type of_cast(struct span declared)
{
    static const enum type by_affinity[] = {TYPE_BLOB, TYPE_TEXT, TYPE_ANY, TYPE_LONG, TYPE_DOUBLE};
    char name[64] = " ";

    if (!span_empty(declared))
        memcpy(name, declared.first->text.bytes, MIN(declared.first->text.size, sizeof name - 1));
    return by_affinity[table_affinity_of(name)];
}

enum type typing_of(const struct expression *expression, const enum type *operands, uint32_t count)
{
    switch (expression->kind) {
    case EXPRESSION_CONSTANT:
        return of_constant(expression->token);
    case EXPRESSION_PARENTHESES:
    case EXPRESSION_COLLATE:
        return operands[0];
    case EXPRESSION_PREFIX:
    case EXPRESSION_OPERATOR:
        return of_operator(expression->token, operands[0], operands[count - 1]);
    case EXPRESSION_CAST:
        return of_cast(expression->inner);
    case EXPRESSION_CASE:
        return of_choices(expression, operands, "THEN ELSE");
    case EXPRESSION_CALL:
        return of_call(expression, operands, count);
    default:
        return TYPE_BOOL;
    }
}
