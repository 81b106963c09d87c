/* A format cuts a file into the rows of a sheet. Each is one file, and one line in the list in format.c. */
#pragma once

#include "protocol/formats/options.h"
#include "protocol/formats/sheet.h"

/* A place in a file. */
struct scan {
    const struct options *options;
    const struct input_target *target;
    struct sheet *sheet;
    void *state;         /* the format's own `state_size` bytes, zeroed at first */
    int64_t line;        /* that the next byte is on. The format advances it */
    bool is_utf8;        /* for certain, so a row that is not is damaged */
    bool is_message;     /* the file is one of many small ones */
    bool rows_are_lines; /* the format sets this if it can go on from the end of an oversized line */
};

struct format {
    const char *name;
    size_t state_size;
    /* Takes one row, or something between rows, from the start of `input`, which is not empty. Sets *size to the bytes
     * taken, or leaves it 0 to ask for more, which it must not do when `last`. Fails for a fault of the whole file. */
    bool (*next)(struct scan *scan, struct text input, bool last, size_t *size, struct error *error);
    /* These two may be NULL. */
    bool (*finish)(struct scan *scan, struct error *error); /* checks that the file may end here */
    void (*free)(void *state);                              /* frees what the state points to */
};

extern const struct format csv_format;
extern const struct format json_format;
extern const struct format xml_format;
extern const struct format line_format;

/* Whether JSON skips this line between values: a comment, or the fence of a Markdown code block. */
bool json_is_remark(struct text line);

/* Returns NULL for a name that is unknown or not supported. */
const struct format *format_find(const char *name, struct error *error);

/* Looks at the start of a file, past any byte order mark. Sets *format, to `named` unless that is NULL, or leaves it
 * NULL to ask for more. Fails for content that is known and not supported, such as gzip. */
bool format_detect(struct text start, bool last, const struct format *named, const struct format **format,
                   struct error *error);
