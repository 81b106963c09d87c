#include "server/connect/brokers/bell.h"

#include <errno.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

static void hear(evutil_socket_t fd, short events, void *context)
{
    struct bell *bell = context;
    eventfd_t count = 0;

    (void)events;
    eventfd_read(fd, &count);
    bell->rung(bell->context);
}

bool bell_open(struct bell *bell, struct event_base *base, void (*rung)(void *context), void *context,
               struct error *error)
{
    int fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);

    if (fd < 0)
        return error_set(error, ERROR_UNAVAILABLE, "cannot open a descriptor: %s", strerror(errno));
    *bell = (struct bell){event_new(base, fd, EV_READ | EV_PERSIST, hear, bell), fd, rung, context};
    if (bell->event != NULL && event_add(bell->event, NULL) == 0)
        return true;
    bell_mute(bell);
    bell_close(bell);
    return error_no_memory(error);
}

void bell_ring(const struct bell *bell)
{
    eventfd_write(bell->fd, 1);
}

void bell_mute(struct bell *bell)
{
    if (bell->event != NULL)
        event_free(bell->event);
    bell->event = NULL;
}

void bell_close(struct bell *bell)
{
    if (bell->rung != NULL)
        close(bell->fd);
    bell->rung = NULL;
}
