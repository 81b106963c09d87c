#include "tests/unit/formats/support.h"

#include "base/json.h"

#define MAX_TEST_ITEMS 16

struct input_target target_parse(const char *text, struct arena *arena)
{
    struct field *columns = ARENA_NEW(arena, struct field, MAX_TEST_ITEMS);
    struct input_target target = {.columns = columns, .grows = text == NULL || text[0] == '+'};
    char *rest = arena_copy(arena, text_of(text ? text : ""));

    REQUIRE(columns != NULL && rest != NULL);
    for (const char *name = NULL; (name = strtok_r(rest, "+, ", &rest)) != NULL;) {
        struct field *column = &columns[target.column_count++];
        struct text type = text_of(strtok_r(rest, ", ", &rest));
        column->name = name;
        REQUIRE(text_is(type, "ANY") || type_parse(type, &column->type));
        if (strcmp(name, "ts") == 0)
            target.time_column = name;
    }
    return target;
}

struct decoder *open_decoder(const char *text, struct error *error)
{
    struct input_option options[MAX_TEST_ITEMS];
    char *copy = strdup(text ? text : "");
    char *rest = copy;
    size_t count = 0;

    REQUIRE(copy != NULL);
    for (char *pair = NULL; (pair = strtok_r(rest, "&", &rest)) != NULL; count++) {
        options[count].name = strsep(&pair, "=");
        options[count].value = pair;
    }
    struct decoder *decoder = decoder_new(options, count, error);
    free(copy);
    return decoder;
}

static bool fits(struct value value, enum type type)
{
    static const enum value_kind kinds[TYPE_COUNT] = {
        [TYPE_TEXT] = VALUE_TEXT,    [TYPE_INT] = VALUE_INTEGER, [TYPE_LONG] = VALUE_INTEGER,
        [TYPE_FLOAT] = VALUE_REAL,   [TYPE_DOUBLE] = VALUE_REAL, [TYPE_BOOL] = VALUE_INTEGER,
        [TYPE_BLOB] = VALUE_BLOB,    [TYPE_JSON] = VALUE_TEXT,   [TYPE_TIMESTAMP] = VALUE_TEXT,
        [TYPE_SAMPLES] = VALUE_BLOB,
    };

    if (value.kind == VALUE_TEXT && !text_is_utf8(value_bytes(value)))
        return false;
    return value_is_missing(value) || type == TYPE_ANY || value.kind == kinds[type];
}

static void add_row(struct buffer *out, const struct records *records, uint32_t row)
{
    buffer_printf(out, " %lld:[", (long long)records->rows->ids[row]);
    for (uint32_t i = 0; i < records->field_count; i++) {
        struct value value = batch_get(records->rows, row, i);
        REQUIRE(fits(value, records->fields[i].type));
        buffer_append_string(out, i > 0 ? "," : "");
        if (value.kind == VALUE_ABSENT)
            buffer_append_byte(out, '_');
        else
            json_append_value(out, value, records->fields[i].type);
    }
    buffer_append_byte(out, ']');
}

void outcome_add(struct outcome *outcome, const struct records *records)
{
    uint32_t row_count = records->rows ? records->rows->row_count : 0;

    REQUIRE(!records->arena.failed && (row_count == 0 || records->rows->column_count == records->field_count));
    if (records->field_count > 0)
        buffer_clear(&outcome->fields);
    for (uint32_t i = 0; i < records->field_count; i++) {
        const struct field *field = &records->fields[i];
        REQUIRE(field->name[0] != '\0' && text_is_utf8(text_of(field->name)));
        buffer_printf(&outcome->fields, "%s%s %s", i > 0 ? ", " : "", field->name, type_name(field->type));
    }
    for (uint32_t row = 0; row < row_count; row++)
        add_row(&outcome->rows, records, row);
    for (size_t i = 0; i < records->rejection_count; i++) {
        const struct rejection *rejection = &records->rejections[i];
        REQUIRE(rejection->reason[0] != '\0' && text_is_utf8(text_of(rejection->reason)));
        buffer_printf(&outcome->rejected, "%s%lld: %s <%.*s>", outcome->rejected.size > 0 ? "; " : "",
                      (long long)rejection->line, rejection->reason, TEXT_SHOWN(rejection->payload));
    }
    outcome->row_count += row_count;
    outcome->rejection_count += records->rejection_count;
}

void outcome_free(struct outcome *outcome)
{
    buffer_free(&outcome->fields);
    buffer_free(&outcome->rows);
    buffer_free(&outcome->rejected);
    buffer_free(&outcome->error);
    *outcome = (struct outcome){0};
}

char *exact_copy(struct text text)
{
    char *copy = malloc(MAX(text.size, 1));

    REQUIRE(copy != NULL);
    return memcpy(copy, text.bytes, text.size);
}

void decode(const struct decode_case *setup, struct text input, const size_t *cuts, size_t cut_count,
            struct outcome *outcome)
{
    struct arena arena = {0};
    struct input_target target = target_parse(setup->target, &arena);
    struct error error;
    struct decoder *decoder = open_decoder(setup->options, &error);
    bool ok = decoder != NULL;

    for (size_t i = 0, at = 0; ok && i <= cut_count; i++) {
        bool last = i == cut_count;
        size_t size = (last ? input.size : cuts[i]) - at;
        char *piece = exact_copy((struct text){input.bytes + at, size});
        struct records records = {0};
        size_t consumed = 0;
        ok = decoder_read(decoder, (struct text){piece, size}, last, &target, &records, &consumed, &error);
        free(piece);
        REQUIRE(!ok || (last ? consumed == size : consumed <= size));
        if (ok)
            outcome_add(outcome, &records);
        records_free(&records);
        at += consumed;
    }
    if (!ok)
        buffer_printf(&outcome->error, "%s: %s (%s)", error_code_name(error.code), error.message, error.hint);
    decoder_free(decoder);
    arena_free(&arena);
}

bool matches(const char *pattern, const char *text)
{
    const char *after_star = NULL;
    const char *retry = text;

    while (*text != '\0') {
        if (*pattern == '*') {
            after_star = ++pattern;
            retry = text;
        } else if (*pattern == *text) {
            pattern++, text++;
        } else if (after_star != NULL) {
            pattern = after_star;
            text = ++retry;
        } else {
            return false;
        }
    }
    return pattern[strspn(pattern, "*")] == '\0';
}

static void expect_match(const char *name, const char *pattern, struct buffer *got)
{
    pattern = pattern ? pattern : "";
    EXPECT(matches(pattern, buffer_string(got)), "%s:\n  got  %.600s\n  want %s", name, buffer_string(got), pattern);
}

void check_outcome(const struct decode_case *expected, struct outcome *outcome)
{
    if (outcome->rows.size > 0)
        buffer_printf(&outcome->fields, " |%s", buffer_string(&outcome->rows));
    expect_match(expected->name, expected->rows, &outcome->fields);
    expect_match(expected->name, expected->rejected, &outcome->rejected);
    expect_match(expected->name, expected->error, &outcome->error);
    outcome_free(outcome);
}

void check_input(const struct decode_case *expected, struct text input)
{
    struct outcome outcome = {0};

    decode(expected, input, NULL, 0, &outcome);
    check_outcome(expected, &outcome);
}

void check_cases(const struct decode_case *cases, size_t count)
{
    for (size_t i = 0; i < count; i++)
        check_input(&cases[i], text_of(cases[i].input));
}

void append_times(struct buffer *buffer, const char *text, size_t count)
{
    for (size_t i = 0; i < count; i++)
        buffer_append_string(buffer, text);
}
