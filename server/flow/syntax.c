/* Reading the text of a step; step.h has the contracts. */
#include "base/number.h"
#include "base/quantity.h"
#include "server/flow/internal.h"

#include <inttypes.h>

bool step_blame(const struct step *step, const struct token *token, struct error *error)
{
    const struct pipeline *pipeline = step->pipeline;

    error->position = (uint32_t)((size_t)(token->text.bytes - pipeline->text) + pipeline->text_offset) + 1;
    return false;
}

bool step_expect(const struct step *step, const struct token *token, const char *what, struct error *error)
{
    error_set(error, ERROR_SYNTAX, "syntax error: expected %s", what);
    return step_blame(step, token, error);
}

const char *step_keep_name(struct step *step, const struct token *token)
{
    const char *name = arena_copy(step->arena, token_unquote(token, step->arena));

    return name ? name : "";
}

bool span_take(struct span *rest, const char *words)
{
    bool found = !span_empty(*rest) && token_in(rest->first, words);

    rest->first += found;
    return found;
}

bool step_take_word(const struct step *step, struct span *rest, const char *word, struct error *error)
{
    return span_take(rest, word) || step_expect(step, rest->first, word, error);
}

bool step_take_name(const struct step *step, struct span *rest, const struct token **name, struct error *error)
{
    *name = rest->first;
    if (span_empty(*rest) || !token_is_name(rest->first))
        return step_expect(step, rest->first, "a name", error);
    rest->first++;
    return true;
}

bool step_take_duration(const struct step *step, struct span *rest, int64_t *ms, struct error *error)
{
    const struct token *token = rest->first;

    if (span_empty(*rest) || token->kind != TOKEN_STRING)
        return step_expect(step, token, "a duration in quotes, such as '5s'", error);
    rest->first++;
    return quantity_parse_duration(token_unquote(token, step->arena), ms, error) || step_blame(step, token, error);
}

bool step_take_count(const struct step *step, struct span *rest, int64_t most, int64_t *count, struct error *error)
{
    const struct token *token = rest->first;

    if (span_empty(*rest) || token->kind != TOKEN_NUMBER || !number_parse_integer(token->text, count) || *count < 1 ||
        *count > most)
        return step_fail(step, token, error, "expected a whole number from 1 to %" PRId64, most);
    rest->first++;
    return true;
}

bool step_take_end(const struct step *step, struct span rest, struct error *error)
{
    if (span_empty(rest))
        return true;
    error_set(error, ERROR_SYNTAX, "near \"%.*s\": syntax error", TEXT_SHOWN(rest.first->text));
    error_hint(error, "steps are separated by |>");
    return step_blame(step, rest.first, error);
}

bool step_take_options(const struct step *step, struct span *rest, struct span *list, struct error *error)
{
    *list = (struct span){rest->first, rest->first};
    if (!span_take(rest, "WITH"))
        return true;
    if (span_empty(*rest) || !token_is(rest->first, "("))
        return step_expect(step, rest->first, "(name = value, ...)", error);
    *list = token_inside(rest->first);
    rest->first = list->end + 1;
    return true;
}

bool step_take_option(const struct step *step, struct span *list, const char *known, struct step_option *option,
                      struct error *error)
{
    struct span item = *list;

    span_next_item(list, &item);
    if (!step_take_name(step, &item, &option->name, error) || !step_take_word(step, &item, "=", error))
        return false;
    option->value = item;
    if (token_in(option->name, known))
        return !span_empty(item) || step_expect(step, item.first, "a value", error);
    step_fail(step, option->name, error, "there is no option \"%.*s\" here", TEXT_SHOWN(option->name->text));
    return error_hint(error, "the options are: %s", known);
}
