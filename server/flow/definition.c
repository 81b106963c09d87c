#include "server/flow/definition.h"

/* The scanner follows SQLite, which reads |> as two symbols. */
static bool is_pipe(const struct token *token)
{
    return token_is(token, "|") && token_is(token + 1, ">") && token[1].text.bytes == token->text.bytes + 1;
}

bool flow_steps_split(struct flow_steps *steps, const char *text, struct span body, struct error *error)
{
    *steps = (struct flow_steps){.text = text};
    for (struct span step = {body.first, body.first};; step.first = step.end = step.end + 2) {
        while (step.end < body.end && !is_pipe(step.end))
            step.end = token_skip(step.end);
        if (span_empty(step))
            error_fill(error, ERROR_SYNTAX, "syntax error: expected %s",
                       steps->count == 0 ? "FROM" : "a step after |>");
        else if (steps->count == MAX_FLOW_STEPS)
            error_fill(error, ERROR_LIMIT, "a flow may have at most %d steps", MAX_FLOW_STEPS);
        if (span_empty(step) || steps->count == MAX_FLOW_STEPS) {
            error->position = (uint32_t)(step.first->text.bytes - text) + 1;
            return false;
        }
        steps->steps[steps->count++] = step;
        if (step.end >= body.end)
            return true;
    }
}
