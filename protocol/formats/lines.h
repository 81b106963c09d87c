/* Lines that name their target: {"into": NAME, "op": "insert" | "upsert" | "delete", "row": {...} | [...]}. */
#pragma once

#include "protocol/formats/decoder.h"
#include "protocol/formats/json_reader.h"

/* Describes the table or stream `name`. What *target points to lasts until lines_read returns. */
typedef void lines_lookup_fn(void *context, const char *name, struct input_target *target);

/* Consecutive lines with one target and one operation. */
struct line_run {
    const char *into; /* in the records' arena. NULL for lines that name no target: all of them are rejections */
    bool remove;
    struct records records;
};

/* Borrows from the reader that read it. */
struct addressed_line {
    struct text raw;
    struct text into; /* empty unless it names a target */
    bool remove;
    const struct json_item *row;
    size_t field_count;
    bool good;
    struct error why; /* unless it is good */
};

/* Takes one line apart, and returns whether it is good. */
bool lines_read_address(struct json_reader *reader, struct text raw, struct addressed_line *line);

/* Decodes the run at the start of `input` into the zeroed *run, and sets *consumed, which is more than 0 unless the
 * input is empty. A later line that does not start with "{" ends the run. `input` is whole lines, the last with or
 * without its line end. *line counts the lines consumed so far. Fails only when memory runs out. The caller frees the
 * records either way. */
bool lines_read(struct text input, int64_t *line, lines_lookup_fn *lookup, void *context, struct line_run *run,
                size_t *consumed, struct error *error);
