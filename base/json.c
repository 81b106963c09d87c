#include "base/json.h"

#include "base/base64.h"
#include "base/instant.h"
#include "base/number.h"

#include <endian.h>
#include <math.h>

static void append_escape(struct buffer *out, unsigned char c)
{
    if (c == '"' || c == '\\')
        buffer_printf(out, "\\%c", c);
    else if (c == '\n' || c == '\r' || c == '\t')
        buffer_append_string(out, c == '\n' ? "\\n" : c == '\r' ? "\\r" : "\\t");
    else
        buffer_printf(out, "\\u%04x", c < 0x20 ? c : 0xFFFD);
}

void json_append_string(struct buffer *out, struct text text)
{
    size_t written = 0;

    buffer_append_byte(out, '"');
    for (size_t at = 0; at < text.size;) {
        unsigned char c = (unsigned char)text.bytes[at];
        size_t plain = c < 0x80 ? c >= 0x20 && c != '"' && c != '\\'
                                : text_utf8_size((struct text){text.bytes + at, text.size - at});
        at += plain;
        if (plain == 0) {
            buffer_append(out, text.bytes + written, at - written);
            append_escape(out, c);
            written = ++at;
        }
    }
    if (written < text.size)
        buffer_append(out, text.bytes + written, text.size - written);
    buffer_append_byte(out, '"');
}

static void append_samples(struct buffer *out, struct text packed)
{
    char digits[NUMBER_TEXT_BYTES];
    uint32_t sample = 0;

    buffer_append_byte(out, '[');
    for (size_t at = 0; at < packed.size; at += sizeof sample) {
        memcpy(&sample, packed.bytes + at, sizeof sample);
        if (at > 0)
            buffer_append_byte(out, ',');
        buffer_append(out, digits, number_format_integer((int32_t)le32toh(sample), digits));
    }
    buffer_append_byte(out, ']');
}

void json_append_value(struct buffer *out, struct value value, enum type column_type)
{
    char digits[MAX(NUMBER_TEXT_BYTES, INSTANT_TEXT_BYTES + 1)];

    if (value.kind == VALUE_INTEGER) {
        buffer_append(out, digits, number_format_integer(value.integer, digits));
    } else if (value.kind == VALUE_REAL && !isnan(value.real)) {
        buffer_append(out, digits, number_format_real(value.real, digits));
    } else if (value.kind == VALUE_TEXT) {
        json_append_string(out, value_bytes(value));
    } else if (value.kind == VALUE_TIME) {
        json_append_string(out, instant_format(instant_from_ns(value.integer), digits));
    } else if (value.kind != VALUE_BLOB) {
        buffer_append_string(out, "null");
    } else if (column_type == TYPE_SAMPLES && value.size % sizeof(int32_t) == 0) {
        append_samples(out, value_bytes(value));
    } else {
        buffer_append_string(out, "{\"base64\":\"");
        base64_encode(out, value_bytes(value));
        buffer_append_string(out, "\"}");
    }
}

void json_append_error(struct buffer *out, const struct error *error)
{
    buffer_printf(out, "{\"code\":\"%s\",\"message\":", error_code_name(error->code));
    json_append_string(out, text_of(error->message));
    buffer_append_string(out, ",\"hint\":");
    json_append_string(out, text_of(error->hint));
    if (error->position > 0)
        buffer_printf(out, ",\"position\":%u", error->position);
    buffer_append_string(out, error->not_applied ? ",\"not_applied\":true}" : "}");
}

void json_append_member(struct buffer *out, const char *key, const char *value)
{
    if (value == NULL)
        return;
    buffer_printf(out, ",\"%s\":", key);
    json_append_string(out, text_of(value));
}
