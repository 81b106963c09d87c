#include "protocol/formats/gunzip.h"

#include "base/bounds.h"

#include <stdlib.h>

#define ZLIB_CONST
#include <zlib.h>

#define STEP_BYTES (256 * KIB)
#define GZIP_WINDOW_BITS (MAX_WBITS + 16)

struct gunzip {
    z_stream stream;
    bool in_member;
};

bool gunzip_recognises(struct text start)
{
    return text_starts_with(start, "\x1F\x8B");
}

struct gunzip *gunzip_new(void)
{
    struct gunzip *gunzip = calloc(1, sizeof *gunzip);

    if (gunzip != NULL && inflateInit2(&gunzip->stream, GZIP_WINDOW_BITS) == Z_OK)
        return gunzip;
    free(gunzip);
    return NULL;
}

/* Tapes and some archivers pad a file with NULs. */
static bool enter_member(struct gunzip *gunzip, struct text *input)
{
    while (!gunzip->in_member && input->size > 0 && input->bytes[0] == '\0')
        input->bytes++, input->size--;
    gunzip->in_member |= input->size > 0;
    return gunzip->in_member;
}

/* Returns zlib's status. */
static int inflate_step(z_stream *stream, struct text *input, size_t most, struct buffer *out)
{
    size_t given = MIN(input->size, STEP_BYTES);
    size_t room = MIN(most, STEP_BYTES);

    stream->next_out = (Bytef *)buffer_reserve(out, room);
    if (stream->next_out == NULL)
        return Z_MEM_ERROR;
    stream->avail_out = (uInt)room;
    stream->next_in = (const Bytef *)input->bytes;
    stream->avail_in = (uInt)given;
    int status = inflate(stream, Z_NO_FLUSH);
    out->size += room - stream->avail_out;
    input->bytes += given - stream->avail_in;
    input->size -= given - stream->avail_in;
    return status;
}

bool gunzip_run(struct gunzip *gunzip, struct text *input, bool last, size_t most, struct buffer *out,
                struct error *error)
{
    for (size_t end = out->size + most; out->size < end && enter_member(gunzip, input);) {
        int status = inflate_step(&gunzip->stream, input, end - out->size, out);
        if (status == Z_MEM_ERROR)
            return error_no_memory(error);
        if (status == Z_BUF_ERROR && !last)
            break;
        if (status != Z_OK && status != Z_STREAM_END) {
            const char *cause = gunzip->stream.msg ? gunzip->stream.msg : "it stops short";
            error_fill(error, ERROR_INVALID, "the gzip data is %s: %s", status == Z_BUF_ERROR ? "truncated" : "damaged",
                       cause);
            return error_hint(error, "fetch or pack the file again");
        }
        if (status == Z_STREAM_END) {
            inflateReset(&gunzip->stream);
            gunzip->in_member = false;
        }
    }
    return true;
}

void gunzip_free(struct gunzip *gunzip)
{
    if (gunzip != NULL)
        inflateEnd(&gunzip->stream);
    free(gunzip);
}
