/* Turns text of other encodings into UTF-8. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#include <iconv.h>

#define CHARSET_SNIFFED_BYTES 128

/* Starts zeroed, which leaves text as it is. */
struct charset {
    bool converts;
    iconv_t converter;
    size_t unit_bytes;
};

/* Fails for an encoding that iconv does not know. */
bool charset_check(const char *name, struct error *error);

/* Whether `start` is enough of a file for charset_open. */
bool charset_can_tell(struct text start);
/* Goes by a byte order mark, then by `named` (which may be NULL), then by the NULs of UTF-16 or an XML declaration. */
bool charset_open(struct charset *charset, const char *named, struct text start, struct error *error);
/* Appends the whole characters of `input`, and returns their size; with `last`, all of it. What is no character
 * becomes the byte FF, which is not UTF-8 either, so that just its row is rejected. */
size_t charset_convert(struct charset *charset, struct text input, bool last, struct buffer *out);
void charset_close(struct charset *charset);

enum legacy_text {
    LEGACY_WESTERN, /* it reads well as Windows-1252 */
    LEGACY_FOREIGN, /* as that, it would be rare signs or words of accented letters alone */
    LEGACY_DAMAGED, /* binary data, or UTF-8 in part */
};
/* Of text that is not UTF-8. */
enum legacy_text charset_judge(struct text text);
