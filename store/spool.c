#include "store/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

struct batch_header {
    uint32_t row_count;
    uint32_t heap_size;
};

struct spool *spool_new(const char *data_path, char **name, struct error *error)
{
    struct spool *spool = calloc(1, sizeof *spool);
    char *path = NULL;

    if (spool == NULL || asprintf(&path, "%s-spool-XXXXXX", data_path) < 0) {
        free(spool);
        error_no_memory(error);
        return NULL;
    }
    if ((spool->fd = mkostemp(path, O_CLOEXEC)) < 0) {
        error_set(error, ERROR_UNAVAILABLE, "cannot make a file beside the data file: %s", strerror(errno));
        free(spool);
        free(path);
        return NULL;
    }
    if (name != NULL) {
        *name = path;
    } else {
        unlink(path);
        free(path);
    }
    return spool;
}

void spool_free(struct spool *spool)
{
    if (spool != NULL)
        close(spool->fd);
    free(spool);
}

bool spool_read(struct spool *spool, void *bytes, size_t size, struct error *error)
{
    if (size > 0 && pread(spool->fd, bytes, size, spool->read_at) != (ssize_t)size)
        return error_set(error, ERROR_UNAVAILABLE, "cannot read back a temporary file");
    spool->read_at += (int64_t)size;
    return true;
}

bool spool_write_batch(struct spool *spool, const struct batch *rows)
{
    struct batch_header header = {rows->row_count, (uint32_t)rows->heap.size};
    size_t cells = (size_t)rows->row_count * rows->column_count;
    const struct iovec parts[] = {{&header, sizeof header},
                                  {rows->kinds, cells},
                                  {rows->slots, cells * sizeof *rows->slots},
                                  {rows->heap.bytes, rows->heap.size}};
    size_t size = 0;

    for (size_t i = 0; i < COUNT_OF(parts); i++)
        size += parts[i].iov_len;
    if (pwritev(spool->fd, parts, COUNT_OF(parts), spool->size) != (ssize_t)size)
        return false;
    spool->size += (int64_t)size;
    return true;
}

bool spool_read_batch(struct spool *spool, struct batch *rows, struct error *error)
{
    struct batch_header header = {0};

    batch_clear(rows);
    if (!spool_read(spool, &header, sizeof header, error))
        return false;
    if (!batch_reserve(rows, header.row_count, (size_t)header.heap_size + 1))
        return error_no_memory(error);
    size_t cells = (size_t)header.row_count * rows->column_count;
    rows->row_count = header.row_count;
    rows->heap.size = rows->finished_heap_size = header.heap_size;
    return spool_read(spool, rows->kinds, cells, error) &&
           spool_read(spool, rows->slots, cells * sizeof *rows->slots, error) &&
           spool_read(spool, rows->heap.bytes, header.heap_size, error);
}
