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

enum payload_kind { PAYLOAD_ROW, PAYLOAD_RECORD, PAYLOAD_MESSAGE };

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
    if (memmem(letter->reason.bytes, letter->reason.size, UNREADABLE_VALUE, strlen(UNREADABLE_VALUE)) != NULL)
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

/* NULL on failure. */
static struct decoder *new_decoder(const struct connector_spec *source, enum payload_kind kind, struct arena *arena,
                                   struct error *why)
{
    size_t most = source != NULL && kind != PAYLOAD_ROW ? source->option_count : 0, count = 0;
    const char *left_out = kind == PAYLOAD_MESSAGE ? "encoding" : "encoding records"; /* a letter is in UTF-8 */
    struct input_option *options = ARENA_NEW(arena, struct input_option, most + 1);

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
    return decoder_new(options, count, why);
}

static bool has_rows(const struct records *records)
{
    return records->rows != NULL && records->rows->row_count > 0;
}

static bool decode_as(const struct rejected_letter *letter, enum payload_kind kind, struct records *records,
                      struct error *why)
{
    struct input_target target = ingest_target(catalog_find_target(letter->catalog, text_of(letter->into)));
    struct arena arena = {0};
    struct decoder *decoder = new_decoder(letter->source, kind, &arena, why);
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
    bool ok = decode_as(letter, kind, &ingest->records, why);
    if (kind != PAYLOAD_MESSAGE || (ok && (has_rows(&ingest->records) || ingest->records.rejection_count > 0))) {
        letter->options_known = letter->source != NULL;
        return ok;
    }
    return decode_as(letter, PAYLOAD_RECORD, &ingest->records, why);
}

bool payload_decode(struct rejected_letter *letter, struct ingest *ingest, struct error *why)
{
    struct json_reader json = {.listed_depth = 1, .max_items = MAX_COLUMNS + 1};
    bool is_json = json_read(&json, letter->payload, why) == JSON_OK &&
                   (json.items[0].kind == JSON_OBJECT || (json.items[0].kind == JSON_ARRAY && letter->source != NULL));
    bool ok = is_json ? decode_json(letter, &json, ingest, why)
                      : error_set(why, ERROR_INVALID, "its payload is no JSON object, and cannot be read by itself");

    json_reader_free(&json);
    if (ok && ingest->records.rejection_count > 0)
        return error_set(why, ERROR_INVALID, "%s", ingest->records.rejections[0].reason);
    return ok && (has_rows(&ingest->records) || error_set(why, ERROR_INVALID, "its payload holds no row"));
}
