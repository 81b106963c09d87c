/* InfluxDB's line protocol: MEASUREMENT[,TAG=TEXT...] FIELD=VALUE[,...] [NANOSECONDS]. A NULL is left out. */
#include "base/fields.h"
#include "base/instant.h"
#include "protocol/formats/encode_format.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* Outside quotes nothing escapes a line end, and readers disagree on a backslash. */
static bool fits_unquoted(struct text text)
{
    for (size_t i = 0; i < text.size; i++) {
        if ((unsigned char)text.bytes[i] < ' ' || text.bytes[i] == '\\')
            return false;
    }
    return text.size > 0 && text_is_utf8(text);
}

static bool check_name(const char *name, struct error *error)
{
    return fits_unquoted(text_of(name)) ||
           error_set(error, ERROR_INVALID, "\"%.80s\" cannot be a name in line protocol", name);
}

static bool mark_tags(struct encoder *encoder, struct error *error)
{
    for (const char *at = encoder->options.tags; at != NULL && *at != '\0';) {
        size_t size = strcspn(at, ",");
        struct text name = text_trim((struct text){at, size});
        int column = fields_find(encoder->columns, encoder->column_count, name);
        if (column < 0 || column == encoder->time_column)
            return error_set(error, ERROR_INVALID, "tags: \"%.*s\" is %s", TEXT_SHOWN(name),
                             column < 0 ? "not one of the columns" : "the time column");
        encoder->tagged[column] = true;
        at += size + (at[size] == ',');
    }
    return true;
}

static bool prepare(struct encoder *encoder, struct error *error)
{
    const struct output_options *options = &encoder->options;

    if (options->measurement == NULL || options->measurement[0] == '#')
        return error_set(error, ERROR_INVALID, "line protocol needs a measurement that does not start with #");
    for (uint32_t i = 0; i < encoder->column_count; i++) {
        if (!check_name(encoder->columns[i].name, error))
            return false;
    }
    encoder->time_column =
        options->time_column ? fields_find(encoder->columns, encoder->column_count, text_of(options->time_column)) : -1;
    encoder->tagged = calloc(encoder->column_count + 1, sizeof(bool));
    if (encoder->tagged == NULL)
        return error_no_memory(error);
    return check_name(options->measurement, error) && mark_tags(encoder, error);
}

static void append_escaped(struct buffer *out, struct text text, const char *special)
{
    for (size_t i = 0; i < text.size; i++) {
        if (text.bytes[i] != '\0' && strchr(special, text.bytes[i]) != NULL)
            buffer_append_byte(out, '\\');
        buffer_append_byte(out, text.bytes[i]);
    }
}

static void append_key(struct buffer *out, char before, const char *name)
{
    buffer_append_byte(out, before);
    append_escaped(out, text_of(name), ", =");
    buffer_append_byte(out, '=');
}

static bool refuse(const struct encoder *encoder, uint32_t column, const char *what, struct error *error)
{
    return error_set(error, ERROR_INVALID, "\"%.80s\" holds %s, which line protocol cannot carry",
                     encoder->columns[column].name, what);
}

static bool append_tag(struct encoder *encoder, struct value value, uint32_t column, struct buffer *out,
                       struct error *error)
{
    struct text text = encoder_plain_text(encoder, value, column);

    if (text.size == 0)
        return true;
    if (!fits_unquoted(text))
        return refuse(encoder, column, "a control character or a backslash in a tag", error);
    append_key(out, ',', encoder->columns[column].name);
    append_escaped(out, text, ", =");
    return true;
}

static bool append_field_value(struct encoder *encoder, struct value value, uint32_t column, struct buffer *out,
                               struct error *error)
{
    struct text text = encoder_plain_text(encoder, value, column);

    if (value.kind == VALUE_REAL && !isfinite(value.real))
        return refuse(encoder, column, "an infinity", error);
    if (!value_has_bytes(value)) {
        buffer_append(out, text.bytes, text.size);
        if (value.kind == VALUE_INTEGER && text.size > 0 && text_is_digit(text.bytes[text.size - 1]))
            buffer_append_byte(out, 'i');
        return true;
    }
    if (memchr(text.bytes, '\n', text.size) != NULL)
        return refuse(encoder, column, "a line end", error);
    buffer_append_byte(out, '"');
    append_escaped(out, text, "\"\\");
    buffer_append_byte(out, '"');
    return true;
}

static bool append_time(const struct encoder *encoder, struct value value, struct buffer *out, struct error *error)
{
    struct instant time;
    int64_t ns = 0;

    if (value.kind == VALUE_NULL)
        return true;
    if (value.kind != VALUE_TEXT || !instant_parse(value_bytes(value), &time) ||
        __builtin_mul_overflow(time.seconds, NS_PER_SECOND, &ns) || __builtin_add_overflow(ns, time.nanoseconds, &ns))
        return refuse(encoder, (uint32_t)encoder->time_column, "no time between the years 1678 and 2262", error);
    buffer_printf(out, " %" PRId64, ns);
    return true;
}

static bool append_row(struct encoder *encoder, const struct batch *rows, uint32_t row, struct buffer *out,
                       struct error *error)
{
    uint32_t field_count = 0;

    append_escaped(out, text_of(encoder->options.measurement), ", ");
    for (uint32_t i = 0; i < encoder->column_count; i++) {
        struct value value = batch_get(rows, row, i);
        if (encoder->tagged[i] && value.kind != VALUE_NULL && !append_tag(encoder, value, i, out, error))
            return false;
    }
    for (uint32_t i = 0; i < encoder->column_count; i++) {
        struct value value = batch_get(rows, row, i);
        if (encoder->tagged[i] || (int)i == encoder->time_column || value.kind == VALUE_NULL)
            continue;
        append_key(out, field_count++ == 0 ? ' ' : ',', encoder->columns[i].name);
        if (!append_field_value(encoder, value, i, out, error))
            return false;
    }
    if (field_count == 0)
        return error_set(error, ERROR_INVALID, "line protocol cannot carry a row whose fields are all NULL");
    return encoder->time_column < 0 ||
           append_time(encoder, batch_get(rows, row, (uint32_t)encoder->time_column), out, error);
}

const struct output_format line_output = {
    .content_types = {"text/plain; charset=utf-8", "text/plain; charset=utf-8", "text/plain; charset=utf-8"},
    .prepare = prepare,
    .append_row = append_row,
    .after_row = {"\n", "\n", NULL},
};
