#include "tests/bench/served.h"

#include "base/clock.h"
#include "sim/failure.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define READY_TIMEOUT_MS 30000
#define JOIN_POLL_US 50000

static void become_server(const struct bench_options *options, const char *memory, int output)
{
    char file[PATH_MAX];
    sigset_t none;

    snprintf(file, sizeof file, "%s/%s", options->folder, options->file);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(output, STDOUT_FILENO);
    execl(options->binary, options->binary, "serve", file, "--port", "0", "--data-port", "0", "--http-port", "0",
          options->cluster ? "--cluster"
          : memory         ? "--memory"
                           : NULL,
          options->cluster ? options->cluster : memory, (char *)NULL);
    fprintf(stderr, "cannot run %s: %s\n", options->binary, strerror(errno));
    _exit(1);
}

static bool connect_when_ready(struct served *served, int output, int64_t start_ns, struct error *error)
{
    struct pollfd readable = {.fd = output, .events = POLLIN};
    char line[256] = "";
    struct weir_error cause;

    for (size_t size = 0; size < sizeof line - 1 && strchr(line, '\n') == NULL; size++) {
        if (poll(&readable, 1, READY_TIMEOUT_MS) != 1 || read(output, &line[size], 1) != 1)
            break;
    }
    served->start_seconds = bench_seconds_since(start_ns);
    if (sscanf(line, "weir ready client=%127s", served->address) != 1)
        return error_set(error, ERROR_UNAVAILABLE, "the server did not print its ready line");
    /* A node refuses clients until it has joined. */
    while ((served->client = weir_client_connect(served->address, NULL, &cause)) == NULL &&
           strstr(cause.message, "joining") != NULL && bench_seconds_since(start_ns) < MAX_SILENCE_S) {
        if (!bench_check_signals(error))
            return false;
        usleep(JOIN_POLL_US);
    }
    return served->client != NULL || failure_take(error, &cause);
}

bool served_start(struct served *served, const struct bench_options *options, const char *memory, struct error *error)
{
    int output[2];

    *served = (struct served){0};
    if (pipe2(output, O_CLOEXEC) != 0)
        return error_set(error, ERROR_UNAVAILABLE, "cannot make a pipe: %s", strerror(errno));
    int64_t start_ns = clock_steady_ns();
    served->process = fork();
    if (served->process == 0)
        become_server(options, memory, output[1]);
    bool forked = served->process > 0 || error_set(error, ERROR_UNAVAILABLE, "cannot fork: %s", strerror(errno));
    close(output[1]);
    bool ready = forked && connect_when_ready(served, output[0], start_ns, error);
    close(output[0]);
    return ready;
}

bool served_stop(struct served *served, struct error *error)
{
    int status = -1;

    weir_client_close(served->client);
    if (served->process > 0) {
        kill(served->process, SIGTERM);
        waitpid(served->process, &status, 0);
    }
    *served = (struct served){0};
    if (status != 0 && error != NULL)
        error_fill(error, ERROR_UNAVAILABLE, "the server did not exit with 0");
    return status == 0;
}

void served_kill(struct served *served)
{
    kill(served->process, SIGKILL);
    served_stop(served, NULL);
}

/* A number in the process's status file, where sizes are in KiB; 0 on failure. */
static double read_status(pid_t process, const char *label)
{
    char path[64], line[256];
    double number = 0;

    snprintf(path, sizeof path, "/proc/%d/status", (int)process);
    FILE *status = fopen(path, "re");
    if (status == NULL)
        return 0;
    while (fgets(line, sizeof line, status) != NULL) {
        if (strncmp(line, label, strlen(label)) == 0)
            number = strtod(line + strlen(label), NULL);
    }
    fclose(status);
    return number;
}

bool served_read_usage(const struct served *served, struct served_usage *usage, struct error *error)
{
    clockid_t clock = 0;
    struct timespec used;

    if (clock_getcpuclockid(served->process, &clock) != 0 || clock_gettime(clock, &used) != 0)
        return error_set(error, ERROR_UNAVAILABLE, "cannot read the server's processor time");
    usage->processor_seconds = (double)used.tv_sec + (double)used.tv_nsec / (double)NS_PER_SECOND;
    usage->resident_bytes = read_status(served->process, "VmRSS:") * 1024;
    usage->threads = read_status(served->process, "Threads:");
    /* Not wait4's ru_maxrss, which counts what the child shared with this process before its exec. */
    usage->peak_bytes = read_status(served->process, "VmHWM:") * 1024;
    return (usage->resident_bytes > 0 && usage->peak_bytes > 0) ||
           error_set(error, ERROR_UNAVAILABLE, "cannot read the server's memory");
}

bool served_wait(const struct served *served, bool (*is_done)(const void *context), const void *context,
                 struct error *error)
{
    int64_t start_ns = clock_steady_ns();
    struct weir_error cause;

    while (!is_done(context)) {
        if (!weir_client_wait(served->client, 1000, &cause))
            return failure_take(error, &cause);
        if (!bench_check_signals(error))
            return false;
        if (bench_seconds_since(start_ns) > MAX_SILENCE_S)
            return error_set(error, ERROR_UNAVAILABLE, "stalled for %d s", MAX_SILENCE_S);
    }
    return true;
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

bool served_check_incremental(const struct served *served, size_t count, struct error *error)
{
    char sql[400];

    snprintf(sql, sizeof sql,
             "ASSERT (SELECT count(*) FROM weir_collections) = %zu, 'the server does not have %zu collections';"
             "ASSERT NOT EXISTS (SELECT 1 FROM weir_collections WHERE fallback NOT NULL OR reruns > 0),"
             " (SELECT 'a collection was run again: ' || ifnull(max(fallback), 'for a change') FROM weir_collections)",
             count, count);
    return served_sql(served, sql, NULL, error);
}

bool served_check_count(const struct served *served, size_t count, struct error *error)
{
    int64_t stored = 0;

    return served_sql(served, "SELECT count(*) FROM ticks", &stored, error) &&
           (stored == (int64_t)count ||
            error_set(error, ERROR_INVALID, "the server holds %" PRId64 " rows of %zu", stored, count));
}
