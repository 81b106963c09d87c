/* A payload is one of three things:
 *
 *   a row that the store rejected     it has the columns' names and values, so no option applies
 *   a record that a decoder rejected  it is as it was sent, so all but `records` apply
 *   a source's whole message          all of them apply */
#include "server/connect/payload.h"

#include "base/bounds.h"
#include "protocol/formats/json_reader.h"
#include "protocol/formats/lines.h"

#define UNREADABLE_VALUE "\": cannot read \""
#define UNDELETED "cannot delete: "
#define NO_ROW "under the table, and not a row"
#define MAX_DEFAULTS 2

enum payload_kind { PAYLOAD_ROW, PAYLOAD_RECORD, PAYLOAD_MESSAGE };

/* What follows `mark`. Its `bytes` are NULL if there is no mark. */
static struct text find_after(struct text text, const char *mark)
{
    const char *found = memmem(text.bytes, text.size, mark, strlen(mark));

    if (found == NULL)
        return (struct text){0};
    found += strlen(mark);
    return (struct text){found, (size_t)(text.bytes + text.size - found)};
}

static void look_up(void *context, const char *name, struct input_target *target)
{
    const struct rejected_letter *letter = context;

    *target = ingest_target(catalog_find_target(letter->catalog, text_of(name)));
}

static bool has_only_columns(const struct rejected_letter *letter, const struct json_reader *json)
{
    const struct table *table = catalog_find_target(letter->catalog, text_of(letter->into));

    for (size_t i = 1; i < json->item_count; i++) {
        if (table == NULL || table_find_column(table, json->items[i].key) < 0)
            return false;
    }
    return true;
}

static bool has_constants(const struct connector_spec *source, const struct json_reader *json)
{
    for (size_t i = 0; i < source->option_count; i++) {
        const char *name = source->options[i].name;
        if (text_starts_with(text_of(name), "set.") && json_member(json, json->items, strchr(name, '.') + 1) == NULL)
            return false;
    }
    return true;
}

static enum payload_kind kind_of(const struct rejected_letter *letter, const struct json_reader *json)
{
    if (find_after(letter->reason, UNREADABLE_VALUE).bytes != NULL)
        return PAYLOAD_RECORD;
    return letter->source == NULL || (has_only_columns(letter, json) && has_constants(letter->source, json))
               ? PAYLOAD_ROW
               : PAYLOAD_MESSAGE;
}

static bool needs_envelope(const struct connector_option *option)
{
    struct text path = text_of(option->value);

    return text_starts_with(text_of(option->name), "field.") &&
           (text_in(path, "topic key") || text_starts_with(path, "topic[") || text_starts_with(path, "header."));
}

/* `defaults`, which may be NULL, end with one that has no name. NULL on failure. */
static struct decoder *new_decoder(const struct connector_spec *source, enum payload_kind kind,
                                   const struct input_option *defaults, struct arena *arena, struct error *why)
{
    size_t most = source != NULL && kind != PAYLOAD_ROW ? source->option_count : 0, count = 0;
    const char *left_out = kind == PAYLOAD_MESSAGE ? "encoding" : "encoding records"; /* a letter is in UTF-8 */
    struct input_option *options = ARENA_NEW(arena, struct input_option, most + MAX_DEFAULTS);

    if (options == NULL) {
        (void)error_no_memory(why);
        return NULL;
    }
    for (size_t i = 0; i < most; i++) {
        const struct connector_option *option = &source->options[i];
        if (needs_envelope(option)) {
            error_fill(why, ERROR_INVALID, "%.80s needs a part of the message that a letter lacks", option->name);
            return NULL;
        }
        if (input_option_exists(option->name) && !text_in(text_of(option->name), left_out))
            options[count++] = (struct input_option){option->name, option->value};
    }
    for (; defaults != NULL && defaults->name != NULL; defaults++) {
        if (source == NULL || connector_option(source, defaults->name) == NULL)
            options[count++] = *defaults;
    }
    return decoder_new(options, count, why);
}

static bool has_rows(const struct records *records)
{
    return records->rows != NULL && records->rows->row_count > 0;
}

static bool decode_as(const struct rejected_letter *letter, enum payload_kind kind, const struct input_option *defaults,
                      struct records *records, struct error *why)
{
    struct input_target target = ingest_target(catalog_find_target(letter->catalog, text_of(letter->into)));
    struct arena arena = {0};
    struct decoder *decoder = new_decoder(letter->source, kind, defaults, &arena, why);
    size_t consumed = 0;

    records_free(records);
    bool ok = decoder != NULL && decoder_read(decoder, letter->payload, true, &target, records, &consumed, why);
    decoder_free(decoder);
    arena_free(&arena);
    return ok;
}

static bool decode_json(struct rejected_letter *letter, const struct json_reader *json, struct ingest *ingest,
                        struct error *why)
{
    if (json_member(json, json->items, "into") != NULL && json_member(json, json->items, "row") != NULL) {
        struct line_run run = {0};
        size_t consumed = 0;
        bool ok = lines_read(letter->payload, &(int64_t){0}, look_up, letter, &run, &consumed, why);
        *ingest = (struct ingest){run.into, run.remove, .records = run.records};
        return ok;
    }
    if (letter->into == NULL)
        return error_set(why, ERROR_INVALID, "its payload names no target");
    enum payload_kind kind = kind_of(letter, json);
    ingest->into = letter->into;
    ingest->remove = text_starts_with(letter->reason, UNDELETED);
    bool ok = decode_as(letter, kind, NULL, &ingest->records, why);
    if (kind != PAYLOAD_MESSAGE || (ok && (has_rows(&ingest->records) || ingest->records.rejection_count > 0))) {
        letter->options_known = letter->source != NULL;
        return ok;
    }
    return decode_as(letter, PAYLOAD_RECORD, NULL, &ingest->records, why);
}

static bool decode_csv(const struct rejected_letter *letter, struct text header, struct records *records,
                       struct error *why)
{
    static const struct input_option defaults[] = {{"format", "csv"}, {"header", "true"}, {0}};
    struct rejected_letter headed = *letter;
    struct buffer file = {0};

    if (find_after(letter->reason, NO_ROW).bytes != NULL)
        return error_set(why, ERROR_INVALID, "its line is a total or a note");
    buffer_append(&file, header.bytes, header.size);
    buffer_append_byte(&file, '\n');
    buffer_append(&file, letter->payload.bytes, letter->payload.size);
    headed.payload = buffer_text(&file);
    bool ok = file.failed ? error_no_memory(why) : decode_as(&headed, PAYLOAD_RECORD, defaults, records, why);
    buffer_free(&file);
    return ok;
}

/* A letter does not say in which unit its point's time is, but the digits of one from 2001 to 2286 do. NULL if not. */
static const char *guess_precision(struct text point)
{
    size_t digits = 0;

    point = text_trim(point);
    while (digits < point.size && text_is_digit(point.bytes[point.size - 1 - digits]))
        digits++;
    if (digits == point.size || point.bytes[point.size - 1 - digits] != ' ')
        return "ns"; /* it has no time */
    return digits == 10 ? "s" : digits == 13 ? "ms" : digits == 16 ? "us" : digits == 19 ? "ns" : NULL;
}

static bool decode_point(const struct rejected_letter *letter, struct records *records, struct error *why)
{
    const char *precision = letter->source ? "ns" : guess_precision(letter->payload);
    const struct input_option defaults[] = {{"format", "line"}, {"precision", precision}, {0}};
    struct text line = text_trim(letter->payload);

    /* Several lines may be just the start of a file. */
    if (line.size == 0 || memchr(line.bytes, '=', line.size) == NULL || memchr(line.bytes, '\n', line.size) != NULL ||
        precision == NULL)
        return error_set(why, ERROR_INVALID, "its payload cannot be read by itself");
    return decode_as(letter, PAYLOAD_RECORD, defaults, records, why);
}

static bool decode_line(struct rejected_letter *letter, struct ingest *ingest, struct error *why)
{
    struct text header = find_after(letter->reason, HEADER_NOTE_WITH_OPTIONS);

    if (letter->into == NULL)
        return error_set(why, ERROR_INVALID, "its payload names no target");
    if (header.bytes != NULL && letter->source == NULL)
        return error_set(why, ERROR_INVALID, "its file was loaded with options, which are not remembered");
    header = header.bytes ? header : find_after(letter->reason, HEADER_NOTE);
    ingest->into = letter->into;
    letter->options_known = letter->source != NULL;
    return header.bytes ? decode_csv(letter, header, &ingest->records, why)
                        : decode_point(letter, &ingest->records, why);
}

bool payload_decode(struct rejected_letter *letter, struct ingest *ingest, struct error *why)
{
    struct json_reader json = {.listed_depth = 1, .max_items = MAX_COLUMNS + 1};
    bool is_json = json_read(&json, letter->payload, why) == JSON_OK &&
                   (json.items[0].kind == JSON_OBJECT || (json.items[0].kind == JSON_ARRAY && letter->source != NULL));
    bool ok = is_json ? decode_json(letter, &json, ingest, why) : decode_line(letter, ingest, why);

    json_reader_free(&json);
    if (ok && ingest->records.rejection_count > 0)
        return error_set(why, ERROR_INVALID, "%s", ingest->records.rejections[0].reason);
    return ok && (has_rows(&ingest->records) || error_set(why, ERROR_INVALID, "its payload holds no row"));
}
