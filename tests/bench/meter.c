#include "tests/bench/meter.h"

#include "base/clock.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* Fields of /proc/PID/stat, as proc(5) numbers them. */
enum { STAT_NAME = 2, STAT_PARENT = 4, STAT_REAPED_USER = 16, STAT_REAPED_SYSTEM = 17 };

/* 0 if the process has gone. */
static long read_stat(pid_t process, int field)
{
    char path[64], line[1024] = "";

    snprintf(path, sizeof path, "/proc/%d/stat", (int)process);
    FILE *file = fopen(path, "re");
    if (file == NULL)
        return 0;
    const char *at = fgets(line, sizeof line, file) ? strrchr(line, ')') : NULL;
    fclose(file);
    for (int i = STAT_NAME; at != NULL && i < field; i++)
        at = strchr(at + 1, ' ');
    return at ? strtol(at, NULL, 10) : 0;
}

static double own_seconds(pid_t process)
{
    clockid_t clock = 0;
    struct timespec used;

    if (clock_getcpuclockid(process, &clock) != 0 || clock_gettime(clock, &used) != 0)
        return 0;
    return (double)used.tv_sec + (double)used.tv_nsec / (double)NS_PER_SECOND;
}

static double family_seconds(pid_t parent)
{
    DIR *entries = parent > 0 ? opendir("/proc") : NULL;

    if (entries == NULL)
        return 0;
    long reaped_ticks = read_stat(parent, STAT_REAPED_USER) + read_stat(parent, STAT_REAPED_SYSTEM);
    double seconds = own_seconds(parent) + (double)reaped_ticks / (double)sysconf(_SC_CLK_TCK);
    for (const struct dirent *entry = NULL; (entry = readdir(entries)) != NULL;) {
        pid_t process = (pid_t)strtol(entry->d_name, NULL, 10);

        if (process > 0 && read_stat(process, STAT_PARENT) == parent)
            seconds += own_seconds(process);
    }
    closedir(entries);
    return seconds;
}

struct meter meter_start(pid_t server)
{
    struct meter meter = {.server = server, .server_seconds = family_seconds(server)};

    meter.client_seconds = own_seconds(getpid());
    meter.start_ns = clock_steady_ns();
    return meter;
}

struct score meter_stop(const struct meter *meter, size_t rows)
{
    struct score score = {.figures = {(double)rows / bench_seconds_since(meter->start_ns) / 1000}, .rows = rows};

    score.client_seconds = own_seconds(getpid()) - meter->client_seconds;
    score.server_seconds = family_seconds(meter->server) - meter->server_seconds;
    return score;
}
