/* What a source stores about each file of its folder. The key is FOLDER/NAME, and the value
 *     INODE SIZE MODIFIED_NS BYTES_READ CRC32 [RECORDS begun|whole]
 * in decimal. A file that starts with the bytes that were read goes on after those records, whether it has grown or was
 * left half stored. */
#pragma once

#include "server/connect/transports/folder_read.h"

#define MAX_NOTE_BYTES 160

struct file_note {
    struct stamp stamp;
    struct prefix read;
    uint64_t records;
    bool whole;
};

/* Zeroed if the value has NULL bytes. */
struct file_note file_note_parse(struct text value);
/* The source adds the last two words, as it does for any parcel that is `counted`. */
void file_note_format(struct stamp stamp, struct prefix read, char value[MAX_NOTE_BYTES]);
