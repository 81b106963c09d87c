/* weir demo */
#include "cli/demo_project.h"
#include "cli/host.h"
#include "cli/signals.h"
#include "cli/ticker.h"
#include "cli/view.h"
#include "sim/sim.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define QUERY_SQL "SELECT ts, price FROM ticks WHERE symbol = '" DEMO_SYMBOL "' ORDER BY ts"
#define TICKS_PER_SECOND 40
#define HISTORY_POLL_MS 10
#define FEED_POLL_MS 250
#define TRIM_PERIOD_S 5
#define RETRY_MS (3600 * INT64_C(1000)) /* a cluster may be left without a writer, to see what happens */
#define PLAIN_FRAMES 3
#define PLAIN_FRAME_MS 1000
#define PLAIN_SIZE ((struct terminal_size){.columns = 80, .rows = 20})

static const struct flag flags[] = {
    {"seed", "N", .help = "the same seed gives the same prices (1)"},
    {"server", "HOST:PORT,...", .help = "feed these servers instead, and draw nothing"},
    {0},
};

struct demo {
    struct view view;
    struct connection connection;
    struct sim *sim;
    struct ticker ticker;
    int64_t next_trim_ns;
};

static void on_push(struct weir_collection *collection, const struct weir_push *push, void *context)
{
    struct demo *demo = context;

    if (push->reset && demo->ticker.live_after_seconds == 0)
        demo->ticker.live_after_seconds = ticker_last_seconds(collection);
    demo->view.changed = true;
}

static bool draw(struct view *view, const struct screen *screen, struct buffer *out, struct error *error)
{
    ticker_append(out, &CONTAINER_OF(view, struct demo, view)->ticker, screen->size, screen->style);
    return !out->failed || error_no_memory(error);
}

static bool keep_feeding(struct demo *demo, struct error *error)
{
    struct weir_error cause;

    if (clock_steady_ns() >= demo->next_trim_ns) {
        demo->next_trim_ns = clock_steady_ns() + TRIM_PERIOD_S * NS_PER_SECOND;
        weir_request_free(
            weir_request_query(demo->connection.client, &(struct weir_query){.sql = DEMO_TRIM_SQL}, NULL));
    }
    return sim_wait(demo->sim, 0, &cause) != SIM_FAILED || connection_error(error, &cause);
}

static bool check(struct view *view, struct error *error)
{
    struct demo *demo = CONTAINER_OF(view, struct demo, view);
    struct weir_error cause;

    return weir_collection_check(demo->ticker.collection, &cause) ? keep_feeding(demo, error)
                                                                  : connection_error(error, &cause);
}

static bool print_frames(struct demo *demo, struct error *error)
{
    int64_t due_ns = clock_steady_ns();

    for (int frame = 0; frame < PLAIN_FRAMES; frame++) {
        struct buffer out = {0};
        due_ns += PLAIN_FRAME_MS * NS_PER_MS;
        for (int64_t left_ns = 0; (left_ns = due_ns - clock_steady_ns()) > 0;) {
            if (signals_stop_is_pending())
                return true;
            if (!connection_wait(&demo->connection, NULL, 0, (int)(left_ns / NS_PER_MS) + 1, error) ||
                !check(&demo->view, error))
                return false;
        }
        buffer_append_string(&out, frame > 0 ? "\n" : "");
        ticker_append(&out, &demo->ticker, PLAIN_SIZE, (struct style){0});
        if (!terminal_print(STDOUT_FILENO, &out, error))
            return error->code == ERROR_NONE;
    }
    return true;
}

static bool define_project(struct demo *demo, struct error *error)
{
    struct weir_result *result =
        connection_query(&demo->connection, &(struct weir_query){.sql = demo_project_sql}, error);

    weir_result_free(result);
    return result != NULL && !demo->connection.interrupted;
}

/* Returns once the history is stored, so that the collection's snapshot is that history. */
static bool start_ticks(struct demo *demo, uint64_t seed, struct error *error)
{
    const struct sim_options options = {
        .generator = "stocks",
        .servers = demo->connection.contact.servers,
        .ca_file = demo->connection.contact.ca_file,
        .token = demo->connection.contact.token,
        .symbols = DEMO_SYMBOLS,
        .rate = TICKS_PER_SECOND,
        .seed = seed,
        .retry_ms = RETRY_MS,
        .history_start_ns = (clock_system.now(&clock_system).seconds - DEMO_HISTORY_S) * NS_PER_SECOND,
        .history_step_ns = NS_PER_SECOND / TICKS_PER_SECOND,
        .should_stop = connection_should_stop,
    };
    struct sim_counters counters = {0};
    struct weir_error cause;

    demo->sim = sim_open(&options, &cause);
    if (demo->sim == NULL || !sim_start(demo->sim, &cause))
        return connection_error(error, &cause);
    while (!(counters.live && counters.accepted >= (uint64_t)DEMO_HISTORY_S * TICKS_PER_SECOND)) {
        if (sim_wait(demo->sim, HISTORY_POLL_MS, &cause) == SIM_FAILED)
            return connection_error(error, &cause);
        sim_read_counters(demo->sim, &counters);
        if (counters.rejected > 0)
            return error_set(error, ERROR_INVALID, "a simulated tick was rejected: %.300s", counters.first_rejection);
        if (signals_stop_is_pending())
            return false;
    }
    return true;
}

static bool show(struct demo *demo, struct error *error)
{
    const struct weir_collection_options options = {.on_push = on_push, .context = demo};
    struct weir_error cause;

    demo->ticker = (struct ticker){.symbol = DEMO_SYMBOL,
                                   .sql = QUERY_SQL,
                                   .server = weir_client_server(demo->connection.client),
                                   .interactive = terminal_is_capable(STDOUT_FILENO)};
    struct weir_collection *collection =
        weir_collection_open(demo->connection.client, &(struct weir_query){.sql = QUERY_SQL}, &options, &cause);
    if (collection == NULL)
        return connection_error(error, &cause);
    demo->ticker.collection = collection;
    bool shown = demo->ticker.interactive ? view_run(&demo->view, &demo->connection, error) : print_frames(demo, error);
    weir_collection_close(collection);
    return shown;
}

static bool serve_and_show(const char *file, uint64_t seed, struct error *error)
{
    const struct server_options options = {.file = file,
                                           .bind = "127.0.0.1",
                                           .memory_bytes = SERVER_DEFAULT_MEMORY_BYTES,
                                           .result_bytes = SERVER_DEFAULT_RESULT_BYTES};
    struct demo demo = {.view = {.draw = draw, .check = check}};
    char address[sizeof "127.0.0.1:65535"];
    struct host host;

    if (!host_start(&host, &options, error))
        return false;
    snprintf(address, sizeof address, "127.0.0.1:%u", server_addresses(host.server)->client_port);
    bool shown = connection_open(&demo.connection, (struct contact){.servers = address}, error) == EXIT_DONE &&
                 define_project(&demo, error) && start_ticks(&demo, seed, error) && show(&demo, error);
    sim_close(demo.sim);
    connection_close(&demo.connection);
    return host_stop(&host, error) && (shown || demo.connection.interrupted || signals_stop_is_pending());
}

/* A server that has a stream of this name refuses the project, so the trimming never meets a user's rows. */
static enum exit_status feed_servers(struct contact contact, uint64_t seed, struct error *error)
{
    struct demo demo = {0};
    struct buffer out = {0};
    enum exit_status status = connection_open(&demo.connection, contact, error);
    bool going = status == EXIT_DONE && define_project(&demo, error) && start_ticks(&demo, seed, error);

    if (going) {
        buffer_append_string(&out, "The simulated history is stored. Live ticks follow until Ctrl-C.\n");
        terminal_notify(STDOUT_FILENO, &out);
    }
    while (going && poll(&(struct pollfd){.fd = demo.connection.stop_fd, .events = POLLIN}, 1, FEED_POLL_MS) <= 0) {
        weir_client_process(demo.connection.client, NULL); /* if it is lost, the next trimming connects again */
        going = keep_feeding(&demo, error);
    }
    sim_close(demo.sim);
    connection_close(&demo.connection);
    return status != EXIT_DONE || demo.connection.interrupted || signals_stop_is_pending() ? status : EXIT_FAILED;
}

/* With the database, its log, and whatever else the server put beside them. */
static void remove_folder(const char *path)
{
    DIR *folder = opendir(path);

    for (struct dirent *entry = NULL; folder != NULL && (entry = readdir(folder)) != NULL;)
        unlinkat(dirfd(folder), entry->d_name, 0);
    if (folder != NULL)
        closedir(folder);
    rmdir(path);
}

static enum exit_status run(const struct arguments *arguments, struct error *error)
{
    const char *temporary = getenv("TMPDIR");
    char folder[PATH_MAX];
    char file[PATH_MAX + sizeof "/demo.db"];
    int64_t seed = 1;

    if (!arguments_integer(arguments, "seed", 0, INT64_MAX, &seed, error))
        return EXIT_USAGE;
    if (arguments_text(arguments, "server", NULL) != NULL)
        return feed_servers(connection_contact(arguments), (uint64_t)seed, error);
    /* From here on a signal must not end the process before it has removed its files. */
    signals_block(SIGNALS_STOP);
    temporary = temporary != NULL && temporary[0] != '\0' ? temporary : "/tmp";
    snprintf(folder, sizeof folder, "%s/weir-demo-XXXXXX", temporary);
    if (mkdtemp(folder) == NULL) {
        error_fill(error, ERROR_UNAVAILABLE, "cannot make a folder in \"%.200s\": %s", temporary, strerror(errno));
        error_fill_hint(error, "set TMPDIR to a folder that you can write to");
        return EXIT_FAILED;
    }
    snprintf(file, sizeof file, "%s/demo.db", folder);
    bool shown = serve_and_show(file, (uint64_t)seed, error);
    remove_folder(folder);
    return shown ? EXIT_DONE : EXIT_FAILED;
}

const struct command demo_command = {
    .name = "demo",
    .operands = "",
    .summary = "see simulated history run on into live ticks, in one graph",
    .details = "Starts a server of its own on free ports and a scratch file, stores two minutes\n"
               "of simulated stock history, and graphs one collection as live ticks follow. It\n"
               "also shows the console's address, where a dashboard of them is live. q or Ctrl-C\n"
               "ends it and removes the file. When its output is not a terminal, it prints\n"
               "three frames and ends.\n",
    .examples = "  weir demo\n"
                "  weir demo --seed 7\n",
    .flags = flags,
    .run = run,
};
