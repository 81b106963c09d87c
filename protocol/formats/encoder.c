#include "protocol/formats/encoder.h"

#include "base/json.h"
#include "protocol/formats/encode_format.h"

#include <stdlib.h>
#define ZLIB_CONST
#include <zlib.h>

#define GZIP_WINDOW_BITS (MAX_WBITS + 16) /* the 16 asks for gzip's wrapper */
#define GZIP_MEMORY_LEVEL 8

static const struct {
    const char *name;
    const struct output_format *format;
    char delimiter;
} formats[] = {{"json", &json_output, 0},
               {"csv", &csv_output, ','},
               {"tsv", &csv_output, '\t'},
               {"xml", &xml_output, 0},
               {"line", &line_output, 0}};

static bool choose_format(struct encoder *encoder, struct error *error)
{
    struct output_options *options = &encoder->options;
    const char *name = options->format ? options->format : "json";

    if (options->delimiter != 0 && strchr(",;|\t", options->delimiter) == NULL)
        return error_set(error, ERROR_INVALID, "the delimiter must be a comma, a semicolon, a bar or a tab");
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (text_is(text_of(name), formats[i].name)) {
            encoder->format = formats[i].format;
            if (options->delimiter == 0)
                options->delimiter = formats[i].delimiter;
            return true;
        }
    }
    error_fill(error, ERROR_INVALID, "unknown format \"%.80s\"", name);
    return error_hint(error, "the formats are json, csv, tsv, xml and line");
}

struct encoder *encoder_new(const struct output_options *options, const struct field *columns, uint32_t column_count,
                            struct error *error)
{
    struct encoder *encoder = malloc(sizeof *encoder);

    if (encoder == NULL) {
        (void)error_no_memory(error);
        return NULL;
    }
    *encoder = (struct encoder){.options = *options, .columns = columns, .column_count = column_count};
    if (choose_format(encoder, error) && (encoder->format->prepare == NULL || encoder->format->prepare(encoder, error)))
        return encoder;
    encoder_free(encoder);
    return NULL;
}

void encoder_append_scalar(const struct encoder *encoder, struct value value, uint32_t column, struct buffer *out)
{
    enum type type = encoder->columns[column].type;

    if (type == TYPE_BOOL && value.kind == VALUE_INTEGER && (value.integer == 0 || value.integer == 1))
        buffer_append_string(out, value.integer ? "true" : "false");
    else
        json_append_value(out, value, type);
}

struct text encoder_plain_text(struct encoder *encoder, struct value value, uint32_t column)
{
    if (value.kind == VALUE_TEXT)
        return value_bytes(value);
    encoder->scratch.size = 0;
    encoder_append_scalar(encoder, value, column, &encoder->scratch);
    return buffer_text(&encoder->scratch);
}

static void append_unless_null(struct buffer *out, const char *text)
{
    if (text != NULL)
        buffer_append_string(out, text);
}

static bool append_gzip(struct buffer *out, struct text text)
{
    z_stream stream = {.next_in = (const Bytef *)text.bytes, .avail_in = (uInt)text.size};

    if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS, GZIP_MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        return false;
    stream.avail_out = (uInt)deflateBound(&stream, text.size);
    stream.next_out = (Bytef *)buffer_reserve(out, stream.avail_out);
    bool packed = stream.next_out != NULL && deflate(&stream, Z_FINISH) == Z_STREAM_END;
    out->size += stream.total_out;
    deflateEnd(&stream);
    return packed;
}

bool encoder_write(struct encoder *encoder, enum framing framing, const struct batch *rows, uint32_t first,
                   uint32_t count, struct buffer *out, struct error *error)
{
    const struct output_format *format = encoder->format;
    struct buffer *plain = encoder->options.gzip ? &encoder->unpacked : out;

    buffer_clear(&encoder->scratch);
    buffer_clear(&encoder->unpacked);
    if (format->append_head != NULL)
        format->append_head(encoder, framing, plain);
    for (uint32_t i = 0; i < count; i++) {
        append_unless_null(plain, i > 0 ? format->between_rows[framing] : NULL);
        if (!format->append_row(encoder, rows, first + i, plain, error))
            return false;
        append_unless_null(plain, format->after_row[framing]);
    }
    append_unless_null(plain, format->tail[framing]);
    if (plain->failed || encoder->scratch.failed || (encoder->options.gzip && !append_gzip(out, buffer_text(plain))))
        return error_no_memory(error);
    return true;
}

void encoder_write_preamble(struct encoder *encoder, struct buffer *out)
{
    if (encoder->format->append_preamble != NULL)
        encoder->format->append_preamble(encoder, out);
}

const char *encoder_content_type(const struct encoder *encoder, enum framing framing)
{
    if (encoder->format == &csv_output && encoder->options.delimiter == '\t')
        return "text/tab-separated-values";
    return encoder->format->content_types[framing];
}

void encoder_free(struct encoder *encoder)
{
    if (encoder == NULL)
        return;
    free(encoder->tagged);
    buffer_free(&encoder->scratch);
    buffer_free(&encoder->unpacked);
    free(encoder);
}
