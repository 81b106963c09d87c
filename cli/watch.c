/* weir watch */
#include "cli/events.h"
#include "cli/live_table.h"
#include "cli/query.h"
#include "cli/report.h"
#include "cli/terminal.h"

#include <unistd.h>

static const struct flag flags[] = {
    QUERY_FLAGS,
    {"durable", .help = "show a change only once it is on disk"},
    {"every", "DURATION", .help = "merge changes to this pace"},
    {"retry", "DURATION|off", .help = "how long to wait for a lost server (no limit)"},
    SERVER_FLAG,
    {0},
};

static bool read_delivery(const struct arguments *arguments, struct weir_collection_options *options,
                          struct error *error)
{
    int64_t every_ms = 0;
    bool valid = arguments_switch(arguments, "durable", &options->durable, error) &&
                 arguments_duration(arguments, "every", UINT32_MAX, &every_ms, error);

    options->every_ms = (uint32_t)every_ms;
    return valid;
}

static enum exit_status watch(struct connection *connection, const struct weir_query *query,
                              struct weir_collection_options options)
{
    struct error error = {0};

    if (terminal_is_capable(STDOUT_FILENO) ? live_table_run(connection, query, options, &error)
                                           : events_run(connection, query, options, &error))
        return EXIT_DONE;
    report_error(&error, text_of(query->sql));
    return EXIT_FAILED;
}

static enum exit_status run(const struct arguments *arguments, struct error *error)
{
    struct arena arena = {0};
    struct weir_query query;
    struct weir_collection_options options = {0};
    struct connection connection;
    int64_t retry_ms = 0;
    enum exit_status status = EXIT_USAGE;

    if (query_read_flags(arguments, &arena, &query, error) && read_delivery(arguments, &options, error) &&
        connection_read_retry(arguments, &retry_ms, error)) {
        query.sql = arguments->operands[0];
        status = connection_open_retrying(&connection, connection_contact(arguments), retry_ms, error);
        if (status == EXIT_DONE)
            status = watch(&connection, &query, options);
        connection_close(&connection);
    }
    arena_free(&arena);
    return status;
}

const struct command watch_command = {
    .name = "watch",
    .operands = "SELECT",
    .summary = "show a query's result, and every change to it",
    .details = "Opens a collection. In a terminal it is a live table: the arrow and page keys\n"
               "scroll, and q or Ctrl-C ends it. In a pipe or a file, each event is a line of\n"
               "JSON, written at once. If the server is lost, it says that the result is stale,\n"
               "connects again and goes on.\n",
    .examples = "  weir watch \"SELECT date, close FROM prices ORDER BY date\"\n"
                "  weir watch \"SELECT symbol, count(*), max(price) FROM ticks GROUP BY symbol\"\n"
                "  weir watch \"SELECT avg(price) FROM ticks\" --every 1s --durable\n"
                "  weir watch \"SELECT * FROM ticks WHERE price > ?\" --param 100 > events.jsonl\n",
    .flags = flags,
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
