#include "tests/bench/rivals/peer.h"

#include "base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define LOG_FILE "peer.log"
#define QUOTED_BYTES 300
#define RETRY_MS 10

int peer_bind(uint16_t *port, struct error *error)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int bound = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

    if (bound >= 0 && bind(bound, (struct sockaddr *)&address, size) == 0 &&
        getsockname(bound, (struct sockaddr *)&address, &size) == 0) {
        *port = ntohs(address.sin_port);
        return bound;
    }
    error_fill(error, ERROR_UNAVAILABLE, "cannot find a free port: %s", strerror(errno));
    if (bound >= 0)
        close(bound);
    return -1;
}

bool peer_choose_port(struct peer *peer, struct error *error)
{
    int bound = peer_bind(&peer->port, error);

    if (bound >= 0)
        close(bound);
    return bound >= 0;
}

static FILE *open_file(const struct bench_options *options, const char *file, const char *mode)
{
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/%s", options->folder, file);
    return fopen(path, mode);
}

bool peer_configure(const struct bench_options *options, const char *file, const char *defaults, const char *prefix,
                    char separator, struct error *error)
{
    FILE *out = open_file(options, file, "ae");

    if (out != NULL) {
        fputs(defaults, out);
        for (size_t i = 0; i < options->setting_count; i++) {
            const char *setting = options->settings[i], *value = strchr(setting, '=') + 1;

            if (strncmp(setting, prefix, strlen(prefix)) == 0) {
                const char *name = setting + strlen(prefix);
                fprintf(out, "%.*s%c%s\n", (int)(value - 1 - name), name, separator, value);
            }
        }
    }
    return (out != NULL && fclose(out) == 0) ||
           error_set(error, ERROR_UNAVAILABLE, "cannot write %s: %s", file, strerror(errno));
}

static void become_peer(const struct peer *peer, const char *folder, const char *const *arguments, pid_t parent)
{
    const struct passwd *user = peer->user;
    sigset_t none;

    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    int log = chdir(folder) == 0 ? open(LOG_FILE, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600) : -1;
    /* A change of user clears the signal for a parent's death, so that comes last. */
    if (log >= 0 && dup2(log, STDOUT_FILENO) >= 0 && dup2(log, STDERR_FILENO) >= 0 && setpgid(0, 0) == 0 &&
        (user == NULL || (setgroups(0, NULL) == 0 && setgid(user->pw_gid) == 0 && setuid(user->pw_uid) == 0)) &&
        prctl(PR_SET_PDEATHSIG, peer->stop_signal) == 0 && getppid() == parent)
        execv(arguments[0], (char *const *)arguments);
    fprintf(stderr, "cannot run %s: %s\n", arguments[0], strerror(errno));
    _exit(1);
}

bool peer_start(struct peer *peer, const struct bench_options *options, const char *const *arguments,
                struct error *error)
{
    pid_t parent = getpid();

    peer->process = fork();
    if (peer->process == 0)
        become_peer(peer, options->folder, arguments, parent);
    return peer->process > 0 || error_set(error, ERROR_UNAVAILABLE, "cannot fork: %s", strerror(errno));
}

static bool quote_log(const struct bench_options *options, struct error *error)
{
    char end[QUOTED_BYTES + 1] = "";
    FILE *log = open_file(options, LOG_FILE, "re");

    if (log != NULL) {
        fseek(log, -QUOTED_BYTES, SEEK_END); /* a shorter log is read from its start */
        end[fread(end, 1, QUOTED_BYTES, log)] = '\0';
        fclose(log);
    }
    return error_set(error, ERROR_UNAVAILABLE, "it did not start: %s", end);
}

bool peer_await(struct peer *peer, const struct bench_options *options, bool (*answers)(void *context), void *context,
                struct error *error)
{
    int64_t start_ns = clock_steady_ns();
    int status = 0;

    while (answers == NULL || !answers(context)) {
        if (waitpid(peer->process, &status, WNOHANG) == peer->process) {
            peer->process = 0;
            return (answers == NULL && status == 0) || quote_log(options, error);
        }
        if (bench_seconds_since(start_ns) > MAX_SILENCE_S)
            return quote_log(options, error);
        if (!bench_check_signals(error))
            return false;
        poll(NULL, 0, RETRY_MS);
    }
    return true;
}

void peer_stop(struct peer *peer)
{
    if (peer->process > 0) {
        kill(peer->process, peer->stop_signal);
        waitpid(peer->process, NULL, 0);
    }
    peer->process = 0;
}
