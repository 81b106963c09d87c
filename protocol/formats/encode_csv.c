#include "protocol/formats/encode_csv.h"

#include "base/number.h"
#include "protocol/formats/encode_format.h"

static bool is_one_of(char byte, const char *set)
{
    return byte != '\0' && strchr(set, byte) != NULL;
}

/* A spreadsheet runs a field that starts with one of these marks, unless it is a plain number. */
static bool looks_like_formula(struct text text)
{
    struct text trimmed = text_trim(text);
    double number = 0;

    if (text.size > 0 && is_one_of(text.bytes[0], "\t\r"))
        return true;
    return trimmed.size > 0 && is_one_of(trimmed.bytes[0], "=+-@") && !number_parse_real(text, &number);
}

/* Empty text is quoted to tell it from NULL, and so are the separators that spreadsheets use in other countries. */
static bool needs_quotes(struct text text)
{
    for (size_t i = 0; i < text.size; i++) {
        if (is_one_of(text.bytes[i], ",;|\t\"\r\n"))
            return true;
    }
    return text.size == 0 || text_trim(text).size != text.size;
}

void csv_append_text(struct buffer *out, struct text text)
{
    struct buffer guarded = {0};

    if (looks_like_formula(text)) {
        buffer_append_byte(&guarded, '\'');
        buffer_append(&guarded, text.bytes, text.size);
        out->failed = out->failed || guarded.failed;
        text = buffer_text(&guarded);
    }
    if (needs_quotes(text))
        buffer_append_quoted(out, text, '"');
    else
        buffer_append(out, text.bytes, text.size);
    buffer_free(&guarded);
}

static void append_header(struct encoder *encoder, enum framing framing, struct buffer *out)
{
    for (uint32_t i = 0; i < encoder->column_count && encoder->options.header && framing != FRAMING_LINES; i++) {
        csv_append_text(out, text_of(encoder->columns[i].name));
        buffer_append_byte(out, (char)(i + 1 < encoder->column_count ? encoder->options.delimiter : '\n'));
    }
}

static void append_preamble(struct encoder *encoder, struct buffer *out)
{
    append_header(encoder, FRAMING_DOCUMENT, out);
}

static bool append_row(struct encoder *encoder, const struct batch *rows, uint32_t row, struct buffer *out,
                       struct error *error)
{
    (void)error;
    for (uint32_t i = 0; i < encoder->column_count; i++) {
        struct value value = batch_get(rows, row, i);
        if (i > 0)
            buffer_append_byte(out, encoder->options.delimiter);
        if (value_has_bytes(value))
            csv_append_text(out, encoder_plain_text(encoder, value, i));
        else if (value.kind != VALUE_NULL)
            encoder_append_scalar(encoder, value, i, out);
    }
    return true;
}

const struct output_format csv_output = {
    .content_types = {"text/csv", "text/csv", "text/csv"},
    .append_preamble = append_preamble,
    .append_head = append_header,
    .append_row = append_row,
    .after_row = {"\n", "\n", "\n"},
};
