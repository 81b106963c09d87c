/* A whole result, written as a table, CSV or JSON Lines. */
#pragma once

#include "cli/display.h"
#include "cli/grid.h"

enum format { FORMAT_TABLE, FORMAT_CSV, FORMAT_JSONL };

struct output {
    int fd;
    enum format format;
    bool escapes; /* a terminal reads it, so CSV and JSON are escaped as a table always is */
    struct style style;
};

struct output output_standard(void);
const char *output_format_name(enum format format);
bool output_parse_format(struct text name, enum format *format, struct error *error);

/* These fail as terminal_write does, and also give up quietly when a stop signal is pending. */
bool output_grid(const struct output *output, const struct grid *grid, struct error *error);
/* A table is followed by its number of rows, and stands for a write by saying how many it changed. */
bool output_result(const struct output *output, const struct weir_result *result, struct error *error);
