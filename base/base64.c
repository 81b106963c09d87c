#include "base/base64.h"

#include <stdint.h>

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

void base64_encode(struct buffer *out, struct text bytes)
{
    for (size_t at = 0; at < bytes.size; at += 3) {
        size_t count = MIN(bytes.size - at, 3);
        char quad[4] = {'=', '=', '=', '='};
        uint32_t bits = 0;

        for (size_t i = 0; i < count; i++)
            bits |= (uint32_t)(unsigned char)bytes.bytes[at + i] << (16 - 8 * i);
        for (size_t i = 0; i <= count; i++)
            quad[i] = alphabet[bits >> (18 - 6 * i) & 63];
        buffer_append(out, quad, sizeof quad);
    }
}

bool base64_decode(struct buffer *out, struct text text)
{
    uint32_t bits = 0;
    int bit_count = 0;

    for (int i = 0; i < 2 && text.size > 0 && text.bytes[text.size - 1] == '='; i++)
        text.size--;
    for (size_t at = 0; at < text.size; at++) {
        const char *found = memchr(alphabet, text.bytes[at], sizeof alphabet - 1);
        if (found == NULL)
            return false;
        bits = bits << 6 | (uint32_t)(found - alphabet);
        bit_count += 6;
        if (bit_count >= 8) {
            bit_count -= 8;
            buffer_append_byte(out, (char)(bits >> bit_count));
        }
    }
    return text.size % 4 != 1;
}
