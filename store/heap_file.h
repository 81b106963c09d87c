/* The contents of one file of heap_vfs.h, in chunks, so that growing copies nothing. One thread at a time. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Starts zeroed. */
struct heap_file {
    char **chunks;
    size_t count;
    size_t capacity;
    size_t size;
};

/* What lies past the end reads as zeros. Returns whether all of it was there. */
bool heap_file_read(const struct heap_file *file, void *bytes, size_t size, size_t offset);
/* False when memory runs out. */
bool heap_file_write(struct heap_file *file, const void *bytes, size_t size, size_t offset);
/* Only ever shrinks. At 0 the file holds no memory. */
void heap_file_truncate(struct heap_file *file, size_t size);

/* Where chunk `index` is, for good; NULL if the file is shorter and may not or cannot `extend`. */
#define HEAP_CHUNK_BYTES 32768
char *heap_file_chunk(struct heap_file *file, size_t index, bool extend);
