/* weir sql */
#include "base/bounds.h"
#include "cli/query.h"
#include "cli/shell.h"

#include <errno.h>
#include <unistd.h>

#define READ_BYTES (64 * KIB)

static const struct flag flags[] = {
    {"format", "table|csv|jsonl", .help = "how to print rows (table)"},
    QUERY_FLAGS,
    SERVER_FLAG,
    {0},
};

/* A file that an editor has saved may start with a byte order mark. */
static bool finish_script(struct buffer *script, struct error *error)
{
    if (text_starts_with(buffer_text(script), "\xEF\xBB\xBF"))
        buffer_consume(script, 3);
    if (buffer_string(script) == NULL)
        return error_no_memory(error);
    if (strlen(script->bytes) != script->size)
        return error_set(error, ERROR_INVALID, "standard input holds a NUL byte, so it is not SQL in UTF-8");
    return true;
}

static bool read_script(struct buffer *script, struct error *error)
{
    while (script->size <= MAX_SQL_BYTES) {
        char *room = buffer_reserve(script, READ_BYTES);
        if (room == NULL)
            return error_no_memory(error);
        ssize_t size = read(STDIN_FILENO, room, READ_BYTES);
        if (size == 0)
            return finish_script(script, error);
        if (size < 0 && errno != EINTR)
            return error_set(error, ERROR_UNAVAILABLE, "cannot read standard input: %s", strerror(errno));
        script->size += (size_t)MAX(size, 0);
    }
    error_fill(error, ERROR_LIMIT, "standard input is over the limit of %zu MiB of SQL", MAX_SQL_BYTES >> 20);
    return error_hint(error, "split it, or bring rows in with \"weir load\"");
}

static bool read_flags(const struct arguments *arguments, struct arena *arena, struct runner *runner, bool interactive,
                       struct error *error)
{
    if (!output_parse_format(text_of(arguments_text(arguments, "format", "table")), &runner->output.format, error) ||
        !query_read_flags(arguments, arena, &runner->query, error))
        return false;
    if (runner->query.parameter_count > 0 && (interactive || arguments->operand_count > 1))
        return error_set(error, ERROR_INVALID, "--param needs SQL in one argument, or on standard input");
    return true;
}

/* With no requests, it is the shell. */
static enum exit_status run_requests(struct runner *runner, struct contact contact, const char *const *requests,
                                     size_t count, struct error *error)
{
    enum exit_status status = connection_open(&runner->connection, contact, error);

    if (status == EXIT_DONE && count == 0 && !shell_run(runner, error))
        status = EXIT_FAILED;
    for (size_t i = 0; i < count && status == EXIT_DONE; i++) {
        if (!runner_run(runner, requests[i]) || (runner->connection.interrupted && i + 1 < count))
            status = EXIT_FAILED;
    }
    connection_close(&runner->connection);
    return status;
}

static enum exit_status run(const struct arguments *arguments, struct error *error)
{
    bool interactive = arguments->operand_count == 0 && isatty(STDIN_FILENO);
    struct contact contact = connection_contact(arguments);
    struct runner runner = {.output = output_standard()};
    struct arena arena = {0};
    struct buffer script = {0};
    enum exit_status status = EXIT_FAILED;

    if (!read_flags(arguments, &arena, &runner, interactive, error))
        status = EXIT_USAGE;
    else if (interactive || arguments->operand_count > 0)
        status = run_requests(&runner, contact, arguments->operands, arguments->operand_count, error);
    else if (read_script(&script, error))
        status = run_requests(&runner, contact, (const char *[]){script.bytes}, 1, error);
    buffer_free(&script);
    arena_free(&arena);
    return status;
}

const struct command sql_command = {
    .name = "sql",
    .operands = "[STATEMENTS ...]",
    .summary = "run SQL, or open a shell",
    .details = "Runs each argument as one transaction, and prints the result of its last\n"
               "statement. With no arguments it runs all of standard input as one transaction,\n"
               "or in a terminal opens a shell with editing and history.\n",
    .examples = "  weir sql \"SELECT count(*) FROM prices\"\n"
                "  weir sql \"SELECT * FROM prices WHERE symbol = ?\" --param KODK --format csv\n"
                "  weir sql < schema.sql\n"
                "  weir sql\n",
    .flags = flags,
    .most_operands = SIZE_MAX,
    .run = run,
};
