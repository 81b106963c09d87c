/* SQL text as tokens, cut where SQLite cuts it. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

enum token_kind {
    TOKEN_END,
    TOKEN_WORD,   /* a keyword or a bare name */
    TOKEN_QUOTED, /* "name", [name] or `name` */
    TOKEN_STRING,
    TOKEN_NUMBER,
    TOKEN_BLOB,
    TOKEN_PARAMETER,
    TOKEN_SYMBOL,
};

struct token {
    struct text text;
    enum token_kind kind;
    union {
        int32_t partner;    /* from a parenthesis to the one that matches it, in tokens; 0 for other symbols */
        uint32_t parameter; /* its number in the request, once the script has given it one */
    };
};

/* The tokens from `first` up to but not including `end`. */
struct span {
    const struct token *first;
    const struct token *end;
};

/* So many TOKEN_ENDs lie on both sides of the tokens, and code may look that far past any token without a check. */
#define TOKEN_MARGIN 8
#define MAX_PARENTHESIS_DEPTH 200

/* The tokens borrow `sql` and live in `arena`. Parentheses are balanced. Returns the first token, or NULL. */
struct token *tokens_scan(struct text sql, struct arena *arena, struct span *all, struct error *error);

/* Whether the token is the keyword or symbol `word`; or one of `words`, which are separated by spaces. */
bool token_is(const struct token *token, const char *word);
bool token_in(const struct token *token, const char *words);
bool token_is_name(const struct token *token);
/* Whether a name (or a string, which SQLite takes for one in places) spells `name`, in any letter case. */
bool token_spells(const struct token *token, struct text name);
/* A name or string without its quotes. Points into the token unless a doubled quote must be undone. */
struct text token_unquote(const struct token *token, struct arena *arena);

/* The token after this one, or after the whole parenthesis that it opens. */
static inline const struct token *token_skip(const struct token *token)
{
    return token + 1 + (token->kind == TOKEN_SYMBOL && token->partner > 0 ? token->partner : 0);
}

/* What lies between the parenthesis `open` and its partner. */
static inline struct span token_inside(const struct token *open)
{
    return (struct span){open + 1, open + open->partner};
}

static inline bool span_empty(struct span span)
{
    return span.first >= span.end;
}

/* As it was written, from its first token to its last. It must not be empty. */
struct text span_text(struct span span);
/* The first of `words` outside parentheses, or span.end. */
const struct token *span_find(struct span span, const char *words);
/* The first of `words` at any depth, or NULL. */
const struct token *span_search(struct span span, const char *words);
/* Takes the next item off a list separated by commas. False at its end. */
bool span_next_item(struct span *list, struct span *item);
size_t span_item_count(struct span list);
/* Without the parentheses around all of it, unless they hold a list or a subquery. */
struct span span_unwrap(struct span span);
bool span_is_select(struct span span);
