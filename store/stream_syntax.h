/* The parts of stream statements that SQLite does not know: column types, and the list of options. */
#pragma once

#include "store/sql/rewrite.h"
#include "store/sql/script.h"
#include "store/table.h"

/* Checks the type in "name TYPE [constraints]" and edits it into its declaration. */
bool stream_syntax_column(const struct script *script, struct rewrite *rewrite, struct span definition, enum type *type,
                          struct error *error);

/* Checks "name = value, ...", applies it to *options, and appends it to `json` as members that each start with a comma.
 */
bool stream_syntax_options(const struct script *script, struct span list, struct stream_options *options,
                           struct arena *arena, struct buffer *json, struct error *error);

/* Sets an ERROR_SYNTAX that says what was expected at `token`, and returns false. */
bool stream_syntax_expect(const struct script *script, const struct token *token, const char *expected,
                          struct error *error);
