/* The page for `man weir`, made from the same text as `weir help`. */
#pragma once

#include "base/buffer.h"
#include "cli/command.h"

void manual_append(struct buffer *out, const struct command *const *commands, size_t count);
