#include "cli/host.h"

#include "cli/signals.h"

#include <errno.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

static void *run_server(void *argument)
{
    struct host *host = argument;

    host->succeeded = server_run(host->server, &host->failure);
    eventfd_write(host->ended_fd, 1);
    return NULL;
}

static bool start(struct host *host, const struct server_options *options, struct error *error)
{
    *host = (struct host){.server = server_open(options, error)};
    if (host->server == NULL)
        return false;
    host->ended_fd = eventfd(0, EFD_CLOEXEC);
    int fault = host->ended_fd < 0 ? errno : pthread_create(&host->thread, NULL, run_server, host);
    if (fault == 0)
        return true;
    if (host->ended_fd >= 0)
        close(host->ended_fd);
    server_close(host->server);
    return error_set(error, ERROR_UNAVAILABLE, "cannot start the server's thread: %s", strerror(fault));
}

bool host_start(struct host *host, const struct server_options *options, struct error *error)
{
    /* The new threads inherit the mask, which leaves these signals to the caller's thread. */
    signals_block(SIGNALS_WINDOW);
    bool started = start(host, options, error);
    signals_unblock(SIGNALS_WINDOW);
    return started;
}

bool host_stop(struct host *host, struct error *error)
{
    server_stop(host->server);
    pthread_join(host->thread, NULL);
    server_close(host->server);
    close(host->ended_fd);
    if (!host->succeeded)
        *error = host->failure;
    return host->succeeded;
}
