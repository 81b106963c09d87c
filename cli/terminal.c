#include "cli/terminal.h"

#include "cli/signals.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define MAX_TERMINAL_CELLS 1000 /* in each direction */
#define STALL_CHECK_MS 200

static const char *variable(const char *name)
{
    const char *value = getenv(name);

    return value != NULL ? value : "";
}

bool terminal_is_capable(int fd)
{
    return isatty(fd) && strcmp(variable("TERM"), "dumb") != 0;
}

static bool locale_is_utf8(void)
{
    static const char *const by_precedence[] = {"LC_ALL", "LC_CTYPE", "LANG"};

    for (size_t i = 0; i < COUNT_OF(by_precedence); i++) {
        const char *locale = variable(by_precedence[i]);
        if (locale[0] != '\0')
            return strcasestr(locale, "utf-8") != NULL || strcasestr(locale, "utf8") != NULL;
    }
    return false;
}

struct style terminal_style(int fd)
{
    if (!terminal_is_capable(fd))
        return (struct style){0};
    /* The fonts of the Linux console have no braille. */
    return (struct style){.color = variable("NO_COLOR")[0] == '\0',
                          .unicode = locale_is_utf8() && strcmp(variable("TERM"), "linux") != 0};
}

struct terminal_size terminal_size(int fd)
{
    struct winsize size = {0};

    if (ioctl(fd, TIOCGWINSZ, &size) != 0 || size.ws_col == 0 || size.ws_row == 0)
        return (struct terminal_size){80, 24};
    return (struct terminal_size){MIN(size.ws_col, MAX_TERMINAL_CELLS), MIN(size.ws_row, MAX_TERMINAL_CELLS)};
}

/* Signals are blocked, so a write that waited for a stalled reader could not be interrupted. */
static bool wait_for_room(int fd)
{
    while (poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, STALL_CHECK_MS) == 0) {
        if (signals_stop_is_pending())
            return false;
    }
    return true;
}

bool terminal_write(int fd, struct buffer *out, struct error *error)
{
    if (out->failed)
        return error_no_memory(error);
    for (size_t at = 0; at < out->size;) {
        if (!wait_for_room(fd))
            return false;
        ssize_t written = write(fd, out->bytes + at, MIN(out->size - at, PIPE_BUF));
        if (written >= 0)
            at += (size_t)written;
        else if (errno == EPIPE)
            return false;
        else if (errno != EINTR && errno != EAGAIN)
            return error_set(error, ERROR_UNAVAILABLE, "cannot write the output: %s", strerror(errno));
    }
    buffer_clear(out);
    return true;
}

bool terminal_print(int fd, struct buffer *out, struct error *error)
{
    bool written = terminal_write(fd, out, error);

    buffer_free(out);
    return written;
}

void terminal_notify(int fd, struct buffer *out)
{
    struct error ignored;

    terminal_print(fd, out, &ignored);
}
