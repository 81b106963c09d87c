#include "cli/password.h"

#include "cli/signals.h"
#include "cli/terminal.h"
#include "server/auth/secret.h"

#include <errno.h>
#include <poll.h>
#include <termios.h>
#include <unistd.h>

/* Stops just past the limit, which is then for the server to name. */
static bool read_line(int stop_fd, struct buffer *line, struct error *error)
{
    struct pollfd ends[] = {{.fd = STDIN_FILENO, .events = POLLIN}, {.fd = stop_fd, .events = POLLIN}};
    char byte = 0;

    while (line->size <= MAX_PASSWORD_BYTES + 1 && !line->failed) {
        if (poll(ends, COUNT_OF(ends), -1) < 0 && errno == EINTR)
            continue;
        if (ends[1].revents != 0)
            return error_set(error, ERROR_UNAVAILABLE, "interrupted, so the password is as it was");
        ssize_t size = read(STDIN_FILENO, &byte, 1);
        if (size < 0)
            return error_set(error, ERROR_UNAVAILABLE, "cannot read the password: %s", strerror(errno));
        if (size == 0 || byte == '\n')
            break;
        buffer_append_byte(line, byte);
    }
    line->size -= line->size > 0 && line->bytes[line->size - 1] == '\r';
    return (!line->failed || error_no_memory(error)) &&
           (text_is_utf8(buffer_text(line)) || error_set(error, ERROR_INVALID, "the password is not UTF-8"));
}

static bool ask(const char *question, int stop_fd, struct buffer *line, struct error *error)
{
    struct buffer out = {0};

    buffer_append_string(&out, question);
    terminal_notify(STDERR_FILENO, &out);
    return read_line(stop_fd, line, error);
}

static bool ask_twice(const struct termios *usual, int stop_fd, struct buffer *password, struct error *error)
{
    struct termios quiet = *usual;
    struct buffer again = {0};

    quiet.c_lflag = (quiet.c_lflag & ~(tcflag_t)ECHO) | ECHONL;
    quiet.c_cc[VSUSP] = _POSIX_VDISABLE; /* the shell would turn the echo on again */
    if (tcsetattr(STDIN_FILENO, TCSAFLUSH, &quiet) != 0)
        return error_set(error, ERROR_UNAVAILABLE, "cannot hide what is typed: %s", strerror(errno));
    bool ok = ask("New password: ", stop_fd, password, error) && ask("Again: ", stop_fd, &again, error) &&
              (text_equal(buffer_text(password), buffer_text(&again)) ||
               error_set(error, ERROR_INVALID, "the two passwords differ"));
    tcsetattr(STDIN_FILENO, TCSAFLUSH, usual);
    buffer_free(&again);
    return ok;
}

bool password_read(struct buffer *password, struct error *error)
{
    int stop_fd = signals_open(SIGNALS_STOP, error);
    struct termios usual;

    if (stop_fd < 0)
        return false;
    bool ok = tcgetattr(STDIN_FILENO, &usual) == 0 ? ask_twice(&usual, stop_fd, password, error)
                                                   : read_line(stop_fd, password, error);
    close(stop_fd);
    return ok;
}
