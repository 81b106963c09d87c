/* Users' text as a terminal may be given it. Whatever could move the cursor, change a mode or reorder a line is shown
 * as an escape such as \n, \x1b or \u202e, and so is a byte that is not UTF-8. A width counts terminal cells, by the
 * LC_CTYPE locale. */
#pragma once

#include "base/buffer.h"

#include <stdint.h>

#define DISPLAY_COUNT_BYTES 28

/* How output may be dressed. All false is plain ASCII. */
struct style {
    bool color;
    bool unicode; /* lines, blocks and braille can be drawn */
};

enum ink { INK_PLAIN, INK_BOLD, INK_FAINT, INK_RED, INK_GREEN, INK_BLUE };

/* Gives what follows this ink alone, if the style has color. */
void display_ink(struct buffer *out, struct style style, enum ink ink);
/* Our own `text` in an ink, then back to plain. */
void display_inked(struct buffer *out, struct style style, enum ink ink, const char *text);

size_t display_width(struct text text);
void display_append(struct buffer *out, struct text text);
/* Ends the text with a mark if it is wider than `width`. Returns the width appended. */
size_t display_append_clipped(struct buffer *out, struct text text, size_t width, struct style style);
void display_repeat(struct buffer *out, const char *piece, size_t count);

/* Our own `before`, then as much of the users' `text` as fits on a line of `width` cells, and the line end. */
void display_append_line(struct buffer *out, const char *before, struct text text, size_t width, struct style style);

/* "1,234,567". Returns `out`. */
const char *display_count(uint64_t count, char out[DISPLAY_COUNT_BYTES]);
/* "1 row", "2,517 rows". */
void display_append_rows(struct buffer *out, uint64_t count);
/* "512 B", "1.5 MB", in powers of 1024. */
void display_append_size(struct buffer *out, uint64_t bytes);
