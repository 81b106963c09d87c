#include "client/poller.h"

#include "base/clock.h"

#include <errno.h>
#include <sys/timerfd.h>
#include <unistd.h>

#define MAX_EVENTS 32
#define UNARMED INT64_MAX

bool poller_open(struct poller *poller, struct error *error)
{
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = NULL};

    *poller = (struct poller){.descriptor = epoll_create1(EPOLL_CLOEXEC), .timer = -1, .armed_ns = UNARMED};
    if (poller->descriptor >= 0)
        poller->timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
    if (poller->timer < 0 || epoll_ctl(poller->descriptor, EPOLL_CTL_ADD, poller->timer, &event) != 0)
        return error_set(error, ERROR_UNAVAILABLE, "cannot make the client's descriptor: %s", strerror(errno));
    return true;
}

void poller_close(struct poller *poller)
{
    if (poller->timer >= 0)
        close(poller->timer);
    if (poller->descriptor >= 0)
        close(poller->descriptor);
    poller->timer = poller->descriptor = -1;
}

bool poller_watch(struct poller *poller, struct watch *watch, int socket, uint32_t events)
{
    struct epoll_event event = {.events = events, .data.ptr = watch};
    int change = events == 0 ? EPOLL_CTL_DEL : EPOLL_CTL_MOD;

    if (events == watch->events)
        return true;
    if (epoll_ctl(poller->descriptor, watch->events == 0 ? EPOLL_CTL_ADD : change, socket, &event) != 0 && events != 0)
        return false;
    watch->events = events;
    return true;
}

static void arm(struct poller *poller, int64_t due_ns)
{
    if (due_ns >= poller->armed_ns)
        return;
    int64_t delay_ns = due_ns - clock_steady_ns();
    delay_ns = MAX(delay_ns, 1); /* 0 would disarm it */
    struct itimerspec setting = {.it_value = {delay_ns / NS_PER_SECOND, delay_ns % NS_PER_SECOND}};
    timerfd_settime(poller->timer, 0, &setting, NULL);
    poller->armed_ns = due_ns;
}

static int compare_times(const struct sequence_node *a, const struct sequence_node *b, const void *context)
{
    int64_t a_ns = CONTAINER_OF(a, struct watch, timed)->due_ns, b_ns = CONTAINER_OF(b, struct watch, timed)->due_ns;

    (void)context;
    return a_ns < b_ns ? -1 : a_ns > b_ns;
}

void poller_schedule(struct poller *poller, struct watch *watch, int64_t due_ns)
{
    poller_unschedule(watch);
    watch->scheduler = poller;
    watch->due_ns = due_ns;
    sequence_insert_sorted(&poller->timed, &watch->timed, compare_times, NULL);
    arm(poller, due_ns);
}

void poller_unschedule(struct watch *watch)
{
    if (watch->scheduler != NULL)
        sequence_remove(&watch->scheduler->timed, &watch->timed);
    watch->scheduler = NULL;
}

bool poller_is_scheduled(const struct watch *watch)
{
    return watch->scheduler != NULL;
}

static struct watch *first_due(const struct poller *poller)
{
    struct sequence_node *first = sequence_at(&poller->timed, 0);

    return first ? CONTAINER_OF(first, struct watch, timed) : NULL;
}

static void run_timers(struct poller *poller)
{
    int64_t now_ns = clock_steady_ns();
    uint64_t expirations = 0;
    struct watch *watch = NULL;

    /* Nothing to read means that it was set anew in this turn, and will fire again. */
    if (read(poller->timer, &expirations, sizeof expirations) < 0)
        return;
    poller->armed_ns = UNARMED;
    while ((watch = first_due(poller)) != NULL && watch->due_ns <= now_ns) {
        poller_unschedule(watch);
        watch->ready(watch, 0);
    }
    if (watch != NULL)
        arm(poller, watch->due_ns);
}

bool poller_run(struct poller *poller, int timeout_ms)
{
    struct epoll_event events[MAX_EVENTS];
    int count = epoll_wait(poller->descriptor, events, MAX_EVENTS, timeout_ms);
    bool timer_fired = false;

    for (int i = 0; i < count; i++) {
        struct watch *watch = events[i].data.ptr;
        timer_fired |= watch == NULL;
        if (watch != NULL && watch->events != 0)
            watch->ready(watch, events[i].events);
    }
    /* Last, so that an answer which came while the caller was away beats its deadline. */
    if (timer_fired)
        run_timers(poller);
    return count != 0;
}
