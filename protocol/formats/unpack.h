/* Turns a file's bytes into UTF-8, through gzip and its encoding. Text that needs neither is not copied. */
#pragma once

#include "base/bounds.h"
#include "protocol/formats/charset.h"
#include "protocol/formats/gunzip.h"

#define MAX_UNPACKED_BYTES MAX_FRAME_BYTES /* from one call */

/* Starts zeroed but for `encoding`. */
struct unpacker {
    const char *encoding; /* the option, or NULL */
    bool has_more;        /* the last call stopped at its bound, and not for want of input */

    struct gunzip *gunzip; /* NULL unless the file is packed */
    struct buffer inflated;
    bool has_charset;
    struct charset charset;
    struct buffer text;
};

/* Lends *text, which is all that has not been dropped, and takes what it has copied off *input. With a `part_bytes`
 * it unpacks at most so many more; with 0 it unpacks all, and fails past MAX_UNPACKED_BYTES. */
bool unpack(struct unpacker *unpacker, struct text *input, bool last, size_t part_bytes, struct text *text,
            struct error *error);
/* Drops the start of the text. If that is the input itself, it is taken off *input. */
void unpack_drop(struct unpacker *unpacker, struct text *input, size_t size);
/* The text without the byte order mark that it may start with. */
struct text unpack_skip_mark(struct text text);
/* Leaves it ready for another file. */
void unpack_reset(struct unpacker *unpacker);
