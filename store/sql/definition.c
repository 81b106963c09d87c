#include "store/sql/definition.h"

bool definition_blame(const struct definition_head *head, const struct token *token, struct error *error)
{
    error->position = (uint32_t)(token->text.bytes - head->text) + 1;
    return false;
}

bool definition_expect(const struct definition_head *head, const struct token *token, const char *what,
                       struct error *error)
{
    error_set(error, ERROR_SYNTAX, "syntax error: expected %s", what);
    return definition_blame(head, token, error);
}

bool definition_refuse_name(const struct definition_head *head, const char *noun, const char *similar,
                            struct error *error)
{
    error_set(error, ERROR_NOT_FOUND, "no such %s: %s", noun, head->name);
    if (similar != NULL)
        error_hint(error, "did you mean \"%s\"?", similar);
    return definition_blame(head, head->name_token, error);
}

const struct token *definition_noun(struct span statement)
{
    const struct token *verb = statement.first;

    return verb + (token_is(verb, "CREATE") && token_is(verb + 1, "OR") && token_is(verb + 2, "REPLACE") ? 3 : 1);
}

bool definition_name_read(struct definition_head *head, const struct token *token, const char *noun,
                          struct arena *arena, struct error *error)
{
    if (token >= head->span.end || (!token_is_name(token) && token->kind != TOKEN_STRING)) {
        error_set(error, ERROR_SYNTAX, "syntax error: expected the %s's name", noun);
        return definition_blame(head, token, error);
    }
    head->name_token = token;
    if ((head->name = arena_copy(arena, token_unquote(token, arena))) == NULL || arena->failed)
        return error_no_memory(error);
    struct text name = text_of(head->name);
    if (name.size > 0 && name.size <= MAX_DEFINITION_NAME_BYTES && text_is_utf8(name))
        return true;
    error_set(error, ERROR_INVALID, "a %s's name is text of 1 to %d bytes", noun, MAX_DEFINITION_NAME_BYTES);
    return definition_blame(head, token, error);
}

static bool check_creation(const struct definition_head *head, const char *noun, struct error *error)
{
    if (head->replaces && head->conditional)
        return definition_expect(head, head->name_token - 3, "OR REPLACE or IF NOT EXISTS, not both", error);
    for (const struct token *token = head->name_token; token < head->span.end; token++) {
        if (token->kind != TOKEN_PARAMETER)
            continue;
        error_set(error, ERROR_INVALID, "a %s is stored as text, so it cannot take parameters", noun);
        error_hint(error, "write the value into it%s",
                   strcmp(noun, "flow") == 0 ? ", or keep the value in a table and JOIN that" : "");
        return definition_blame(head, token, error);
    }
    return true;
}

bool definition_head_read(struct definition_head *head, const char *text, struct span span, const char *noun,
                          struct arena *arena, struct error *error)
{
    static const char *const verbs[] = {"CREATE", "PAUSE", "RESUME", "REBUILD", "DROP"};
    const struct token *token = definition_noun(span);

    *head = (struct definition_head){.text = text, .span = span, .replaces = token != span.first + 1};
    while (head->verb < DEFINITION_DROP && !token_is(span.first, verbs[head->verb]))
        head->verb++;
    bool creates = head->verb == DEFINITION_CREATE;
    if (!token_is(span.first, verbs[head->verb]) || !token_in(token, noun))
        return definition_expect(
            head, token,
            head->verb == DEFINITION_REBUILD ? "FLOW and its name" : "FLOW, SOURCE, SINK or MODEL and its name", error);
    token += strchr(noun, ' ') != NULL ? 2 : 1;
    if (token_is(token, "IF") &&
        (creates ? token_is(token + 1, "NOT") && token_is(token + 2, "EXISTS") : token_is(token + 1, "EXISTS"))) {
        head->conditional = true;
        token += creates ? 3 : 2;
    }
    return definition_name_read(head, token, noun, arena, error) && (!creates || check_creation(head, noun, error));
}
