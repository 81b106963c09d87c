/* weir sim */
#include "sim/sim.h"
#include "cli/connection.h"
#include "cli/input.h"
#include "cli/progress.h"
#include "cli/signals.h"
#include "cli/terminal.h"
#include "cli/video_service.h"

#include <unistd.h>

static const struct flag flags[] = {
    {"rate", "N|max", .help = "rows a second (10; video 50; packets real time)"},
    {"interval", "DURATION", .help = "the time between rows, instead of --rate"},
    {"rows", "N", .help = "end once this many rows are acknowledged"},
    {"seed", "N", .help = "the same seed gives the same values (1)"},
    {"into", "NAME", .help = "the target (as above, or the file's name)"},
    {"symbols", "N|NAME,...", .help = "for stocks: how many, or which (5)"},
    {"sensors", "N|NAME,...", .help = "for sensors: how many, or which (5)"},
    {"ports", "A,B,C", .help = "for video: where to serve (" VIDEO_DEFAULT_PORTS ")"},
    {"boards", "N|NAME,...", .help = "for packets: how many, or which (1)"},
    {"channels", "NAME=HZ,...", .help = "for packets: the primary, then the others"},
    {"packet-size", "N", .help = "for packets: primary samples in each (8000)"},
    {"drift", "PPM", .help = "for packets: each board's gain on the last (100)"},
    {"markers", "DURATION|off", .help = "for packets: the time between markers (1s)"},
    {"miss", "SHARE", .help = "for packets: markers missed, from 0 to 1 (0)"},
    {"start", "TIME", .help = "for packets: simulated times, from this one"},
    {"retry", "DURATION|off", .help = "how long to wait for a lost server (30s)"},
    SERVER_FLAG,
    INPUT_FLAGS,
    {0},
};

static bool read_rate(const struct arguments *arguments, double *rate, struct error *error)
{
    const char *per_second = arguments_text(arguments, "rate", NULL);
    const char *interval = arguments_text(arguments, "interval", NULL);
    struct weir_error cause;

    if (per_second != NULL && interval != NULL)
        return error_set(error, ERROR_INVALID, "give --rate or --interval, not both");
    if ((per_second != NULL && !sim_parse_rate(per_second, rate, &cause)) ||
        (interval != NULL && !sim_parse_interval(interval, rate, &cause)))
        return connection_error(error, &cause);
    return true;
}

static bool read_options(const struct arguments *arguments, struct arena *arena, struct sim_options *options,
                         struct error *error)
{
    struct input_options input;
    struct weir_error cause;
    int64_t rows = 0;
    int64_t seed = 1;
    int64_t retry_ms = 0;
    double rate = 0;

    if (!read_rate(arguments, &rate, error) || !arguments_integer(arguments, "rows", 1, INT64_MAX, &rows, error) ||
        !arguments_integer(arguments, "seed", 0, INT64_MAX, &seed, error) ||
        !connection_read_retry(arguments, &retry_ms, error) || !input_read_flags(arguments, arena, &input, error))
        return false;
    *options = (struct sim_options){
        .generator = arguments->operands[0],
        .file = arguments->operand_count > 1 ? arguments->operands[1] : NULL,
        .into = arguments_text(arguments, "into", NULL),
        .symbols = arguments_text(arguments, "symbols", NULL),
        .sensors = arguments_text(arguments, "sensors", NULL),
        .packets = {.boards = arguments_text(arguments, "boards", NULL),
                    .channels = arguments_text(arguments, "channels", NULL),
                    .packet_size = arguments_text(arguments, "packet-size", NULL),
                    .drift = arguments_text(arguments, "drift", NULL),
                    .markers = arguments_text(arguments, "markers", NULL),
                    .miss = arguments_text(arguments, "miss", NULL),
                    .start = arguments_text(arguments, "start", NULL)},
        .rate = rate,
        .rows = (uint64_t)rows,
        .seed = (uint64_t)seed,
        .retry_ms = retry_ms,
        .input_options = input.items,
        .input_option_count = input.count,
        .should_stop = connection_should_stop,
    };
    return sim_check_options(options, &cause) || connection_error(error, &cause);
}

/* The first stop signal lets the rows already sent be acknowledged, and a second gives up on them. */
static bool wait_for_end(struct sim *sim, int stop_fd, struct error *error)
{
    struct progress progress = progress_start();
    struct sim_counters counters;
    struct weir_error cause;
    enum sim_state state = SIM_RUNNING;
    int signal_count = 0;

    while (signal_count < 2 && (state = sim_wait(sim, PROGRESS_PERIOD_MS, &cause)) == SIM_RUNNING) {
        if (signals_next(stop_fd) != 0 && signal_count++ == 0)
            sim_stop(sim);
        sim_read_counters(sim, &counters);
        progress_show(&progress, &(struct progress_figures){.accepted = counters.accepted,
                                                            .rejected = counters.rejected,
                                                            .retrying = counters.retrying});
    }
    progress_erase(&progress);
    if (state == SIM_RUNNING)
        return error_set(error, ERROR_UNAVAILABLE, "interrupted before the server acknowledged the last rows");
    return state == SIM_ENDED || connection_error(error, &cause);
}

static void print_summary(const char *target, const struct sim_counters *counters)
{
    struct buffer out = {0};

    progress_append_summary(&out, target, counters->accepted, counters->rejected);
    terminal_notify(STDOUT_FILENO, &out);
    if (counters->first_rejection[0] != '\0')
        display_append_line(&out, "first rejection: ", text_of(counters->first_rejection), SIZE_MAX, (struct style){0});
    if (counters->ignored[0] != '\0')
        display_append_line(&out, "ignored fields: ", text_of(counters->ignored), SIZE_MAX, (struct style){0});
    terminal_notify(STDERR_FILENO, &out);
}

static bool simulate(const struct sim_options *options, int stop_fd, struct error *error)
{
    struct weir_error cause;
    struct sim_counters counters;
    struct sim *sim = sim_open(options, &cause);

    if (sim == NULL || !sim_start(sim, &cause)) {
        sim_close(sim);
        return connection_error(error, &cause);
    }
    bool ended_well = wait_for_end(sim, stop_fd, error);
    sim_read_counters(sim, &counters);
    if (ended_well || counters.accepted + counters.rejected > 0)
        print_summary(sim_target(sim), &counters);
    sim_close(sim);
    return ended_well && counters.rejected == 0;
}

/* Unless it is told where to put its rows, or how many, the video generator is a service that needs no server. */
static bool read_service(const struct arguments *arguments, const struct sim_options *options, bool *serves,
                         uint16_t *ports, struct error *error)
{
    *serves = strcmp(options->generator, "video") == 0 && options->into == NULL && options->rows == 0;
    if (!*serves && arguments_text(arguments, "ports", NULL) != NULL)
        return error_set(error, ERROR_INVALID, "--ports is for \"weir sim video\" without --into or --rows");
    return video_read_ports(arguments_text(arguments, "ports", VIDEO_DEFAULT_PORTS), ports, error);
}

static enum exit_status run(const struct arguments *arguments, struct error *error)
{
    struct arena arena = {0};
    struct sim_options options;
    struct connection connection;
    enum exit_status status = EXIT_USAGE;
    uint16_t ports[OUTLET_COUNT];
    bool serves = false;
    bool valid =
        read_options(arguments, &arena, &options, error) && read_service(arguments, &options, &serves, ports, error);

    if (valid && serves) {
        status = video_serve(&options, ports, error) ? EXIT_DONE : EXIT_FAILED;
    } else if (valid) {
        /* The simulator has a client of its own. This one waits for a server that is starting, and picks the address.
         */
        status = connection_open(&connection, connection_contact(arguments), error);
        if (status == EXIT_DONE) {
            const struct weir_server_info *server = weir_client_server(connection.client);
            options.servers = server->clustered ? connection.contact.servers : server->address;
            options.token = connection.contact.token;
            options.ca_file = connection.contact.ca_file;
            status = simulate(&options, connection.stop_fd, error) ? EXIT_DONE : EXIT_FAILED;
        }
        connection_close(&connection);
    }
    input_translate_hint(error);
    arena_free(&arena);
    return status;
}

const struct command sim_command = {
    .name = "sim",
    .operands = "stocks|sensors|video|packets|replay FILE",
    .summary = "feed the server with simulated or replayed rows",
    .details = "Sends rows to the data port at a steady pace, until Ctrl-C or --rows. It rides\n"
               "out a restart of the server, and stores each row exactly once.\n"
               "  stocks    simulated trades into ticks(ts, symbol, price, size)\n"
               "  sensors   simulated values into readings(ts, sensor, temperature, humidity)\n"
               "  video     a simulated service for sources to read: logins and plays over TCP,\n"
               "            and mentions as a feed. With --into or --rows, all into one stream\n"
               "  packets   simulated boards' samples into packets(ts, board, audio, ...)\n"
               "  replay    a CSV or JSON Lines file, with the input flags of \"weir load\"\n",
    .examples = "  weir sim stocks --symbols KODK,IBM --interval 100ms\n"
                "  weir sim sensors --rate max --rows 1000000 --seed 7\n"
                "  weir sim video --rate 200\n"
                "  weir sim packets --boards 2 --channels audio=96000,adc=5000 --drift 50\n"
                "  weir sim replay KODK.csv --into prices --set symbol=KODK --rate 50\n",
    .flags = flags,
    .least_operands = 1,
    .most_operands = 2,
    .run = run,
};
