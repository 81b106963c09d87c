/* Keeps a drawing on the screen while a connection brings changes, until the user ends it. */
#pragma once

#include "cli/connection.h"
#include "cli/screen.h"

struct view {
    /* Appends the lines of a frame. */
    bool (*draw)(struct view *view, const struct screen *screen, struct buffer *out, struct error *error);
    /* Runs after every wait, and at least once a second. A failure ends the view. */
    bool (*check)(struct view *view, struct error *error);
    void (*on_key)(struct view *view, enum screen_key key); /* may be NULL */
    bool changed; /* set it to have a frame drawn soon; frames come at a bounded rate */
};

/* Succeeds on q or a stop signal. The terminal is put back whatever the outcome. */
bool view_run(struct view *view, struct connection *connection, struct error *error);
