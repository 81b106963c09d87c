#include "cli/viewport.h"

void viewport_place(struct viewport *viewport, size_t row_count, size_t height)
{
    viewport->row_count = row_count;
    viewport->count = MIN(row_count, height);
    size_t last_first = row_count - viewport->count;

    if (viewport->anchor == ANCHOR_START)
        viewport->first = 0;
    else if (viewport->anchor == ANCHOR_END || viewport->first > last_first)
        viewport->first = last_first;
}

void viewport_scroll(struct viewport *viewport, enum screen_key key)
{
    size_t last_first = viewport->row_count - viewport->count;
    size_t step = key == KEY_UP || key == KEY_DOWN ? 1 : viewport->count;

    if (last_first == 0)
        return;
    if (key == KEY_HOME || key == KEY_END)
        step = last_first;
    if (key == KEY_UP || key == KEY_PAGE_UP || key == KEY_HOME)
        viewport->first -= MIN(step, viewport->first);
    else if (key == KEY_DOWN || key == KEY_PAGE_DOWN || key == KEY_END)
        viewport->first = MIN(viewport->first + step, last_first);
    else
        return;
    viewport->scrolled = true;
    if (viewport->first == 0)
        viewport->anchor = ANCHOR_START;
    else
        viewport->anchor = viewport->first == last_first ? ANCHOR_END : ANCHOR_ROW;
}
