#include "base/text.h"

#include "base/macros.h"

#include <stdint.h>

#define MAX_SUGGESTED_BYTES 64

bool text_equal(struct text a, struct text b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.bytes, b.bytes, a.size) == 0);
}

bool text_equal_nocase(struct text a, struct text b)
{
    if (a.size != b.size)
        return false;
    for (size_t i = 0; i < a.size; i++) {
        if (text_lower(a.bytes[i]) != text_lower(b.bytes[i]))
            return false;
    }
    return true;
}

bool text_is(struct text text, const char *word)
{
    return text_equal_nocase(text, text_of(word));
}

bool text_in(struct text text, const char *words)
{
    while (*words != '\0') {
        const char *end = strchrnul(words, ' ');
        if (text_equal_nocase(text, (struct text){words, (size_t)(end - words)}))
            return true;
        words = end + (*end == ' ');
    }
    return false;
}

bool text_starts_with(struct text text, const char *prefix)
{
    return text_is((struct text){text.bytes, MIN(text.size, strlen(prefix))}, prefix);
}

struct text text_trim(struct text text)
{
    while (text.size > 0 && text_is_space(text.bytes[0]))
        text.bytes++, text.size--;
    while (text.size > 0 && text_is_space(text.bytes[text.size - 1]))
        text.size--;
    return text;
}

size_t text_utf8_size(struct text text)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text.bytes;

    if (text.size == 0)
        return 0;
    if (bytes[0] < 0x80)
        return 1;
    size_t size = bytes[0] >= 0xF0 ? 4 : bytes[0] >= 0xE0 ? 3 : 2;
    if (bytes[0] < 0xC0 || bytes[0] > 0xF4 || size > text.size)
        return 0;
    uint32_t point = bytes[0] & (0x7FU >> size);
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
        point = point << 6 | (bytes[i] & 0x3FU);
    }
    bool surrogate = point >= 0xD800 && point <= 0xDFFF;
    return point < smallest[size] || point > 0x10FFFF || surrogate ? 0 : size;
}

static size_t well_formed_prefix(struct text text)
{
    size_t at = 0;

    while (at < text.size) {
        size_t size = 1;
        if ((unsigned char)text.bytes[at] >= 0x80)
            size = text_utf8_size((struct text){text.bytes + at, text.size - at});
        if (size == 0)
            break;
        at += size;
    }
    return at;
}

bool text_is_utf8(struct text text)
{
    return well_formed_prefix(text) == text.size;
}

void text_mend_utf8(char *bytes, size_t size)
{
    for (size_t at = 0; (at += well_formed_prefix((struct text){bytes + at, size - at})) < size;)
        bytes[at] = '?';
}

static size_t edit_distance(struct text a, struct text b)
{
    size_t costs[MAX_SUGGESTED_BYTES + 1];

    for (size_t j = 0; j <= b.size; j++)
        costs[j] = j;
    for (size_t i = 0; i < a.size; i++) {
        size_t diagonal = costs[0]++;
        for (size_t j = 0; j < b.size; j++) {
            size_t replace = diagonal + (text_lower(a.bytes[i]) != text_lower(b.bytes[j]));
            diagonal = costs[j + 1];
            costs[j + 1] = MIN(replace, MIN(costs[j], costs[j + 1]) + 1);
        }
    }
    return costs[b.size];
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate)
{
    struct text offered = text_of(candidate);

    if (offered.size > MAX_SUGGESTED_BYTES || suggestion->wanted.size > MAX_SUGGESTED_BYTES)
        return;
    size_t distance = edit_distance(suggestion->wanted, offered);
    bool close = distance > 0 && distance <= MIN(suggestion->wanted.size / 2, 2);
    if (close && (suggestion->best == NULL || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}
