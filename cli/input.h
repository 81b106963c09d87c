/* The input options as flags, for `load` and `sim replay`. The server judges their values. */
#pragma once

#include "cli/arguments.h"
#include "client/weir.h"

// clang-format off
#define INPUT_FLAGS \
    {"set", "COLUMN=VALUE", .help = "give every row this value", .repeats = true}, \
    {"field", "COLUMN=FIELD", .help = "fill a column from this field", .repeats = true}, \
    {"format", "NAME", .help = "csv or json (detected)"}, \
    {"delimiter", "CHARACTER", .help = "what parts CSV fields (detected)"}, \
    {"decimal", "CHARACTER", .help = "the decimal mark"}, \
    {"encoding", "NAME", .help = "the file's character set (UTF-8)"}, \
    {"header", "true|false", .help = "whether the first CSV line names the fields"}, \
    {"null", "TEXT", .help = "how the file spells a missing value"}, \
    {"date-format", "FORMAT", .help = "as for strptime, such as %d/%m/%Y"}, \
    {"time-zone", "ZONE", .help = "of times that name none (UTC)"}, \
    {"precision", "s|ms|us|ns", .help = "the unit of numeric times (detected)"}, \
    {"records", "PATH", .help = "where a document holds its records"}, \
    {"key", "COLUMN,...", .help = "make a new target a table with this key"}, \
    {"complete", .help = "say that no older rows are to come"}
// clang-format on

struct input_options {
    struct weir_input_option *items;
    size_t count;
};

/* Gives each flag its option's name, such as "date_format" or "set.symbol". Borrows from `arguments` and `arena`. */
bool input_read_flags(const struct arguments *arguments, struct arena *arena, struct input_options *options,
                      struct error *error);
