/* Standard output and error, which may or may not be terminals. */
#pragma once

#include "base/error.h"
#include "cli/display.h"

struct terminal_size {
    size_t columns, rows;
};

/* Whether `fd` is a terminal whose cursor can be moved. */
bool terminal_is_capable(int fd);
/* Plain unless `fd` is a terminal. Follows TERM, NO_COLOR and the user's locale. */
struct style terminal_style(int fd);
/* 80 by 24 when it is not known. */
struct terminal_size terminal_size(int fd);

/* Writes all of `out` and empties it. It fails and leaves *error untouched when the reader has gone away, so that
 * `weir ... | head` ends without a message, and when a stop signal comes while the reader stalls. */
bool terminal_write(int fd, struct buffer *out, struct error *error);
/* The same, and frees `out`. */
bool terminal_print(int fd, struct buffer *out, struct error *error);
/* For a notice whose loss changes nothing. Frees `out`. */
void terminal_notify(int fd, struct buffer *out);
