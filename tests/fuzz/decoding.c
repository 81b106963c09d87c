#include "protocol/formats/decoder.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>

#define MAX_OPTIONS 8
#define PART_COUNT 4

static const struct field columns[] = {{"ts", TYPE_TIMESTAMP}, {"a", TYPE_TEXT}, {"b", TYPE_LONG}, {"c", TYPE_DOUBLE},
                                       {"d", TYPE_BOOL},       {"e", TYPE_JSON}, {"f", TYPE_BLOB}, {"g", TYPE_SAMPLES}};
static const struct input_target targets[] = {
    {.grows = true}, {.columns = columns, .column_count = COUNT_OF(columns), .time_column = "ts", .name = "m"}};

static void check_and_free(struct records *records, bool ok, const struct error *error)
{
    const struct batch *rows = records->rows;

    assert(ok || (error->code != ERROR_NONE && error->message[0] != '\0'));
    assert(!ok || rows == NULL || rows->row_count == 0 || rows->column_count == records->field_count);
    for (uint32_t i = 0; ok && i < records->field_count; i++)
        assert(text_is_utf8(text_of(records->fields[i].name)));
    for (size_t i = 0; ok && i < records->rejection_count; i++)
        assert(records->rejections[i].line > 0 && records->rejections[i].reason[0] != '\0');
    records_free(records);
}

/* Each part is a copy of just its size, so that a read past its end is seen. */
static void read_parts(struct decoder *decoder, struct text file, size_t part_count, const struct input_target *target)
{
    bool ok = true;

    for (size_t part = 1, start = 0; ok && part <= part_count; part++) {
        size_t size = (file.size * part / part_count) - start, consumed = 0;
        char *bytes = malloc(MAX(size, 1));
        struct records records = {0};
        struct error error = {0};
        assert(bytes != NULL);
        memcpy(bytes, file.bytes + start, size);
        ok = decoder_read(decoder, (struct text){bytes, size}, part == part_count, target, &records, &consumed, &error);
        assert(!ok || (part == part_count ? consumed == size : consumed <= size));
        check_and_free(&records, ok, &error);
        free(bytes);
        start += consumed;
    }
}

static void read_messages(struct decoder *decoder, struct text file, const struct input_target *target)
{
    const struct message messages[] = {{.body = file, .topic = text_of("plant/7/level")},
                                       {.body = {file.bytes, file.size / 2}}};
    struct records records = {0};
    struct error error = {0};

    check_and_free(&records, decoder_read_messages(decoder, messages, COUNT_OF(messages), target, &records, &error),
                   &error);
}

static size_t read_options(char *line, struct input_option *options)
{
    size_t count = 0;

    for (char *item; count < MAX_OPTIONS && (item = strsep(&line, "&")) != NULL;) {
        const char *name = strsep(&item, "=");
        if (item != NULL)
            options[count++] = (struct input_option){name, item};
    }
    return count;
}

void fuzz_decode(const char *format, struct text input)
{
    const char *end = memchr(input.bytes, '\n', input.size);
    struct input_option options[MAX_OPTIONS + 1] = {{"format", format}};
    struct error error;

    if (end == NULL)
        return;
    char *line = strndup(input.bytes, (size_t)(end - input.bytes));
    struct text file = {end + 1, input.size - (size_t)(end + 1 - input.bytes)};
    size_t count = 1 + read_options(line, options + 1);
    for (size_t way = 0; way < 3 * COUNT_OF(targets); way++) {
        bool detects = way == 0;
        struct decoder *decoder = decoder_new(options + detects, count - detects, &error);
        const struct input_target *target = &targets[way % COUNT_OF(targets)];
        if (decoder != NULL && way / COUNT_OF(targets) == 2)
            read_messages(decoder, file, target);
        else if (decoder != NULL)
            read_parts(decoder, file, way < COUNT_OF(targets) ? 1 : PART_COUNT, target);
        decoder_free(decoder);
    }
    free(line);
}
