#include "cli/signals.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

/* A blocked signal is queued even if it is ignored, so one that the parent has ignored is left out. */
static void add_unless_ignored(sigset_t *set, int number)
{
    struct sigaction action;

    if (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN)
        sigaddset(set, number);
}

int signals_open(unsigned sets, struct error *error)
{
    sigset_t set;

    sigemptyset(&set);
    if (sets & SIGNALS_STOP) {
        sigaddset(&set, SIGINT);
        sigaddset(&set, SIGTERM);
        add_unless_ignored(&set, SIGHUP);
    }
    if (sets & SIGNALS_WINDOW) {
        sigaddset(&set, SIGWINCH);
        add_unless_ignored(&set, SIGTSTP);
    }
    int fd = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
    if (fd < 0)
        error_fill(error, ERROR_UNAVAILABLE, "cannot listen for signals: %s", strerror(errno));
    else
        pthread_sigmask(SIG_BLOCK, &set, NULL);
    return fd;
}

int signals_next(int fd)
{
    struct signalfd_siginfo info;

    return read(fd, &info, sizeof info) == sizeof info ? (int)info.ssi_signo : 0;
}

int signals_wait(int fd)
{
    int number = 0;

    while ((number = signals_next(fd)) == 0)
        (void)poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, -1);
    return number;
}
