#include "store/transcript.h"

#include "base/bounds.h"
#include "base/buffer.h"
#include "store/spool.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* More than a commit of streamed rows usually takes, so those never touch the disk twice. */
#define MAX_HELD_BYTES (16 * MIB)

struct transcript {
    const char *data_path;
    struct spool *spool; /* NULL while all of it is in `held` */
    struct buffer held;  /* with a spool, what was last read */
};

struct transcript *transcript_new(const char *data_path)
{
    struct transcript *transcript = calloc(1, sizeof *transcript);

    if (transcript != NULL)
        transcript->data_path = data_path;
    return transcript;
}

void transcript_free(struct transcript *transcript)
{
    if (transcript == NULL)
        return;
    spool_free(transcript->spool);
    buffer_free(&transcript->held);
    free(transcript);
}

uint64_t transcript_size(const struct transcript *transcript)
{
    return transcript->spool ? (uint64_t)transcript->spool->size : transcript->held.size;
}

static bool write_out(struct spool *spool, struct text bytes, struct error *error)
{
    errno = ENOSPC; /* what a short write means */
    if (pwrite(spool->fd, bytes.bytes, bytes.size, spool->size) != (ssize_t)bytes.size)
        return error_set(error, ERROR_UNAVAILABLE, "cannot keep a large commit beside the data file: %s",
                         strerror(errno));
    spool->size += (int64_t)bytes.size;
    return true;
}

static bool spill(struct transcript *transcript, struct error *error)
{
    struct spool *spool = spool_new(transcript->data_path, NULL, error);

    if (spool == NULL || !write_out(spool, buffer_text(&transcript->held), error)) {
        spool_free(spool);
        return false;
    }
    transcript->spool = spool;
    buffer_free(&transcript->held);
    return true;
}

bool transcript_append(struct transcript *transcript, struct text bytes, struct error *error)
{
    if (transcript->spool == NULL && transcript->held.size + bytes.size > MAX_HELD_BYTES && !spill(transcript, error))
        return false;
    if (transcript->spool != NULL)
        return write_out(transcript->spool, bytes, error);
    transcript->held.failed = false;
    buffer_append(&transcript->held, bytes.bytes, bytes.size);
    return !transcript->held.failed || error_no_memory(error);
}

void transcript_truncate(struct transcript *transcript, uint64_t size)
{
    if (transcript->spool != NULL && size > 0) {
        transcript->spool->size = (int64_t)size;
        return;
    }
    spool_free(transcript->spool);
    transcript->spool = NULL;
    transcript->held.size = size;
}

bool transcript_read(struct transcript *transcript, uint64_t offset, size_t size, struct text *bytes,
                     struct error *error)
{
    struct buffer *held = &transcript->held;

    if (offset > transcript_size(transcript) || size > transcript_size(transcript) - offset)
        return error_set(error, ERROR_INVALID, "a commit in the cluster's log ends too soon");
    if (size == 0 || transcript->spool == NULL) {
        *bytes = (struct text){size ? held->bytes + offset : "", size};
        return true;
    }
    buffer_clear(held);
    if (!buffer_reserve(held, size))
        return error_no_memory(error);
    transcript->spool->read_at = (int64_t)offset;
    *bytes = (struct text){held->bytes, size};
    return spool_read(transcript->spool, held->bytes, size, error);
}
