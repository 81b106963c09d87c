#include "tests/bench/served.h"

#include "sim/failure.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define READY_TIMEOUT_MS 30000

static void become_server(const struct bench_options *options, int output)
{
    char file[PATH_MAX];
    sigset_t none;

    snprintf(file, sizeof file, "%s/weir.db", options->folder);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(output, STDOUT_FILENO);
    execl(options->binary, options->binary, "serve", file, "--port", "0", "--data-port", "0", "--http-port", "0",
          (char *)NULL);
    fprintf(stderr, "cannot run %s: %s\n", options->binary, strerror(errno));
    _exit(1);
}

static bool connect_when_ready(struct served *served, int output, struct error *error)
{
    struct pollfd readable = {.fd = output, .events = POLLIN};
    char line[256] = "", address[128];
    struct weir_error cause;

    for (size_t size = 0; size < sizeof line - 1 && strchr(line, '\n') == NULL; size++) {
        if (poll(&readable, 1, READY_TIMEOUT_MS) != 1 || read(output, &line[size], 1) != 1)
            break;
    }
    if (sscanf(line, "weir ready client=%127s", address) != 1)
        return error_set(error, ERROR_UNAVAILABLE, "the server did not print its ready line");
    served->client = weir_client_connect(address, NULL, &cause);
    return served->client != NULL || failure_take(error, &cause);
}

bool served_start(struct served *served, const struct bench_options *options, struct error *error)
{
    int output[2];

    *served = (struct served){0};
    if (pipe2(output, O_CLOEXEC) != 0)
        return error_set(error, ERROR_UNAVAILABLE, "cannot make a pipe: %s", strerror(errno));
    served->process = fork();
    if (served->process == 0)
        become_server(options, output[1]);
    bool forked = served->process > 0 || error_set(error, ERROR_UNAVAILABLE, "cannot fork: %s", strerror(errno));
    close(output[1]);
    bool ready = forked && connect_when_ready(served, output[0], error);
    close(output[0]);
    return ready;
}

bool served_stop(struct served *served)
{
    int status = -1;

    weir_client_close(served->client);
    if (served->process > 0) {
        kill(served->process, SIGTERM);
        waitpid(served->process, &status, 0);
    }
    return status == 0;
}

bool served_sql(const struct served *served, const char *sql, int64_t *value, struct error *error)
{
    struct weir_error cause;
    struct weir_result *result = weir_client_sql(served->client, sql, NULL, 0, &cause);

    if (result == NULL)
        return failure_take(error, &cause);
    if (value != NULL)
        *value = weir_row_at(weir_result_row(result, 0), 0).integer;
    weir_result_free(result);
    return true;
}
