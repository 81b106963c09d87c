#include "cli/runner.h"

#include "cli/report.h"
#include "cli/script.h"

bool runner_run(struct runner *runner, const char *sql)
{
    struct weir_query query = runner->query;
    struct error error = {0};

    if (script_state(text_of(sql)) == SCRIPT_EMPTY)
        return true;
    query.sql = sql;
    struct weir_result *result = connection_query(&runner->connection, &query, &error);
    bool done = result != NULL && output_result(&runner->output, result, &error);
    weir_result_free(result);
    if (error.code != ERROR_NONE)
        report_error(&error, text_of(sql));
    return done;
}
