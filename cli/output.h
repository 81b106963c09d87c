/* A result, written whole or piece by piece as a table, CSV or JSON Lines. */
#pragma once

#include "base/arena.h"
#include "cli/table.h"

enum format { FORMAT_TABLE, FORMAT_CSV, FORMAT_JSONL };

struct output {
    int fd;
    enum format format;
    bool escapes; /* a terminal reads it, so CSV and JSON are escaped as a table always is */
    struct style style;
};

/* What lasts from one piece of a result to the next. Starts zeroed but for `output`. */
struct writer {
    const struct output *output;
    const struct grid *grid; /* the piece being written */
    bool started;
    uint64_t row_count;
    struct table table;
    struct arena arena;
    const char **keys; /* of JSON objects */
    struct buffer line, scratch, out;
};

struct output output_standard(void);
const char *output_format_name(enum format format);
bool output_parse_format(struct text name, enum format *format, struct error *error);

/* These fail as terminal_write does, and also give up quietly when a stop signal is pending. */
bool output_grid(const struct output *output, const struct grid *grid, struct error *error);
/* A table takes its widths from the first piece. It is followed by its number of rows, and stands for a write by saying
 * how many it changed. */
bool output_piece(struct writer *writer, const struct weir_result *piece, bool last, struct error *error);
void output_free_writer(struct writer *writer);
