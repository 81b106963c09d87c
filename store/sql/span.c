/* Questions about scanned tokens; token.h has the contracts. */
#include "store/sql/token.h"

bool token_is(const struct token *token, const char *word)
{
    return (token->kind == TOKEN_WORD || token->kind == TOKEN_SYMBOL) &&
           text_lower(token->text.bytes[0]) == text_lower(word[0]) && text_is(token->text, word);
}

bool token_in(const struct token *token, const char *words)
{
    return (token->kind == TOKEN_WORD || token->kind == TOKEN_SYMBOL) && text_in(token->text, words);
}

bool token_is_name(const struct token *token)
{
    return token->kind == TOKEN_WORD || token->kind == TOKEN_QUOTED;
}

static struct text inside_quotes(const struct token *token)
{
    bool quoted = token->kind == TOKEN_QUOTED || token->kind == TOKEN_STRING;

    return quoted ? (struct text){token->text.bytes + 1, token->text.size - 2} : token->text;
}

/* The byte that is doubled inside the token, or NUL, which no token holds. */
static char doubled_byte(const struct token *token)
{
    bool doubles = token->kind == TOKEN_STRING || (token->kind == TOKEN_QUOTED && token->text.bytes[0] != '[');

    return (char)(doubles ? token->text.bytes[0] : '\0');
}

bool token_spells(const struct token *token, struct text name)
{
    struct text inside = inside_quotes(token);
    size_t matched = 0;

    if (!token_is_name(token) && token->kind != TOKEN_STRING)
        return false;
    for (size_t at = 0; at < inside.size; at += 1 + (inside.bytes[at] == doubled_byte(token))) {
        if (matched == name.size || text_lower(inside.bytes[at]) != text_lower(name.bytes[matched++]))
            return false;
    }
    return matched == name.size;
}

struct text token_unquote(const struct token *token, struct arena *arena)
{
    struct text inside = inside_quotes(token);
    char doubled = doubled_byte(token);
    char *copy = memchr(inside.bytes, doubled, inside.size) ? arena_take(arena, inside.size) : NULL;
    size_t size = 0;

    if (copy == NULL)
        return inside;
    for (size_t at = 0; at < inside.size; at += 1 + (inside.bytes[at] == doubled))
        copy[size++] = inside.bytes[at];
    return (struct text){copy, size};
}

struct text span_text(struct span span)
{
    struct text last = span.end[-1].text;

    return (struct text){span.first->text.bytes, (size_t)(last.bytes + last.size - span.first->text.bytes)};
}

const struct token *span_find(struct span span, const char *words)
{
    const struct token *token = span.first;

    while (token < span.end && !token_in(token, words))
        token = token_skip(token);
    return MIN(token, span.end);
}

const struct token *span_search(struct span span, const char *words)
{
    for (const struct token *token = span.first; token < span.end; token++) {
        if (token_in(token, words))
            return token;
    }
    return NULL;
}

bool span_next_item(struct span *list, struct span *item)
{
    if (span_empty(*list))
        return false;
    *item = (struct span){list->first, span_find(*list, ",")};
    list->first = MIN(item->end + 1, list->end);
    return true;
}

size_t span_item_count(struct span list)
{
    size_t count = 0;

    for (struct span item; span_next_item(&list, &item);)
        count++;
    return count;
}

bool span_is_select(struct span span)
{
    return !span_empty(span) && token_in(span.first, "SELECT VALUES WITH");
}

struct span span_unwrap(struct span span)
{
    while (!span_empty(span) && token_is(span.first, "(") && token_skip(span.first) == span.end) {
        struct span inside = token_inside(span.first);
        if (span_is_select(inside) || span_find(inside, ",") != inside.end)
            break;
        span = inside;
    }
    return span;
}
