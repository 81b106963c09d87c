/* What the tests of the commands share. */
#pragma once

#include "base/buffer.h"
#include "cli/arguments.h"
#include "tests/unit/unit.h"

#define MAX_WORDS 10

/* As the program does at its start, so that widths are known. */
void support_use_utf8(void);
/* Checks that `out` holds just `expected`, and frees it. */
void support_expect_text(const char *name, struct buffer *out, const char *expected);
/* Parses words that end with NULL. */
bool support_parse(struct arguments *arguments, const struct flag *flags, const char *const *words,
                   struct error *error);
/* Checks that the message or hint holds `expected`. */
void support_expect_error(const char *name, bool succeeded, const struct error *error, const char *expected);
