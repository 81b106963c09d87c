/* The whole terminal window on standard output, for a view that is redrawn. Closing puts back what was there. */
#pragma once

#include "cli/terminal.h"

#include <termios.h>

enum screen_key { KEY_NONE, KEY_QUIT, KEY_UP, KEY_DOWN, KEY_PAGE_UP, KEY_PAGE_DOWN, KEY_HOME, KEY_END };

struct screen {
    struct terminal_size size;
    struct style style;
    int key_fd; /* readable when a key is pressed; -1 when standard input is not the keyboard */
    struct termios saved;
};

void screen_open(struct screen *screen);
void screen_close(struct screen *screen);

/* Replaces what is shown. Lines past the window's bottom and cells past its right edge are left out. */
bool screen_draw(const struct screen *screen, const struct buffer *lines, struct error *error);

/* Deals with SIGWINCH or SIGTSTP, after which the view must be drawn again. */
void screen_take_signal(struct screen *screen, int number);
/* Call when `key_fd` is readable. */
enum screen_key screen_read_key(struct screen *screen);
