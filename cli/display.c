#include "cli/display.h"

#include <stdio.h>
#include <wchar.h>

/* One character of the input, as it is shown. */
struct glyph {
    size_t input_size;
    size_t width;
    char shown[12];
};

void display_ink(struct buffer *out, struct style style, enum ink ink)
{
    static const char *const codes[] = {[INK_PLAIN] = "0",    [INK_BOLD] = "0;1",   [INK_FAINT] = "0;2",
                                        [INK_RED] = "0;1;31", [INK_GREEN] = "0;32", [INK_BLUE] = "0;94"};

    if (style.color)
        buffer_printf(out, "\033[%sm", codes[ink]);
}

void display_inked(struct buffer *out, struct style style, enum ink ink, const char *text)
{
    display_ink(out, style, ink);
    buffer_append_string(out, text);
    display_ink(out, style, INK_PLAIN);
}

static uint32_t code_point(const char *bytes, size_t size)
{
    uint32_t point = (unsigned char)bytes[0] & (size == 1 ? 0x7FU : 0x7FU >> size);

    for (size_t i = 1; i < size; i++)
        point = point << 6 | ((unsigned char)bytes[i] & 0x3FU);
    return point;
}

/* Controls, line and paragraph separators, and the codes that override the direction of writing. */
static bool is_unsafe(uint32_t point)
{
    return point < 0x20 || (point >= 0x7F && point < 0xA0) || (point >= 0x2028 && point <= 0x202E) ||
           (point >= 0x2066 && point <= 0x2069);
}

static struct glyph read_glyph(struct text text, size_t at)
{
    size_t size = text_utf8_size((struct text){text.bytes + at, text.size - at});
    uint32_t point = size > 0 ? code_point(text.bytes + at, size) : (unsigned char)text.bytes[at];
    struct glyph glyph = {.input_size = MAX(size, 1)};

    if (size > 0 && !is_unsafe(point)) {
        int width = size == 1 ? 1 : wcwidth((wchar_t)point);
        glyph.width = width < 0 ? 1 : (size_t)width;
        memcpy(glyph.shown, text.bytes + at, size);
        return glyph;
    }
    if (point == '\n' || point == '\r' || point == '\t')
        snprintf(glyph.shown, sizeof glyph.shown, "\\%c", point == '\n' ? 'n' : point == '\r' ? 'r' : 't');
    else
        snprintf(glyph.shown, sizeof glyph.shown, size > 1 ? "\\u%04x" : "\\x%02x", point);
    glyph.width = strlen(glyph.shown);
    return glyph;
}

/* Takes characters while they fit in `limit` cells, and appends them unless `out` is NULL. Returns the bytes taken. */
static size_t take(struct buffer *out, struct text text, size_t limit, size_t *width)
{
    size_t at = 0;

    for (*width = 0; at < text.size;) {
        struct glyph glyph = read_glyph(text, at);
        if (glyph.width > limit - *width)
            break;
        if (out != NULL)
            buffer_append_string(out, glyph.shown);
        *width += glyph.width;
        at += glyph.input_size;
    }
    return at;
}

size_t display_width(struct text text)
{
    size_t width = 0;

    take(NULL, text, SIZE_MAX, &width);
    return width;
}

void display_append(struct buffer *out, struct text text)
{
    size_t width = 0;

    take(out, text, SIZE_MAX, &width);
}

size_t display_append_clipped(struct buffer *out, struct text text, size_t width, struct style style)
{
    size_t used = 0;

    if (take(NULL, text, width, &used) == text.size) {
        display_append(out, text);
        return used;
    }
    size_t mark_width = MIN(width, style.unicode ? 1 : 3);
    take(out, text, width - mark_width, &used);
    display_repeat(out, style.unicode ? "…" : ".", mark_width);
    return used + mark_width;
}

void display_repeat(struct buffer *out, const char *piece, size_t count)
{
    for (size_t i = 0; i < count; i++)
        buffer_append_string(out, piece);
}

void display_append_line(struct buffer *out, const char *before, struct text text, size_t width, struct style style)
{
    display_inked(out, style, INK_FAINT, before);
    display_append_clipped(out, text, width - MIN(width, strlen(before)), style);
    buffer_append_byte(out, '\n');
}

const char *display_count(uint64_t count, char out[DISPLAY_COUNT_BYTES])
{
    char digits[DISPLAY_COUNT_BYTES];
    int size = snprintf(digits, sizeof digits, "%llu", (unsigned long long)count);
    char *end = out;

    for (int i = 0; i < size; i++) {
        if (i > 0 && (size - i) % 3 == 0)
            *end++ = ',';
        *end++ = digits[i];
    }
    *end = '\0';
    return out;
}

void display_append_rows(struct buffer *out, uint64_t count)
{
    char digits[DISPLAY_COUNT_BYTES];

    buffer_printf(out, "%s row%s", display_count(count, digits), count == 1 ? "" : "s");
}

void display_append_size(struct buffer *out, uint64_t bytes)
{
    static const char *const units[] = {"B", "KB", "MB", "GB", "TB"};
    double amount = (double)bytes;
    size_t unit = 0;

    for (; amount >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        amount /= 1024;
    buffer_printf(out, "%.*f %s", unit == 0 ? 0 : 1, amount, units[unit]);
}
