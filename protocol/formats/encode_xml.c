/* <rows><row><NAME>VALUE</NAME>...</row>...</rows>, with no element for a NULL. Lines hold a bare <row> each. */
#include "protocol/formats/encode_format.h"

#include <libxml/entities.h>
#include <libxml/tree.h>

static bool check_names(struct encoder *encoder, struct error *error)
{
    for (uint32_t i = 0; i < encoder->column_count; i++) {
        const char *name = encoder->columns[i].name;
        if (!text_is_utf8(text_of(name)) || xmlValidateNCName(BAD_CAST name, 0) != 0) {
            error_fill(error, ERROR_INVALID, "\"%.80s\" cannot be the name of an XML element", name);
            return error_hint(error, "give the column another name with AS, in a flow or in the sink's SELECT");
        }
    }
    return true;
}

static void append_head(struct encoder *encoder, enum framing framing, struct buffer *out)
{
    (void)encoder;
    if (framing != FRAMING_LINES)
        buffer_append_string(out, "<rows>");
}

/* XML 1.0 has no way to write most control characters, U+FFFE or U+FFFF. */
static bool fits_xml(struct text text)
{
    for (size_t i = 0; i < text.size; i++) {
        if ((unsigned char)text.bytes[i] < ' ' && text.bytes[i] != '\t' && text.bytes[i] != '\n' &&
            text.bytes[i] != '\r')
            return false;
    }
    return text_is_utf8(text) && memmem(text.bytes, text.size, "\xEF\xBF\xBE", 3) == NULL &&
           memmem(text.bytes, text.size, "\xEF\xBF\xBF", 3) == NULL;
}

/* Line ends are escaped too, so that a row stays on one line. */
static void append_escaped(struct buffer *out, struct text text)
{
    xmlChar *copy = xmlStrndup(BAD_CAST text.bytes, (int)text.size);
    char *escaped = copy ? (char *)xmlEncodeSpecialChars(NULL, copy) : NULL;

    out->failed = out->failed || escaped == NULL;
    for (char *rest = escaped; rest != NULL;) {
        buffer_append_string(out, strsep(&rest, "\n"));
        buffer_append_string(out, rest != NULL ? "&#10;" : "");
    }
    xmlFree(escaped);
    xmlFree(copy);
}

static bool append_row(struct encoder *encoder, const struct batch *rows, uint32_t row, struct buffer *out,
                       struct error *error)
{
    buffer_append_string(out, "<row>");
    for (uint32_t i = 0; i < encoder->column_count; i++) {
        struct value value = batch_get(rows, row, i);
        const char *name = encoder->columns[i].name;
        if (value.kind == VALUE_NULL)
            continue;
        struct text text = encoder_plain_text(encoder, value, i);
        if (!fits_xml(text))
            return error_set(error, ERROR_INVALID, "\"%.80s\" holds a character that XML cannot carry", name);
        buffer_printf(out, "<%s>", name);
        append_escaped(out, text);
        buffer_printf(out, "</%s>", name);
    }
    buffer_append_string(out, "</row>");
    return true;
}

const struct output_format xml_output = {
    .content_types = {"application/xml", "application/xml", "application/xml"},
    .prepare = check_names,
    .append_head = append_head,
    .append_row = append_row,
    .after_row = {[FRAMING_LINES] = "\n"},
    .tail = {[FRAMING_DOCUMENT] = "</rows>", [FRAMING_ROW] = "</rows>"},
};
