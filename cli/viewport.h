/* Which rows of a long, changing result are in sight. */
#pragma once

#include "cli/screen.h"

enum anchor {
    ANCHOR_END,
    ANCHOR_START,
    ANCHOR_ROW, /* the user has scrolled away from both ends, and the view stays there */
};

struct viewport {
    enum anchor anchor;
    bool scrolled;       /* the user has chosen the anchor */
    size_t first, count; /* in sight, as of the last viewport_place */
    size_t row_count;
};

/* Sets `first` and `count` for a result of `row_count` rows and a window with room for `height`. */
void viewport_place(struct viewport *viewport, size_t row_count, size_t height);
void viewport_scroll(struct viewport *viewport, enum screen_key key);
