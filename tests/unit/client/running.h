/* A real server on a thread of the test's own process, with a scratch folder and a client. The tests of sim/ use it
 * too, which is why it is all in a header. */
#pragma once

#include "client/weir.h"
#include "server/server.h"
#include "tests/unit/unit.h"

#include <dirent.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

struct running {
    char folder[32], file[48], address[32];
    struct client_limits limits; /* for the next running_bring_up */
    struct server *server;
    pthread_t thread;
    struct weir_client *client;
};

static inline void *running_serve(void *server)
{
    struct error error;

    return server_run(server, &error) ? server : NULL;
}

/* Starts the server on new ports, and the client. */
static inline void running_bring_up(struct running *running)
{
    const struct server_options options = {.file = running->file,
                                           .bind = "127.0.0.1",
                                           .limits = running->limits,
                                           .memory_bytes = SERVER_DEFAULT_MEMORY_BYTES,
                                           .result_bytes = SERVER_DEFAULT_RESULT_BYTES};
    struct error error;

    running->server = server_open(&options, &error);
    REQUIRE(EXPECT(running->server != NULL, "%s", error.message));
    snprintf(running->address, sizeof running->address, "127.0.0.1:%u", server_addresses(running->server)->client_port);
    REQUIRE(pthread_create(&running->thread, NULL, running_serve, running->server) == 0);
    running->client = weir_client_connect(running->address, NULL, NULL);
    REQUIRE(running->client != NULL);
}

static inline void running_start(struct running *running)
{
    *running = (struct running){.folder = "/tmp/weir-test-XXXXXX"};
    REQUIRE(mkdtemp(running->folder) != NULL);
    snprintf(running->file, sizeof running->file, "%s/weir.db", running->folder);
    running_bring_up(running);
}

/* Stops both, and keeps the file. */
static inline void running_bring_down(struct running *running)
{
    void *outcome = NULL;

    weir_client_close(running->client);
    server_stop(running->server);
    pthread_join(running->thread, &outcome);
    CU_ASSERT_PTR_NOT_NULL(outcome);
    server_close(running->server);
}

static inline void running_stop(struct running *running)
{
    running_bring_down(running);

    DIR *entries = opendir(running->folder);
    REQUIRE(entries != NULL);
    for (const struct dirent *entry = NULL; (entry = readdir(entries)) != NULL;)
        unlinkat(dirfd(entries), entry->d_name, 0);
    closedir(entries);
    rmdir(running->folder);
}

/* The result of SQL that must succeed. */
static inline struct weir_result *running_query(const struct running *running, const char *sql)
{
    struct weir_error error = {0};
    struct weir_result *result = weir_client_sql(running->client, sql, NULL, 0, &error);

    REQUIRE(EXPECT(result != NULL, "%s: %s", sql, error.message));
    return result;
}

/* The integer that starts that result, or 0. */
static inline int64_t running_sql(const struct running *running, const char *sql)
{
    struct weir_result *result = running_query(running, sql);
    int64_t first = weir_row_at(weir_result_row(result, 0), 0).integer;

    weir_result_free(result);
    return first;
}
