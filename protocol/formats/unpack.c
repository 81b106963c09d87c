#include "protocol/formats/unpack.h"

static bool is_direct(const struct unpacker *unpacker)
{
    return unpacker->gunzip == NULL && !unpacker->charset.converts;
}

static bool inflate_part(struct unpacker *unpacker, struct text *input, bool last, size_t part_bytes,
                         struct error *error)
{
    size_t most = part_bytes > 0 ? part_bytes : MAX_UNPACKED_BYTES + 1;
    size_t before = unpacker->inflated.size;

    if (!gunzip_run(unpacker->gunzip, input, last, most, &unpacker->inflated, error))
        return false;
    unpacker->has_more = unpacker->inflated.size - before == most;
    if (!unpacker->has_more || part_bytes > 0)
        return true;
    (void)error_too_large(error, "the gzip data unpacks to more than the limit of %zu MiB", MAX_UNPACKED_BYTES / MIB);
    return error_hint(error, "`weir load` takes files of any size");
}

/* Sets *size to the bytes that it has taken. */
static bool convert(struct unpacker *unpacker, struct text bytes, bool last, size_t *size, struct error *error)
{
    if (!unpacker->has_charset && !last && !charset_can_tell(bytes))
        return true;
    if (!unpacker->has_charset && !charset_open(&unpacker->charset, unpacker->encoding, bytes, error))
        return false;
    unpacker->has_charset = true;
    if (!is_direct(unpacker))
        *size = charset_convert(&unpacker->charset, bytes, last, &unpacker->text);
    return !unpacker->text.failed || error_no_memory(error);
}

bool unpack(struct unpacker *unpacker, struct text *input, bool last, size_t part_bytes, struct text *text,
            struct error *error)
{
    size_t size = 0;

    if (!unpacker->has_charset && unpacker->gunzip == NULL && gunzip_recognises(*input) &&
        (unpacker->gunzip = gunzip_new()) == NULL)
        return error_no_memory(error);
    if (unpacker->gunzip == NULL) {
        if (!convert(unpacker, *input, last, &size, error))
            return false;
        input->bytes += size, input->size -= size;
    } else {
        if (!inflate_part(unpacker, input, last, part_bytes, error) ||
            !convert(unpacker, buffer_text(&unpacker->inflated), last && !unpacker->has_more, &size, error))
            return false;
        buffer_consume(&unpacker->inflated, size);
    }
    *text = unpacker->has_charset && is_direct(unpacker) ? *input : buffer_text(&unpacker->text);
    return true;
}

void unpack_drop(struct unpacker *unpacker, struct text *input, size_t size)
{
    if (is_direct(unpacker))
        input->bytes += size, input->size -= size;
    else
        buffer_consume(&unpacker->text, size);
}

void unpack_reset(struct unpacker *unpacker)
{
    gunzip_free(unpacker->gunzip);
    charset_close(&unpacker->charset);
    buffer_free(&unpacker->inflated);
    buffer_free(&unpacker->text);
    *unpacker = (struct unpacker){.encoding = unpacker->encoding};
}

struct text unpack_skip_mark(struct text text)
{
    static const char mark[] = "\xEF\xBB\xBF";

    return text_starts_with(text, mark) ? (struct text){text.bytes + strlen(mark), text.size - strlen(mark)} : text;
}
