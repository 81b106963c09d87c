#include "protocol/formats/json_extent.h"

#include "base/bounds.h"

enum json_status json_find_extent(struct text text, size_t *size)
{
    char closers[MAX_JSON_DEPTH];
    size_t depth = 0;
    bool in_string = false;

    if (text.bytes[0] != '{' && text.bytes[0] != '[')
        return JSON_BROKEN;
    for (size_t at = 0; at < text.size; at++) {
        char c = text.bytes[at];
        if (in_string && c == '\n')
            return JSON_BROKEN;
        if (in_string || c == '"') {
            at += c == '\\';
            in_string ^= c == '"';
        } else if (c == '{' || c == '[') {
            if (depth == MAX_JSON_DEPTH)
                return JSON_BROKEN;
            closers[depth++] = c == '{' ? '}' : ']';
        } else if ((c == '}' || c == ']') && (c != closers[--depth] || depth == 0)) {
            *size = at + 1;
            return c == closers[depth] ? JSON_OK : JSON_BROKEN;
        }
    }
    return JSON_CUT;
}
