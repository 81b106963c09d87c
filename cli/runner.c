#include "cli/runner.h"

#include "cli/report.h"
#include "cli/script.h"

#include <stdio.h>
#include <unistd.h>

bool runner_run(struct runner *runner, const char *sql)
{
    struct weir_query query = runner->query;
    struct error error = {0};

    if (script_state(text_of(sql)) == SCRIPT_EMPTY)
        return true;
    query.sql = sql;
    struct weir_result *result = connection_query(&runner->connection, &query, &error);
    /* The terminal has echoed ^C, and the answer belongs on a line of its own. */
    if (runner->connection.interrupted && isatty(STDERR_FILENO))
        fputc('\n', stderr);
    bool done = result != NULL && output_result(&runner->output, result, &error);
    weir_result_free(result);
    if (error.code != ERROR_NONE)
        report_error(&error, text_of(sql));
    return done;
}
