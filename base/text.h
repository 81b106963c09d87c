/* Borrowed runs of bytes, and UTF-8. Letter case means ASCII letter case, as in SQLite's names. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

/* Not NUL-terminated, and may hold NULs. */
struct text {
    const char *bytes;
    size_t size;
};

/* The arguments for "%.*s", cut to a length that suits a message. */
#define TEXT_SHOWN(text) (int)((text).size < 80 ? (text).size : 80), (text).bytes

static inline struct text text_of(const char *string)
{
    return (struct text){string, strlen(string)};
}

static inline bool text_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline bool text_is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static inline char text_lower(char c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c);
}

bool text_equal(struct text a, struct text b);
bool text_equal_nocase(struct text a, struct text b);
/* These three ignore letter case. `words` are separated by single spaces. */
bool text_is(struct text text, const char *word);
bool text_in(struct text text, const char *words);
bool text_starts_with(struct text text, const char *prefix);

struct text text_trim(struct text text);

/* The size of the well-formed UTF-8 character that starts `text`, or 0. */
size_t text_utf8_size(struct text text);
bool text_is_utf8(struct text text);
/* Overwrites with '?' each byte that is no part of a well-formed character. */
void text_mend_utf8(char *bytes, size_t size);

/* Finds the name most like a misspelt one: offer each candidate, then read `best` (NULL when none is close). */
struct suggestion {
    struct text wanted;
    const char *best;
    size_t distance;
};
void suggestion_offer(struct suggestion *suggestion, const char *candidate);
