/* The text of --help. */
#pragma once

#include "base/buffer.h"
#include "cli/command.h"

void help_append_overview(struct buffer *out, const struct command *const *commands, size_t count);
void help_append_command(struct buffer *out, const struct command *command);
