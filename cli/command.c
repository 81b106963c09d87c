#include "cli/command.h"

#include "cli/help.h"
#include "cli/manual.h"
#include "cli/report.h"
#include "cli/terminal.h"

#include <unistd.h>

static const struct command *const commands[] = {
    &demo_command, &serve_command,  &sql_command,    &watch_command, &load_command,
    &sim_command,  &status_command, &backup_command, &user_command,
};

static const struct flag top_flags[] = {{.name = "version"}, {.name = "man"}, {0}};

static const struct command *find_command(const char *name, struct error *error)
{
    struct suggestion suggestion = {.wanted = text_of(name)};

    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (strcmp(commands[i]->name, name) == 0)
            return commands[i];
        suggestion_offer(&suggestion, commands[i]->name);
    }
    suggestion_offer(&suggestion, "help");
    error_fill(error, ERROR_INVALID, "unknown command \"%.80s\"", name);
    if (suggestion.best != NULL)
        error_fill_hint(error, "did you mean \"weir %s\"?", suggestion.best);
    return NULL;
}

/* The first word that is neither a flag nor a flag's value, or `count`. */
static size_t command_position(const char *const *words, size_t count)
{
    size_t at = 0;

    while (at < count && arguments_is_flag(words[at])) {
        const char *flag = words[at++];
        bool alone = strcmp(flag, "--help") == 0 || strcmp(flag, "--version") == 0 || flag[1] != '-';
        if (!alone && strchr(flag, '=') == NULL && at < count && !arguments_is_flag(words[at]))
            at++;
    }
    return at;
}

/* Of the whole program when `command` is NULL. */
static enum exit_status print_help(const struct command *command, int fd, struct error *error)
{
    struct buffer out = {0};

    if (command == NULL)
        help_append_overview(&out, commands, COUNT_OF(commands));
    else
        help_append_command(&out, command);
    return terminal_print(fd, &out, error) ? EXIT_DONE : EXIT_FAILED;
}

static enum exit_status print_version(struct error *error)
{
    struct buffer out = {0};

    buffer_append_string(&out, "weir " WEIR_VERSION "\n");
    return terminal_print(STDOUT_FILENO, &out, error) ? EXIT_DONE : EXIT_FAILED;
}

static enum exit_status print_manual(struct error *error)
{
    struct buffer out = {0};

    manual_append(&out, commands, COUNT_OF(commands));
    return terminal_print(STDOUT_FILENO, &out, error) ? EXIT_DONE : EXIT_FAILED;
}

/* `weir help [COMMAND]`, and `weir` with flags alone. */
static enum exit_status run_top(const struct arguments *arguments, struct error *error)
{
    if (arguments_text(arguments, "version", NULL) != NULL)
        return print_version(error);
    if (arguments_text(arguments, "man", NULL) != NULL)
        return print_manual(error);
    if (arguments->operand_count > 1 && strcmp(arguments->operands[1], "help") != 0) {
        const struct command *command = find_command(arguments->operands[1], error);
        return command != NULL ? print_help(command, STDOUT_FILENO, error) : EXIT_USAGE;
    }
    if (arguments->wants_help || arguments->operand_count > 0)
        return print_help(NULL, STDOUT_FILENO, error);
    print_help(NULL, STDERR_FILENO, error);
    return EXIT_USAGE;
}

static enum exit_status run_command(const struct command *command, const struct arguments *arguments,
                                    struct error *error)
{
    if (arguments->wants_help)
        return print_help(command, STDOUT_FILENO, error);
    if (arguments->operand_count < command->least_operands) {
        error_fill(error, ERROR_INVALID, "an argument is missing: weir %s %s", command->name, command->operands);
        return EXIT_USAGE;
    }
    if (arguments->operand_count > command->most_operands) {
        error_fill(error, ERROR_INVALID, "unexpected argument \"%.80s\"", arguments->operands[command->most_operands]);
        if (command->most_operands > 0)
            error_fill_hint(error, "put an argument that has spaces in quotes: weir %s %s", command->name,
                            command->operands);
        return EXIT_USAGE;
    }
    return command->run(arguments, error);
}

enum exit_status command_main(const char **words, size_t count)
{
    size_t position = command_position(words, count);
    const struct command *command = NULL;
    struct arguments arguments = {0};
    struct error error = {0};
    enum exit_status status = EXIT_USAGE;

    if (position == count || strcmp(words[position], "help") == 0) {
        if (arguments_parse(&arguments, top_flags, words, count, &error))
            status = run_top(&arguments, &error);
    } else if ((command = find_command(words[position], &error)) != NULL) {
        memmove(words + 1, words, position * sizeof *words);
        if (arguments_parse(&arguments, command->flags, words + 1, count - 1, &error))
            status = run_command(command, &arguments, &error);
    }
    if (status == EXIT_USAGE && error.hint[0] == '\0')
        error_fill_hint(&error, "see \"weir help%s%s\"", command ? " " : "", command ? command->name : "");
    if (status != EXIT_DONE && error.code != ERROR_NONE)
        report_error(&error, text_of(""));
    arguments_free(&arguments);
    return status;
}
