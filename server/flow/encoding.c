/* An integer is eight bytes, the highest first, with the sign bit turned. An instant is that of its seconds, and four
 * bytes of nanoseconds. A value is its kind, then for a number its eight bytes likewise, and for text or a blob four
 * bytes of size and the bytes. state.h has the contracts. */
#include "server/flow/state.h"

#include <endian.h>

#define SIGN_BIT (UINT64_C(1) << 63)

static void encode_small(struct buffer *out, uint32_t number)
{
    number = htobe32(number);
    buffer_append(out, &number, sizeof number);
}

void encode_integer(struct buffer *out, int64_t integer)
{
    uint64_t bits = htobe64((uint64_t)integer ^ SIGN_BIT);

    buffer_append(out, &bits, sizeof bits);
}

void encode_instant(struct buffer *out, struct instant instant)
{
    encode_integer(out, instant.seconds);
    encode_small(out, (uint32_t)instant.nanoseconds);
}

void encode_value(struct buffer *out, struct value value)
{
    buffer_append_byte(out, (char)value.kind);
    if (value_has_bytes(value)) {
        encode_small(out, value.size);
        buffer_append(out, value.bytes, value.size);
    } else if (!value_is_missing(value)) {
        encode_integer(out, value.integer);
    }
}

/* value_append_key's bytes, but for the number or size after the kind, which is turned as in encode_value. */
void encode_key(struct buffer *out, struct value value, enum collation collation)
{
    size_t start = out->size + 1;
    uint64_t number = 0;
    uint32_t size = 0;

    value_append_key(out, value, collation);
    if (out->failed || value_is_missing(value))
        return;
    if (value_has_bytes(value)) {
        memcpy(&size, out->bytes + start, sizeof size);
        size = htobe32(size);
        memcpy(out->bytes + start, &size, sizeof size);
    } else {
        memcpy(&number, out->bytes + start, sizeof number);
        number = htobe64(number ^ SIGN_BIT);
        memcpy(out->bytes + start, &number, sizeof number);
    }
}

void encode_row(struct buffer *out, const struct batch *rows, uint32_t row)
{
    for (uint32_t i = 0; i < rows->column_count; i++)
        encode_value(out, batch_get(rows, row, i));
}

struct text decode_bytes(struct decoder *in, size_t size)
{
    struct text bytes = {in->rest.bytes, size};

    if ((in->failed = in->failed || size > in->rest.size))
        return text_of("");
    in->rest = (struct text){in->rest.bytes + size, in->rest.size - size};
    return bytes;
}

static uint64_t decode_unsigned(struct decoder *in, size_t size)
{
    struct text bytes = decode_bytes(in, size);
    uint64_t number = 0;

    for (size_t i = 0; i < bytes.size; i++)
        number = number << 8 | (uint8_t)bytes.bytes[i];
    return number;
}

int64_t decode_integer(struct decoder *in)
{
    uint64_t bits = decode_unsigned(in, sizeof bits);

    return in->failed ? 0 : (int64_t)(bits ^ SIGN_BIT);
}

struct instant decode_instant(struct decoder *in)
{
    int64_t seconds = decode_integer(in);

    return (struct instant){seconds, (int32_t)(decode_unsigned(in, sizeof(uint32_t)) % NS_PER_SECOND)};
}

struct value decode_value(struct decoder *in)
{
    uint64_t kind = decode_unsigned(in, 1);

    if (kind == VALUE_TEXT || kind == VALUE_BLOB) {
        struct text bytes = decode_bytes(in, decode_unsigned(in, sizeof(uint32_t)));
        return kind == VALUE_TEXT ? value_text(bytes) : value_blob(bytes);
    }
    if (kind == VALUE_INTEGER || kind == VALUE_REAL)
        return (struct value){.kind = (enum value_kind)kind, .integer = decode_integer(in)};
    in->failed = in->failed || kind != VALUE_NULL;
    return value_null();
}

void decode_cells(struct decoder *in, uint32_t count, struct batch *rows)
{
    for (uint32_t i = 0; i < count; i++)
        batch_put(rows, decode_value(in));
}
