/* Reads one file of a watched folder in parts, and notices if it is being written. One thread at a time. */
#pragma once

#include "server/connect/transports/folder_scan.h"

/* The first bytes of a file. */
struct prefix {
    uint64_t size;
    uint32_t checksum; /* CRC-32 */
};

enum reading_outcome {
    READING_COMPARES, /* step again */
    READING_HAS_PART,
    READING_MUST_WAIT, /* it is still being written, or is gone. No part has been given */
    READING_FAILED,
};

/* Starts zeroed but for its first four members. */
struct reading {
    const struct file_sighting *file;
    bool may_end_in_a_line; /* it has been still for so long that a last line needs no line end */
    struct prefix known;    /* what was read of a file of this name before */
    bool omits_known;       /* if it starts the same, the parts begin after that */

    bool opened, has_parts;
    int descriptor;
    bool compared;
    bool starts_the_same;
    bool extends_a_line; /* and its last line then has grown since */
    struct prefix read;
    struct buffer part;
};

/* Blocks. `root` and `path` are as for folder_open. The last part is the one that makes `read` the file's size. */
enum reading_outcome reading_step(struct reading *reading, const char *root, const char *path, struct error *error);
/* Leaves it zeroed. */
void reading_close(struct reading *reading);
