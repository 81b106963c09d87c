#include "notify/encodings.h"

#include <stdlib.h>

struct encodings {
    size_t bytes; /* of the texts */
    size_t count;
    struct text texts[]; /* every format of the first piece, then of the next */
};

static size_t index_of(uint32_t piece, enum piece_format format)
{
    return (size_t)piece * PIECE_FORMAT_COUNT + format;
}

struct text encodings_find(const struct encodings *encodings, uint32_t piece, enum piece_format format)
{
    size_t index = index_of(piece, format);

    return encodings != NULL && index < encodings->count ? encodings->texts[index] : (struct text){0};
}

static bool make_room(struct encodings **encodings, size_t index)
{
    struct encodings old = *encodings ? **encodings : (struct encodings){0};

    if (index < old.count)
        return true;
    size_t count = MAX(2 * index, PIECE_FORMAT_COUNT);
    struct encodings *grown = realloc(*encodings, sizeof *grown + count * sizeof *grown->texts);
    if (grown == NULL)
        return false;
    memset(grown->texts + old.count, 0, (count - old.count) * sizeof *grown->texts);
    grown->bytes = old.bytes;
    grown->count = count;
    *encodings = grown;
    return true;
}

void encodings_add(struct encodings **encodings, uint32_t piece, enum piece_format format, struct text encoded)
{
    size_t index = index_of(piece, format);

    if (encoded.size == 0 || !make_room(encodings, index) || (*encodings)->texts[index].size > 0)
        return;
    char *copy = malloc(encoded.size);
    if (copy == NULL)
        return;
    (*encodings)->texts[index] = (struct text){memcpy(copy, encoded.bytes, encoded.size), encoded.size};
    (*encodings)->bytes += encoded.size;
}

size_t encodings_bytes(const struct encodings *encodings)
{
    return encodings ? sizeof *encodings + encodings->count * sizeof *encodings->texts + encodings->bytes : 0;
}

void encodings_free(struct encodings *encodings)
{
    for (size_t i = 0; encodings != NULL && i < encodings->count; i++)
        free((char *)encodings->texts[i].bytes);
    free(encodings);
}
