/* What the decoder makes of one message, or of the start of a file, as the JSON of docs/protocol.md. Any thread. */
#pragma once

#include "base/bounds.h"
#include "protocol/formats/decoder.h"
#include "store/table.h"

#define MAX_SAMPLE_BYTES MIB /* of a larger one, only the start is read */
#define MAX_SAMPLE_ROWS 20   /* that are listed; likewise of the bad ones */

/* All of it is borrowed. */
struct sample {
    struct message message;
    bool is_message; /* and not a file */
    bool partial;    /* it is the start of a file, cut anywhere */
    const struct input_option *options;
    size_t option_count;
    const struct table *table;       /* the target, if it exists */
    const struct input_target *plan; /* unless NULL, it is read for this target instead */
};

/* These append members to an open object that has some already. */

/* "sample" is the message itself, with its bytes if `echoes`. The others say what it holds, or why it is refused.
 * Returns false if it holds no row, good or bad, and is not refused: so it is blank, or a header alone. */
bool sample_describe(const struct sample *sample, bool echoes, struct buffer *json);
/* Likewise for rows that need no decoding, where "sample" is null. */
void sample_describe_records(const struct records *records, const struct table *table, struct buffer *json);
