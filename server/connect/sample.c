#include "server/connect/sample.h"

#include "base/json.h"
#include "protocol/formats/format.h"
#include "protocol/formats/unpack.h"
#include "server/http/json_rows.h"
#include "store/ingest.h"

#include <inttypes.h>

static void append_text(struct buffer *json, const char *before, struct text text)
{
    buffer_append_string(json, before);
    if (text.bytes == NULL)
        buffer_append_string(json, "null");
    else
        json_append_string(json, text);
}

static void append_fields(struct buffer *json, const char *before, const struct field *fields, uint32_t count)
{
    buffer_printf(json, "%s[", before);
    for (uint32_t i = 0; i < count; i++) {
        append_text(json, i > 0 ? ",{\"name\":" : "{\"name\":", text_of(fields[i].name));
        buffer_printf(json, ",\"type\":\"%s\"}", type_name(fields[i].type));
    }
    buffer_append_byte(json, ']');
}

static void append_target(struct buffer *json, const struct table *table)
{
    struct input_target target = ingest_target(table);

    if (table == NULL) {
        buffer_append_string(json, ",\"target\":null");
        return;
    }
    append_fields(json, ",\"target\":{\"columns\":", target.columns, target.column_count);
    append_text(json, ",\"time\":", target.time_column ? text_of(target.time_column) : (struct text){0});
    buffer_append_string(json, ",\"key\":[");
    for (uint32_t i = 0; i < table->key_count; i++)
        append_text(json, i > 0 ? "," : "", text_of(table->columns[table->key[i].column].name));
    buffer_printf(json, "],\"grows\":%s}", target.grows ? "true" : "false");
}

static void append_outcome(struct buffer *json, const struct records *records, const struct error *refusal)
{
    uint32_t count = records->rows ? records->rows->row_count : 0;

    append_fields(json, ",\"fields\":", records->fields, records->field_count);
    buffer_append_string(json, ",\"rows\":[");
    for (uint32_t row = 0; row < MIN(count, MAX_SAMPLE_ROWS); row++) {
        buffer_append_string(json, row > 0 ? "," : "");
        json_rows_append_row(json, records->fields, records->rows, row, false);
    }
    buffer_printf(json, "],\"accepted\":%" PRIu32 ",\"rejected\":%zu,\"errors\":[", count,
                  records->rejection_count + records->unkept_count);
    for (size_t i = 0; i < MIN(records->rejection_count, MAX_SAMPLE_ROWS); i++) {
        buffer_printf(json, "%s{\"line\":%" PRId64, i > 0 ? "," : "", records->rejections[i].line);
        append_text(json, ",\"message\":", text_of(records->rejections[i].reason));
        buffer_append_byte(json, '}');
    }
    buffer_append_string(json, "],\"refusal\":");
    if (refusal != NULL)
        json_append_error(json, refusal);
    else
        buffer_append_string(json, "null");
}

/* A sample in UTF-8. The text and format are absent if they cannot be had, and the decoder then says why. */
struct unpacked {
    struct options options;
    struct unpacker unpacker;
    struct text text;
    const struct format *format;
};

static void unpack_sample(const struct sample *sample, struct unpacked *unpacked)
{
    struct text input = sample->message.body, text;
    bool last = !sample->partial || !gunzip_recognises(input); /* or it might wait for more to tell the encoding */
    struct error ignored;

    if (input.size == 0 || !options_read(&unpacked->options, sample->options, sample->option_count, &ignored))
        return;
    unpacked->unpacker.encoding = unpacked->options.encoding;
    if (!unpack(&unpacked->unpacker, &input, last, MAX_SAMPLE_BYTES, &text, &ignored) || text.size == 0)
        return;
    unpacked->text = unpack_skip_mark(text);
    if (!format_detect(unpacked->text, true, unpacked->options.format, &unpacked->format, &ignored))
        unpacked->format = NULL;
}

/* Appends JSON that is cut short, up to where a record is likely to end, and the brackets that are open there. That is
 * the last of the outermost closing brackets in its second half. False if there is none. */
static bool close_json(struct text text, struct buffer *closed)
{
    char open[MAX_JSON_DEPTH], owed[MAX_JSON_DEPTH];
    size_t depth = 0, least = MAX_JSON_DEPTH, size = 0;
    bool quoted = false;

    for (size_t i = 0; i < text.size && depth < MAX_JSON_DEPTH; i++) {
        char byte = text.bytes[i];
        quoted ^= byte == '"';
        if (quoted) {
            i += byte == '\\';
        } else if (byte == '{' || byte == '[') {
            open[depth++] = byte == '{' ? '}' : ']';
        } else if ((byte == '}' || byte == ']') && depth > 0 && --depth <= least && i >= text.size / 2) {
            memcpy(owed, open, least = depth);
            size = i + 1;
        }
    }
    buffer_append(closed, text.bytes, size);
    while (size > 0 && least > 0)
        buffer_append_byte(closed, owed[--least]);
    return size > 0 && !closed->failed;
}

static void append_sample(struct buffer *json, const struct sample *sample, const struct unpacked *unpacked,
                          bool echoes)
{
    const struct message *message = &sample->message;
    const char *before = "";

    buffer_printf(json, ",\"sample\":{\"message\":%s,\"partial\":%s", sample->is_message ? "true" : "false",
                  sample->partial ? "true" : "false");
    append_text(json, ",\"format\":", unpacked->format ? text_of(unpacked->format->name) : (struct text){0});
    append_text(json, ",\"text\":", unpacked->text);
    append_text(json, ",\"topic\":", message->topic);
    append_text(json, ",\"key\":", message->key);
    buffer_append_string(json, ",\"headers\":{");
    for (size_t i = 0; i < message->header_count; i++) {
        if (text_is(message->headers[i].name, MESSAGE_FIRST_LINE))
            continue;
        append_text(json, before, message->headers[i].name);
        append_text(json, ":", message->headers[i].value);
        before = ",";
    }
    buffer_append_string(json, echoes ? "},\"body\":" : "}");
    if (echoes)
        json_append_value(json, value_blob(message->body), TYPE_BLOB);
    buffer_append_byte(json, '}');
}

static bool decode(struct sample *sample, struct records *records, struct error *error)
{
    struct input_target target = sample->plan ? *sample->plan : ingest_target(sample->table);
    struct decoder *decoder = decoder_new(sample->options, sample->option_count, error);
    size_t consumed = 0;

    if (decoder == NULL)
        return false;
    if (gunzip_recognises(sample->message.body))
        decoder_allow_parts(decoder);
    bool ok = sample->is_message
                  ? decoder_read_messages(decoder, &sample->message, 1, &target, records, error)
                  : decoder_read(decoder, sample->message.body, !sample->partial, &target, records, &consumed, error);
    sample->partial |= decoder_has_more(decoder);
    decoder_free(decoder);
    return ok && (!records->arena.failed || error_no_memory(error));
}

static bool holds_rows(const struct records *records)
{
    return records->rejection_count > 0 || (records->rows != NULL && records->rows->row_count > 0);
}

/* The decoder reads nothing of a file's first JSON object before it has seen its end, or a whole row's worth. */
static bool decode_closed(struct sample sample, struct text text, struct records *records, struct error *error)
{
    struct buffer closed = {0};
    bool ok = true;

    buffer_append_string(&closed, "\xEF\xBB\xBF"); /* which overrides the option encoding */
    if (close_json(text, &closed)) {
        records_free(records);
        sample.message.body = buffer_text(&closed);
        sample.partial = false;
        ok = decode(&sample, records, error);
    }
    buffer_free(&closed);
    return ok;
}

bool sample_describe(const struct sample *whole, bool echoes, struct buffer *json)
{
    struct sample sample = *whole;
    struct records records = {0};
    struct unpacked unpacked = {0};
    struct error refusal;

    sample.partial |= sample.message.body.size > MAX_SAMPLE_BYTES;
    sample.is_message &= !sample.partial;
    sample.message.body.size = MIN(sample.message.body.size, MAX_SAMPLE_BYTES);
    bool ok = decode(&sample, &records, &refusal);
    unpack_sample(&sample, &unpacked);
    if (ok && sample.partial && !holds_rows(&records) && unpacked.format == &json_format)
        ok = decode_closed(sample, unpacked.text, &records, &refusal);
    bool telling = !ok || holds_rows(&records);
    if (!ok)
        records_free(&records);
    append_sample(json, &sample, &unpacked, echoes);
    append_target(json, sample.table);
    append_outcome(json, &records, ok ? NULL : &refusal);
    records_free(&records);
    unpack_reset(&unpacked.unpacker);
    options_free(&unpacked.options);
    return telling;
}

void sample_describe_records(const struct records *records, const struct table *table, struct buffer *json)
{
    buffer_append_string(json, ",\"sample\":null");
    append_target(json, table);
    append_outcome(json, records, NULL);
}
