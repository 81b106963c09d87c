#include "tests/bench/lag.h"

#include "base/clock.h"
#include "sim/failure.h"

#include <unistd.h>

#define PAUSE_US 200000

static bool take_sample(struct lag *lag, struct error *error)
{
    int64_t mark = 0;

    if (!served_sql(&lag->own[lag->nodes->writer], "UPDATE marks SET n = n + 1 RETURNING n", &mark, error))
        return false;
    int64_t start_ns = clock_steady_ns();
    for (size_t i = 0; i < lag->nodes->count; i++) {
        if (i != lag->nodes->writer && !nodes_repeat(&lag->own[i], "SELECT n FROM marks", mark, error))
            return false;
    }
    double seconds = bench_seconds_since(start_ns);
    lag->seconds[lag->count++ % MAX_ROUNDS] = seconds;
    lag->highest = MAX(lag->highest, seconds);
    return true;
}

static void *keep_sampling(void *context)
{
    struct lag *lag = context;
    struct error error;
    bool ok = true;

    do {
        usleep(PAUSE_US);
        ok = take_sample(lag, &error);
    } while (ok && !lag->ending);
    if (!ok)
        lag->failure = error;
    return NULL;
}

static void close_clients(struct lag *lag)
{
    for (size_t i = 0; i < lag->nodes->count; i++)
        weir_client_close(lag->own[i].client);
}

bool lag_start(struct lag *lag, const struct nodes *nodes, struct error *error)
{
    struct weir_error cause;
    bool ok = served_sql(&nodes->served[nodes->writer], "CREATE TABLE marks AS SELECT 0 AS n", NULL, error);

    *lag = (struct lag){.nodes = nodes};
    for (size_t i = 0; ok && i < nodes->count; i++) {
        lag->own[i].client = weir_client_connect(nodes->served[i].address, NULL, &cause);
        ok = lag->own[i].client != NULL || failure_take(error, &cause);
    }
    ok = ok && (pthread_create(&lag->thread, NULL, keep_sampling, lag) == 0 ||
                error_set(error, ERROR_UNAVAILABLE, "cannot start a thread"));
    if (!ok)
        close_clients(lag);
    return ok;
}

bool lag_stop(struct lag *lag, struct summary *summary, struct error *error)
{
    lag->ending = true;
    pthread_join(lag->thread, NULL);
    close_clients(lag);
    if (lag->failure.code != ERROR_NONE) {
        if (error != NULL)
            *error = lag->failure;
        return false;
    }
    *summary = bench_summarize(lag->seconds, MIN(lag->count, MAX_ROUNDS));
    summary->highest = lag->highest;
    return true;
}
