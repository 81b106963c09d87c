#include "base/clock.h"
#include "server/connect/brokers/mqtt.h"
#include "server/net/timer.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#define LINGER_MS 2000

struct lingering {
    struct list link;
    struct event *event;
    int64_t until_ns;
    char client_id[];
};

/* Throws away what has come. Returns whether to wait for more. */
static bool drain(const struct lingering *lingering)
{
    char unread[1 << 16];
    ssize_t size = recv(event_get_fd(lingering->event), unread, sizeof unread, MSG_DONTWAIT);

    return (size > 0 || (size < 0 && errno == EAGAIN)) && clock_steady_ns() < lingering->until_ns;
}

static void end(struct lingering *lingering)
{
    int fd = event_get_fd(lingering->event);

    list_remove(&lingering->link);
    event_free(lingering->event);
    close(fd);
    free(lingering);
}

static void serve(evutil_socket_t fd, short events, void *context)
{
    (void)fd;
    if (events == EV_TIMEOUT || !drain(context))
        end(context);
}

static void *make_list(struct site *site, struct error *error)
{
    struct list *all = malloc(sizeof *all);

    (void)site;
    if (all == NULL)
        error_no_memory(error);
    else
        list_init(all);
    return all;
}

/* The loop has ended, so this may wait. */
static void free_list(void *all)
{
    for (struct list *link; (link = list_shift(all)) != NULL;) {
        struct lingering *lingering = CONTAINER_OF(link, struct lingering, link);
        while (drain(lingering))
            poll(&(struct pollfd){.fd = event_get_fd(lingering->event), .events = POLLIN}, 1, 100);
        end(lingering);
    }
    free(all);
}

static const struct shared_type list_type = {make_list, free_list};

void mqtt_linger(struct site *site, int socket, const char *client_id)
{
    struct list *all = site_shared(site, &list_type, &(struct error){0});
    size_t id_size = strlen(client_id) + 1;
    struct lingering *lingering = calloc(1, sizeof *lingering + id_size);
    int fd = fcntl(socket, F_DUPFD_CLOEXEC, 0);

    if (all == NULL || lingering == NULL || fd < 0 ||
        (lingering->event = event_new(site->hub->base, fd, EV_READ | EV_PERSIST, serve, lingering)) == NULL) {
        if (fd >= 0)
            close(fd);
        free(lingering);
        return;
    }
    memcpy(lingering->client_id, client_id, id_size);
    lingering->until_ns = clock_steady_ns() + LINGER_MS * NS_PER_MS;
    list_append(all, &lingering->link);
    if (!timer_set(lingering->event, LINGER_MS))
        end(lingering);
}

bool mqtt_lingers(struct site *site, const char *client_id)
{
    struct list *all = site_shared(site, &list_type, &(struct error){0});

    for (struct list *link = all != NULL ? all->next : NULL; link != all; link = link->next) {
        if (strcmp(CONTAINER_OF(link, struct lingering, link)->client_id, client_id) == 0)
            return true;
    }
    return false;
}
