#include "cli/view.h"

#include "base/clock.h"
#include "cli/signals.h"

#include <unistd.h>

#define FRAME_MS 100
#define CHECK_MS 1000

static bool draw_frame(struct view *view, const struct screen *screen, struct error *error)
{
    struct buffer lines = {0};
    bool drawn = view->draw(view, screen, &lines, error) && screen_draw(screen, &lines, error);

    buffer_free(&lines);
    view->changed = false;
    return drawn;
}

/* False when the user has had enough. */
static bool take_input(struct view *view, struct screen *screen, const struct pollfd *window, const struct pollfd *keys)
{
    enum screen_key key = keys->revents != 0 ? screen_read_key(screen) : KEY_NONE;

    if (window->revents != 0)
        screen_take_signal(screen, signals_next(window->fd));
    if (key != KEY_NONE && view->on_key != NULL)
        view->on_key(view, key);
    view->changed = view->changed || window->revents != 0 || key != KEY_NONE;
    return key != KEY_QUIT;
}

static bool run_loop(struct view *view, struct connection *connection, struct screen *screen, int window_fd,
                     struct error *error)
{
    int64_t next_frame_ns = 0;

    view->changed = true;
    while (!signals_stop_is_pending()) {
        struct pollfd ready[] = {{.fd = window_fd, .events = POLLIN}, {.fd = screen->key_fd, .events = POLLIN}};
        int64_t now_ns = clock_steady_ns();
        if (view->changed && now_ns >= next_frame_ns) {
            if (!draw_frame(view, screen, error))
                return error->code == ERROR_NONE;
            next_frame_ns = now_ns + FRAME_MS * NS_PER_MS;
        }
        int timeout_ms = view->changed ? (int)((next_frame_ns - now_ns) / NS_PER_MS) + 1 : CHECK_MS;
        if (!connection_wait(connection, ready, COUNT_OF(ready), timeout_ms, error) || !view->check(view, error))
            return false;
        if (!take_input(view, screen, &ready[0], &ready[1]))
            break;
    }
    return true;
}

bool view_run(struct view *view, struct connection *connection, struct error *error)
{
    int window_fd = signals_open(SIGNALS_WINDOW, error);
    struct screen screen;

    if (window_fd < 0)
        return false;
    screen_open(&screen);
    bool ended_well = run_loop(view, connection, &screen, window_fd, error);
    screen_close(&screen);
    signals_unblock(SIGNALS_WINDOW);
    close(window_fd);
    return ended_well;
}
