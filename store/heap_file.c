#include "store/heap_file.h"

#include "base/buffer.h"

#include <stdlib.h>

char *heap_file_chunk(struct heap_file *file, size_t index, bool extend)
{
    while (file->count <= index) {
        if (!extend || !ARRAY_RESERVE(file->chunks, file->capacity, file->count + 1) ||
            (file->chunks[file->count] = calloc(1, HEAP_CHUNK_BYTES)) == NULL)
            return NULL;
        file->count++;
    }
    return file->chunks[index];
}

bool heap_file_read(const struct heap_file *file, void *bytes, size_t size, size_t offset)
{
    size_t present = offset < file->size ? MIN(size, file->size - offset) : 0;

    for (size_t done = 0, part = 0; done < present; done += part) {
        size_t at = offset + done;
        part = MIN(present - done, HEAP_CHUNK_BYTES - at % HEAP_CHUNK_BYTES);
        memcpy((char *)bytes + done, file->chunks[at / HEAP_CHUNK_BYTES] + at % HEAP_CHUNK_BYTES, part);
    }
    memset((char *)bytes + present, 0, size - present);
    return present == size;
}

bool heap_file_write(struct heap_file *file, const void *bytes, size_t size, size_t offset)
{
    for (size_t done = 0, part = 0; done < size; done += part) {
        size_t at = offset + done;
        char *chunk = heap_file_chunk(file, at / HEAP_CHUNK_BYTES, true);
        if (chunk == NULL)
            return false;
        part = MIN(size - done, HEAP_CHUNK_BYTES - at % HEAP_CHUNK_BYTES);
        memcpy(chunk + at % HEAP_CHUNK_BYTES, (const char *)bytes + done, part);
        file->size = MAX(file->size, at + part);
    }
    return true;
}

void heap_file_truncate(struct heap_file *file, size_t size)
{
    file->size = MIN(file->size, size);
    while (file->count > (file->size + HEAP_CHUNK_BYTES - 1) / HEAP_CHUNK_BYTES)
        free(file->chunks[--file->count]);
    if (file->count == 0) {
        free(file->chunks);
        *file = (struct heap_file){0};
    }
}
