#include "server/connect/transports/folder_note.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

struct file_note file_note_parse(struct text value)
{
    char text[MAX_NOTE_BYTES] = "", *at = text;
    struct file_note note = {0};

    if (value.bytes == NULL || value.size >= sizeof text)
        return note;
    memcpy(text, value.bytes, value.size);
    note.stamp.inode = strtoull(at, &at, 10);
    note.stamp.size = strtoull(at, &at, 10);
    note.stamp.modified_ns = strtoll(at, &at, 10);
    note.read.size = strtoull(at, &at, 10);
    note.read.checksum = (uint32_t)strtoull(at, &at, 10);
    note.records = strtoull(at, &at, 10);
    note.whole = strcmp(at, " begun") != 0;
    return note;
}

void file_note_format(struct stamp stamp, struct prefix read, char value[MAX_NOTE_BYTES])
{
    (void)snprintf(value, MAX_NOTE_BYTES, "%" PRIu64 " %" PRIu64 " %" PRId64 " %" PRIu64 " %" PRIu32, stamp.inode,
                   stamp.size, stamp.modified_ns, read.size, read.checksum);
}
