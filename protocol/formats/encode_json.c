/* An object for each row: in an array, or one to a line. */
#include "base/json.h"
#include "protocol/formats/encode_format.h"
#include "protocol/formats/json_check.h"

static void append_head(struct encoder *encoder, enum framing framing, struct buffer *out)
{
    (void)encoder;
    if (framing == FRAMING_DOCUMENT)
        buffer_append_byte(out, '[');
}

/* In valid JSON a line end can only be white space. */
static void append_on_one_line(struct buffer *out, struct text json)
{
    size_t start = out->size;

    buffer_append(out, json.bytes, json.size);
    for (size_t i = start; i < out->size; i++) {
        if (text_is_space(out->bytes[i]))
            out->bytes[i] = ' ';
    }
}

static bool append_row(struct encoder *encoder, const struct batch *rows, uint32_t row, struct buffer *out,
                       struct error *error)
{
    struct error ignored;

    (void)error;
    buffer_append_byte(out, '{');
    for (uint32_t i = 0; i < encoder->column_count; i++) {
        struct value value = batch_get(rows, row, i);
        if (i > 0)
            buffer_append_byte(out, ',');
        json_append_string(out, text_of(encoder->columns[i].name));
        buffer_append_byte(out, ':');
        /* A table's JSON column may hold any text. */
        if (encoder->columns[i].type == TYPE_JSON && value.kind == VALUE_TEXT &&
            json_check(value_bytes(value), &ignored))
            append_on_one_line(out, value_bytes(value));
        else
            encoder_append_scalar(encoder, value, i, out);
    }
    buffer_append_byte(out, '}');
    return true;
}

const struct output_format json_output = {
    .content_types = {"application/json", "application/x-ndjson", "application/json"},
    .append_head = append_head,
    .append_row = append_row,
    .between_rows = {[FRAMING_DOCUMENT] = ","},
    .after_row = {[FRAMING_LINES] = "\n"},
    .tail = {[FRAMING_DOCUMENT] = "]"},
};
