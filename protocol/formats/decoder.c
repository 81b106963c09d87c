#include "protocol/formats/decoder.h"

#include "protocol/formats/convert.h"
#include "protocol/formats/format.h"
#include "protocol/formats/messages.h"
#include "protocol/formats/unpack.h"

#include <assert.h>
#include <stdlib.h>

#define WINDOW_BYTES (MAX_ROW_BYTES + 2) /* the most that a format is shown: the largest row and a CRLF */
#define MAX_EVIDENCE_BYTES (32 * MIB)    /* that are searched for what settles a notation */

struct decoder {
    struct options options;
    const struct format *format; /* NULL until enough of the file has come */
    struct sheet sheet;
    struct scan scan;
    struct message_scanner messages;
    bool skipping; /* the rest of an oversized line */
    struct unpacker unpacker;
    size_t part_bytes;   /* 0 unless the caller takes the file in parts */
    bool has_taken;      /* some of the text */
    size_t wanted_bytes; /* of text, before the first part is tried again */
};

struct decoder *decoder_new(const struct input_option *options, size_t option_count, struct error *error)
{
    struct decoder *decoder = calloc(1, sizeof *decoder);

    if (decoder == NULL) {
        (void)error_no_memory(error);
        return NULL;
    }
    decoder->scan = (struct scan){.options = &decoder->options, .sheet = &decoder->sheet, .line = 1};
    if (!options_read(&decoder->options, options, option_count, error)) {
        decoder_free(decoder);
        return NULL;
    }
    decoder->unpacker.encoding = decoder->options.encoding;
    return decoder;
}

static bool start(struct decoder *decoder, struct text input, bool last, size_t *consumed, struct error *error)
{
    size_t mark = input.size - unpack_skip_mark(input).size;
    const struct format *format = NULL;

    if (!format_detect((struct text){input.bytes + mark, input.size - mark}, last, decoder->options.format, &format,
                       error))
        return false;
    if (format == NULL)
        return true;
    if (format == &csv_format && decoder->options.records != NULL) {
        error_fill(error, ERROR_INVALID, "the option records is for JSON and XML, but the input is read as CSV");
        return error_hint(error, "leave it out, or set the option format");
    }
    decoder->scan.state = calloc(1, format->state_size);
    if (decoder->scan.state == NULL)
        return error_no_memory(error);
    decoder->format = format;
    decoder->scan.is_utf8 = mark > 0 || decoder->options.encoding != NULL || decoder->unpacker.charset.converts;
    *consumed = mark;
    return true;
}

static size_t size_before_line_end(struct text text)
{
    size_t size = 0;

    while (size < text.size && text.bytes[size] != '\n' && text.bytes[size] != '\r')
        size++;
    return size;
}

/* An oversized line is one bad row. Of a row that spans lines, nothing shows where it ends. */
static bool reject_oversized(struct decoder *decoder, struct text window, struct error *error)
{
    (void)sheet_check_row_size(window.size, error);
    if (!decoder->scan.rows_are_lines || size_before_line_end(window) <= MAX_ROW_BYTES) {
        error_fill_hint(error, "is a closing quote or bracket missing?");
        return error_context(error, "line %lld", (long long)decoder->scan.line);
    }
    sheet_reject(&decoder->sheet, decoder->scan.line, window, error);
    decoder->skipping = true;
    return true;
}

static bool scan_rows(struct decoder *decoder, struct text input, bool last, size_t *consumed, struct error *error)
{
    while (*consumed < input.size) {
        struct text rest = {input.bytes + *consumed, input.size - *consumed};
        struct text window = {rest.bytes, MIN(rest.size, WINDOW_BYTES)};
        size_t size = 0;

        if (decoder->skipping) {
            *consumed += size_before_line_end(rest);
            decoder->skipping = *consumed == input.size;
            continue;
        }
        if (!decoder->format->next(&decoder->scan, window, last && window.size == rest.size, &size, error))
            return false;
        if (size == 0 && window.size < WINDOW_BYTES) {
            assert(!last);
            break;
        }
        if ((size == 0 && !reject_oversized(decoder, window, error)) || !sheet_check(&decoder->sheet, error))
            return false;
        *consumed += size;
    }
    return !last || decoder->format->finish == NULL || decoder->format->finish(&decoder->scan, error);
}

static void forget_file(struct decoder *decoder)
{
    if (decoder->format != NULL && decoder->format->free != NULL)
        decoder->format->free(decoder->scan.state);
    free(decoder->scan.state);
    sheet_free(&decoder->sheet);
    decoder->format = NULL;
    decoder->skipping = false;
    decoder->sheet = (struct sheet){0};
    decoder->scan = (struct scan){.options = &decoder->options, .sheet = &decoder->sheet, .line = 1};
}

static bool read_text(struct decoder *decoder, struct text input, bool last, const struct input_target *target,
                      struct records *records, size_t *consumed, struct error *error)
{
    struct sheet *sheet = &decoder->sheet;
    struct plan plan = {.sheet = sheet, .target = target, .reader.options = &decoder->options, .is_file = true};

    *consumed = 0;
    if (decoder->format == NULL && input.size > 0 && !start(decoder, input, last, consumed, error))
        return false;
    if (decoder->format == NULL)
        return true;
    decoder->scan.target = target;
    sheet->records = records;
    bool ok = scan_rows(decoder, input, last, consumed, error) &&
              (sheet->key_count + sheet->row_count == 0 || convert_sheet(&plan, last, error));
    plan_free(&plan);
    sheet_clear(sheet);
    if (ok || !plan.lacks_evidence || last || decoder->part_bytes == 0 || decoder->has_taken ||
        input.size >= MAX_EVIDENCE_BYTES)
        return ok;
    /* Later rows may show what the first part does not, such as whether the day or the month comes first. */
    forget_file(decoder);
    records_free(records);
    decoder->wanted_bytes = MIN(input.size * 2, MAX_EVIDENCE_BYTES);
    *consumed = 0;
    return true;
}

bool decoder_read(struct decoder *decoder, struct text input, bool last, const struct input_target *target,
                  struct records *records, size_t *consumed, struct error *error)
{
    struct text rest = input;
    struct text text;
    size_t size = 0;

    *consumed = 0;
    if (!unpack(&decoder->unpacker, &rest, last, decoder->part_bytes, &text, error))
        return false;
    last = last && !decoder->unpacker.has_more;
    bool ready = last || decoder->has_taken || text.size >= decoder->wanted_bytes;
    if (ready && !read_text(decoder, text, last, target, records, &size, error))
        return false;
    if (text.size - size > MAX_UNPACKED_BYTES)
        return error_too_large(error, "a record or document is over the limit of %zu MiB", MAX_UNPACKED_BYTES / MIB);
    decoder->has_taken |= size > 0;
    unpack_drop(&decoder->unpacker, &rest, size);
    *consumed = input.size - rest.size;
    return true;
}

void decoder_allow_parts(struct decoder *decoder)
{
    decoder->part_bytes = DECODER_PART_BYTES;
}

bool decoder_has_more(const struct decoder *decoder)
{
    return decoder->unpacker.has_more;
}

bool decoder_read_messages(struct decoder *decoder, const struct message *messages, size_t count,
                           const struct input_target *target, struct records *records, struct error *error)
{
    decoder->messages.options = &decoder->options;
    return messages_read(&decoder->messages, messages, count, target, records, error);
}

const char *const *decoder_key(const struct decoder *decoder, uint32_t *count)
{
    *count = decoder->options.key_count;
    return decoder->options.key;
}

bool decoder_is_complete(const struct decoder *decoder)
{
    return decoder->options.complete;
}

void decoder_free(struct decoder *decoder)
{
    if (decoder == NULL)
        return;
    forget_file(decoder);
    unpack_reset(&decoder->unpacker);
    message_scanner_free(&decoder->messages);
    options_free(&decoder->options);
    free(decoder);
}
