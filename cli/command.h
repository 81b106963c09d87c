/* A subcommand is a file, and one line in the list of command.c. */
#pragma once

#include "cli/arguments.h"

enum exit_status {
    EXIT_DONE = 0,
    EXIT_FAILED = 1, /* also when rows were rejected */
    EXIT_USAGE = 2,
};

struct command {
    const char *name;
    const char *operands; /* as the usage line shows them */
    const char *summary;
    const char *details;  /* whole lines */
    const char *examples; /* whole lines */
    const struct flag *flags;
    size_t least_operands, most_operands;
    /* An error that it leaves in the zeroed *error is printed by the caller. */
    enum exit_status (*run)(const struct arguments *arguments, struct error *error);
};

extern const struct command demo_command, serve_command, sql_command, watch_command, load_command, sim_command,
    status_command, backup_command, user_command;

/* Runs the command line without its program name. May reorder `words`. */
enum exit_status command_main(const char **words, size_t count);
