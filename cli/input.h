/* The input options as flags, for `load` and `sim replay`. The server judges their values. */
#pragma once

#include "cli/arguments.h"
#include "client/weir.h"

// clang-format off
#define INPUT_FLAGS \
    {"set", "COLUMN=VALUE", .help = "give every row this value", .repeats = true}, \
    {"field", "COLUMN=FIELD", .help = "fill a column from this field", .repeats = true}, \
    {"format", "NAME", .help = "csv, json, xml or line (detected)"}, \
    {"delimiter", "CHARACTER", .help = "between CSV fields (detected)"}, \
    {"decimal", ".|,", .help = "the decimal mark (detected)"}, \
    {"header", "true|false", .help = "whether the first CSV line names the fields"}, \
    {"null", "TEXT", .help = "how the file spells a missing value"}, \
    {"date-format", "FORMAT", .help = "as for strptime, such as %d/%m/%Y"}, \
    {"precision", "s|ms|us|ns", .help = "the unit of numeric times (detected)"}, \
    {"complete", .help = "nothing older is to come: fire all open windows"}, \
    {"encoding", "NAME", .help = "such as windows-1251 or shift_jis (detected)"}, \
    {"time-zone", "ZONE", .help = "of local times, such as Europe/Paris (UTC)"}, \
    {"records", "PATH", .help = "a JSONPath or XPath to the records"}, \
    {"key", "COLUMN,...", .help = "make a new target a table with this key, and upsert"}
// clang-format on

struct input_options {
    struct weir_input_option *items;
    size_t count;
};

/* Gives each flag its option's name, such as "date_format" or "set.symbol". Borrows from `arguments` and `arena`. */
bool input_read_flags(const struct arguments *arguments, struct arena *arena, struct input_options *options,
                      struct error *error);
/* Rewrites a hint that speaks of "the option date_format" so that it names the flag. */
void input_translate_hint(struct error *error);
