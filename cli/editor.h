/* Reads lines from the terminal with libedit, and keeps their history in a file that only its owner can read. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

enum editor_outcome {
    EDITOR_LINE,
    EDITOR_CLEARED, /* Ctrl-C */
    EDITOR_ENDED,   /* Ctrl-D, SIGTERM, or the terminal has gone */
};

struct editor;

/* `stop_fd` is a descriptor of SIGNALS_STOP. Returns NULL on failure. */
struct editor *editor_open(int stop_fd, struct error *error);
/* Lends *line, which has its line end, until the next call. */
enum editor_outcome editor_read(struct editor *editor, const char *prompt, struct text *line);
/* Adds an entry, which may have several lines, and saves it. */
void editor_remember(struct editor *editor, struct text entry);
void editor_close(struct editor *editor);
