#include "cli/signals.h"

#include <errno.h>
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

static sigset_t members(enum signal_set which)
{
    sigset_t set;

    sigemptyset(&set);
    if (which == SIGNALS_STOP) {
        sigaddset(&set, SIGINT);
        sigaddset(&set, SIGTERM);
        add_unless_ignored(&set, SIGHUP);
    } else {
        sigaddset(&set, SIGWINCH);
        add_unless_ignored(&set, SIGTSTP);
    }
    return set;
}

void signals_block(enum signal_set which)
{
    sigset_t set = members(which);

    pthread_sigmask(SIG_BLOCK, &set, NULL);
}

void signals_unblock(enum signal_set which)
{
    sigset_t set = members(which);

    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
}

int signals_open(enum signal_set which, struct error *error)
{
    sigset_t set = members(which);
    int fd = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);

    if (fd < 0)
        error_fill(error, ERROR_UNAVAILABLE, "cannot listen for signals: %s", strerror(errno));
    else
        signals_block(which);
    return fd;
}

int signals_next(int fd)
{
    struct signalfd_siginfo info;

    return read(fd, &info, sizeof info) == sizeof info ? (int)info.ssi_signo : 0;
}

bool signals_stop_is_pending(void)
{
    sigset_t set;

    return sigpending(&set) == 0 &&
           (sigismember(&set, SIGINT) || sigismember(&set, SIGTERM) || sigismember(&set, SIGHUP));
}
