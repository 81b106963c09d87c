#include "cli/shell.h"

#include "base/bounds.h"
#include "cli/editor.h"
#include "cli/report.h"
#include "cli/schema.h"
#include "cli/script.h"
#include "cli/terminal.h"

#include <unistd.h>

struct shell {
    struct runner *runner;
    struct editor *editor;
    struct buffer request; /* the lines of one that is not complete yet */
    bool ended;
};

struct dot_command {
    const char *name;
    const char *operand;
    const char *help;
    bool (*run)(struct shell *shell, struct text operand, struct error *error);
};

static bool show_help(struct shell *shell, struct text operand, struct error *error);

static bool show_tables(struct shell *shell, struct text operand, struct error *error)
{
    (void)operand;
    return connection_renew(&shell->runner->connection, error) && runner_run(shell->runner, SCHEMA_LIST_SQL);
}

static bool show_schema(struct shell *shell, struct text operand, struct error *error)
{
    struct connection *connection = &shell->runner->connection;

    return connection_renew(connection, error) && schema_print(connection, operand, error);
}

static bool set_format(struct shell *shell, struct text operand, struct error *error)
{
    struct buffer out = {0};

    if (operand.size > 0)
        return output_parse_format(operand, &shell->runner->output.format, error);
    buffer_printf(&out, "%s\n", output_format_name(shell->runner->output.format));
    return terminal_print(STDOUT_FILENO, &out, error);
}

static bool quit(struct shell *shell, struct text operand, struct error *error)
{
    (void)operand, (void)error;
    shell->ended = true;
    return true;
}

static const struct dot_command dot_commands[] = {
    {".tables", "", "list the streams, tables and views", show_tables},
    {".schema", "[NAME]", "show how they are defined", show_schema},
    {".format", "[table|csv|jsonl]", "show or set how rows are printed", set_format},
    {".help", "", "show this text", show_help},
    {".quit", "", "leave, as Ctrl-D does", quit},
    {".exit", "", NULL, quit},
};

static bool show_help(struct shell *shell, struct text operand, struct error *error)
{
    struct buffer out = {0};

    (void)shell, (void)operand;
    buffer_append_string(&out, "SQL is sent once a line ends with a semicolon, and runs as one transaction.\n"
                               "After BEGIN, statements are gathered and sent together at COMMIT.\n"
                               "Ctrl-C cancels a running statement, or drops what has been typed.\n\n");
    for (const struct dot_command *command = dot_commands; command < dot_commands + COUNT_OF(dot_commands); command++) {
        if (command->help != NULL)
            buffer_printf(&out, "  %-7s %-18s %s\n", command->name, command->operand, command->help);
    }
    return terminal_print(STDOUT_FILENO, &out, error);
}

static bool run_dot_command(struct shell *shell, struct text line, struct error *error)
{
    struct suggestion suggestion = {.wanted = {line.bytes, 0}};

    line.size -= line.bytes[line.size - 1] == ';';
    while (suggestion.wanted.size < line.size && !text_is_space(line.bytes[suggestion.wanted.size]))
        suggestion.wanted.size++;
    struct text name = suggestion.wanted;
    struct text operand = text_trim((struct text){line.bytes + name.size, line.size - name.size});
    for (size_t i = 0; i < COUNT_OF(dot_commands); i++) {
        if (!text_is(name, dot_commands[i].name)) {
            suggestion_offer(&suggestion, dot_commands[i].name);
            continue;
        }
        if (operand.size > 0 && dot_commands[i].operand[0] == '\0')
            return error_set(error, ERROR_INVALID, "%s takes no argument", dot_commands[i].name);
        return dot_commands[i].run(shell, operand, error);
    }
    error_fill(error, ERROR_INVALID, "unknown command \"%.*s\"", TEXT_SHOWN(name));
    if (suggestion.best != NULL)
        return error_hint(error, "did you mean %s?", suggestion.best);
    return error_hint(error, ".help lists the commands");
}

/* Sends the request once it is complete. Past the limit lines are still gathered, so that the rest of a transaction
 * cannot run by itself; the server then refuses it whole. */
static bool gather(struct shell *shell, struct text line, struct error *error)
{
    buffer_append(&shell->request, line.bytes, line.size);
    const char *sql = buffer_string(&shell->request);
    if (sql == NULL || shell->request.size > MAX_FRAME_BYTES) {
        shell->ended = true;
        return error_set(error, ERROR_LIMIT, "the statement is too long to hold");
    }
    enum script_state state = script_state(buffer_text(&shell->request));
    bool done = true;

    if (state == SCRIPT_COMPLETE) {
        editor_remember(shell->editor, buffer_text(&shell->request));
        done = connection_renew(&shell->runner->connection, error) && runner_run(shell->runner, sql);
    }
    if (state == SCRIPT_COMPLETE || state == SCRIPT_EMPTY)
        buffer_clear(&shell->request);
    return done;
}

static void take_line(struct shell *shell, struct text line, enum script_state state)
{
    struct text trimmed = text_trim(line);
    struct error error = {0};

    if (state != SCRIPT_OPEN_STATEMENT && text_starts_with(trimmed, ".")) {
        editor_remember(shell->editor, trimmed);
        run_dot_command(shell, trimmed, &error);
    } else {
        gather(shell, line, &error);
    }
    if (error.code != ERROR_NONE)
        report_error(&error, text_of(""));
}

static void greet(const struct weir_server_info *server)
{
    struct buffer out = {0};

    buffer_append_string(&out, "Weir ");
    display_append(&out, text_of(server->version));
    buffer_printf(&out, " at %s. End SQL with a semicolon; .help says more.\n", server->address);
    terminal_notify(STDERR_FILENO, &out);
}

static void drop_request(struct shell *shell, bool began)
{
    struct buffer out = {0};

    if (began)
        buffer_append_string(&out, "The unfinished transaction was not sent.\n");
    terminal_notify(STDERR_FILENO, &out);
    editor_remember(shell->editor, buffer_text(&shell->request));
    buffer_clear(&shell->request);
}

bool shell_run(struct runner *runner, struct error *error)
{
    static const char *const prompts[] = {
        [SCRIPT_EMPTY] = "weir> ", [SCRIPT_OPEN_STATEMENT] = "  ... ", [SCRIPT_OPEN_TRANSACTION] = "weir* "};
    struct shell shell = {.runner = runner, .editor = editor_open(runner->connection.stop_fd, error)};
    bool began = false;

    if (shell.editor == NULL)
        return false;
    greet(weir_client_server(runner->connection.client));
    while (!shell.ended) {
        enum script_state state = script_state(buffer_text(&shell.request));
        struct text line;
        began = state == SCRIPT_OPEN_TRANSACTION || (began && state != SCRIPT_EMPTY);
        enum editor_outcome outcome = editor_read(shell.editor, prompts[state], &line);
        if (outcome == EDITOR_LINE)
            take_line(&shell, line, state);
        shell.ended = shell.ended || outcome == EDITOR_ENDED;
        if (outcome == EDITOR_CLEARED || shell.ended)
            drop_request(&shell, began);
    }
    editor_close(shell.editor);
    buffer_free(&shell.request);
    return true;
}
