/* The data port's plain lines: {"into": NAME, "op": "insert" | "upsert" | "delete", "row": {...}}. */
#pragma once

#include "protocol/formats/decoder.h"

/* Describes the table or stream `name`. What *target points to lasts until lines_read returns. */
typedef void lines_lookup_fn(void *context, const char *name, struct input_target *target);

/* Consecutive lines with one target and one operation. */
struct line_run {
    const char *into; /* in the records' arena. NULL for lines that name no target: all of them are rejections */
    bool remove;
    struct records records;
};

/* Decodes the run at the start of `input` into the zeroed *run, and sets *consumed, which is more than 0 unless the
 * input is empty. `input` is whole lines, the last with or without its line end. *line counts the lines consumed so
 * far. Fails only when memory runs out. The caller frees the records either way. */
bool lines_read(struct text input, int64_t *line, lines_lookup_fn *lookup, void *context, struct line_run *run,
                size_t *consumed, struct error *error);
