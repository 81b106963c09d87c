#include "tests/bench/nodes.h"

#include "base/clock.h"

#include <stdio.h>
#include <unistd.h>

#define RETRY_US 10000

bool nodes_repeat(const struct served *served, const char *sql, int64_t least, struct error *error)
{
    int64_t start_ns = clock_steady_ns(), value = 0;

    for (;; usleep(RETRY_US)) {
        bool ran = served_sql(served, sql, &value, error);

        if (ran && value >= least)
            return true;
        if (bench_seconds_since(start_ns) > MAX_SILENCE_S)
            return ran && error_set(error, ERROR_UNAVAILABLE, "gave up waiting for %.200s", sql);
        if (!bench_check_signals(error))
            return false;
    }
}

static bool start_node(struct nodes *nodes, size_t index, struct error *error)
{
    struct bench_options options = *nodes->options;
    char file[32];

    snprintf(file, sizeof file, "node%zu.db", index);
    options.file = file;
    options.cluster = nodes->brokers.address;
    return served_start(&nodes->served[index], &options, NULL, error);
}

static bool find_writer(struct nodes *nodes, struct error *error)
{
    const char *live = "SELECT count(*) * max(role = 'writer') FROM weir_nodes WHERE state = 'live'";
    const char *writer = "SELECT client_port FROM weir_nodes WHERE state = 'live' AND role = 'writer'";
    int64_t port = 0;

    for (size_t i = 0; i < nodes->count; i++) {
        if (!nodes_repeat(&nodes->served[i], live, (int64_t)nodes->count, error))
            return false;
    }
    if (!served_sql(&nodes->served[0], writer, &port, error))
        return false;
    for (nodes->writer = 0; nodes->writer < nodes->count; nodes->writer++) {
        if (weir_client_server(nodes->served[nodes->writer].client)->client_port == port)
            return true;
    }
    return error_set(error, ERROR_INVALID, "the writer is none of the nodes");
}

bool nodes_start(struct nodes *nodes, size_t count, const struct bench_options *options, struct error *error)
{
    *nodes = (struct nodes){.options = options};
    bool ok = brokers_start(&nodes->brokers, count, options->folder, error);

    while (ok && nodes->count < count)
        ok = start_node(nodes, nodes->count++, error);
    return ok && find_writer(nodes, error);
}

bool nodes_restart(struct nodes *nodes, size_t index, struct error *error)
{
    return start_node(nodes, index, error) && find_writer(nodes, error);
}

bool nodes_stop(struct nodes *nodes, struct error *error)
{
    bool ok = true;

    /* The writer last, to spare an election. */
    for (size_t i = 1; i <= nodes->count; i++)
        ok = served_stop(&nodes->served[(nodes->writer + i) % nodes->count], ok ? error : NULL) && ok;
    brokers_stop(&nodes->brokers);
    bench_empty_folder(nodes->options->folder);
    return ok;
}
