#include "cli/screen.h"

#include <signal.h>
#include <unistd.h>

/* The alternate screen, no cursor and no wrapping of lines; and their opposites. */
#define ENTER "\033[?1049h\033[?25l\033[?7l"
#define LEAVE "\033[?7h\033[?25h\033[?1049l"
#define MAX_KEY_BYTES 64

static void send_codes(const char *codes)
{
    struct buffer out = {0};

    buffer_append_string(&out, codes);
    terminal_notify(STDOUT_FILENO, &out);
}

void screen_open(struct screen *screen)
{
    *screen =
        (struct screen){.size = terminal_size(STDOUT_FILENO), .style = terminal_style(STDOUT_FILENO), .key_fd = -1};
    /* A background job that touched the keyboard would be stopped. */
    if (tcgetpgrp(STDIN_FILENO) == getpgrp() && tcgetattr(STDIN_FILENO, &screen->saved) == 0) {
        struct termios single_keys = screen->saved;
        single_keys.c_lflag &= ~(tcflag_t)(ECHO | ICANON);
        single_keys.c_cc[VMIN] = 1;
        single_keys.c_cc[VTIME] = 0;
        if (tcsetattr(STDIN_FILENO, TCSANOW, &single_keys) == 0)
            screen->key_fd = STDIN_FILENO;
    }
    send_codes(ENTER);
}

void screen_close(struct screen *screen)
{
    send_codes(LEAVE);
    if (screen->key_fd >= 0)
        tcsetattr(screen->key_fd, TCSANOW, &screen->saved);
    screen->key_fd = -1;
}

bool screen_draw(const struct screen *screen, const struct buffer *lines, struct error *error)
{
    struct text rest = buffer_text(lines);
    struct buffer out = {.failed = lines->failed};

    /* Each line is erased before it is written, since erasing after a full line would take its last cell too. */
    for (size_t row = 1; row <= screen->size.rows; row++) {
        const char *end = memchr(rest.bytes, '\n', rest.size);
        size_t size = end != NULL ? (size_t)(end - rest.bytes) : rest.size;
        buffer_printf(&out, "\033[%zu;1H\033[K", row);
        buffer_append(&out, rest.bytes, size);
        size += end != NULL;
        rest = (struct text){rest.bytes + size, rest.size - size};
    }
    display_ink(&out, screen->style, INK_PLAIN);
    return terminal_print(STDOUT_FILENO, &out, error);
}

void screen_take_signal(struct screen *screen, int number)
{
    if (number == SIGWINCH)
        screen->size = terminal_size(STDOUT_FILENO);
    if (number == SIGTSTP) {
        screen_close(screen);
        raise(SIGSTOP);
        screen_open(screen);
    }
}

enum screen_key screen_read_key(struct screen *screen)
{
    static const struct {
        const char *bytes;
        enum screen_key key;
    } keys[] = {
        {"q", KEY_QUIT},      {"\033[A", KEY_UP},       {"\033OA", KEY_UP},         {"\033[B", KEY_DOWN},
        {"\033OB", KEY_DOWN}, {"\033[5~", KEY_PAGE_UP}, {"\033[6~", KEY_PAGE_DOWN}, {"\033[H", KEY_HOME},
        {"\033OH", KEY_HOME}, {"\033[1~", KEY_HOME},    {"\033[F", KEY_END},        {"\033OF", KEY_END},
        {"\033[4~", KEY_END},
    };
    char bytes[MAX_KEY_BYTES];
    ssize_t size = read(screen->key_fd, bytes, sizeof bytes);

    /* The terminal has gone. */
    if (size <= 0)
        return KEY_QUIT;
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (text_starts_with((struct text){bytes, (size_t)size}, keys[i].bytes))
            return keys[i].key;
    }
    return KEY_NONE;
}
