#include "cli/runner.h"

#include "cli/report.h"
#include "cli/script.h"

#include <stdio.h>
#include <unistd.h>

struct printing {
    struct runner *runner;
    struct writer writer;
    bool answered, failed;
    struct error error;
};

/* The terminal has echoed ^C, and the answer belongs on a line of its own. */
static void start_answer(struct printing *printing)
{
    if (!printing->answered && printing->runner->connection.interrupted && isatty(STDERR_FILENO))
        fputc('\n', stderr);
    printing->answered = true;
}

/* A slow reader holds this up, and with it the reading of the next piece, which is what keeps memory flat. */
static bool on_piece(const struct weir_result *piece, bool last, void *context)
{
    struct printing *printing = context;

    start_answer(printing);
    if (printing->runner->connection.interrupted && !last) {
        error_fill(&printing->error, ERROR_UNAVAILABLE, "cancelled before the end of the result");
        error_fill_hint(&printing->error, "the statements did run, so any write among them is stored");
        printing->failed = true;
    } else {
        printing->failed = !output_piece(&printing->writer, piece, last, &printing->error);
    }
    return !printing->failed;
}

bool runner_run(struct runner *runner, const char *sql)
{
    struct printing printing = {.runner = runner, .writer.output = &runner->output};
    struct weir_query query = runner->query;
    struct error error = {0};

    if (script_state(text_of(sql)) == SCRIPT_EMPTY)
        return true;
    query.sql = sql;
    query.on_piece = on_piece;
    query.context = &printing;
    struct weir_result *result = connection_query(&runner->connection, &query, &error);
    bool done = result != NULL;
    output_free_writer(&printing.writer);
    start_answer(&printing);
    connection_warn_if_stale(result);
    weir_result_free(result);
    if (printing.failed)
        error = printing.error;
    if (error.code != ERROR_NONE)
        report_error(&error, text_of(sql));
    return done;
}
