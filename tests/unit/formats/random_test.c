#include "base/random.h"
#include "protocol/formats/json_check.h"
#include "protocol/formats/lines.h"
#include "protocol/formats/numeral.h"
#include "protocol/formats/sql_json.h"
#include "tests/unit/formats/support.h"

#include <stdio.h>

#define TARGET "a LONG, b TEXT, c DOUBLE, d TIMESTAMP"
#define EVERY_TYPE "ts TIMESTAMP, a INT[], b JSON, c BLOB, d BOOL"
#define FILES 150
#define MUTATIONS 15000

static const char *pick(struct random *random, const char *const *choices, size_t count)
{
    return choices[random_below(random, count)];
}
#define PICK(random, ...) pick(random, (const char *[]){__VA_ARGS__}, COUNT_OF(((const char *[]){__VA_ARGS__})))

static void append_csv_row(struct buffer *file, struct random *random, const char *delimiter)
{
    const char *cells[4];

    cells[0] = PICK(random, "1", "-20", "\"1,234,567\"", "", "NA", "many", "9007199254740993");
    cells[1] = PICK(random, "x", "é€", "\"a\"\"b\"", "\"two\r\nlines\"", "\"\n\"", "\"open", "\"x\"y", "", "\xFF");
    cells[2] = PICK(random, "1.5", "$2.25", "1e3", "", "?");
    cells[3] = PICK(random, "2024-03-01", "2024-03-01T10:00:00.5+01:00", "01/13/2024", "1700000000", "", "soon");
    for (size_t i = 0, count = random_below(random, 12) == 0 ? 3 : 4; i < count; i++)
        buffer_printf(file, "%s%s", i > 0 ? delimiter : "", cells[i]);
}

static void make_csv(struct buffer *file, struct random *random)
{
    const char *delimiter = PICK(random, ",", ";", "\t");
    const char *end = PICK(random, "\n", "\r\n", "\r");

    buffer_append_string(file, PICK(random, "", "\xEF\xBB\xBF", "\n"));
    buffer_printf(file, "a%s\"b\"%sc%sd", delimiter, delimiter, delimiter);
    for (uint64_t rows = random_below(random, 8); rows > 0; rows--) {
        append_times(file, end, 1 + (random_below(random, 6) == 0));
        append_csv_row(file, random, delimiter);
    }
    append_times(file, end, random_below(random, 2));
}

static void make_json(struct buffer *file, struct random *random)
{
    enum { LINES, OBJECTS, ARRAY } layout = random_below(random, 3);
    const char *gap = layout == LINES ? " " : PICK(random, "\n", "\r\n  ");

    buffer_append_string(file, layout == ARRAY ? "[" : PICK(random, "", "\xEF\xBB\xBF", "\n"));
    for (uint64_t rows = 1 + random_below(random, 5); rows > 0; rows--) {
        buffer_printf(file, "{%s\"a\":%s,", gap, PICK(random, "1", "\"2\"", "null", "2.5", "9007199254740993"));
        buffer_printf(file, "\"b\":%s,",
                      PICK(random, "\"é\\n\\ud83d\\ude00\"", "[1,{\"x\":\"]\"}]", "true", "\"\xFF\""));
        buffer_printf(file, "\"c\":-1.5e3,%s\"d\":\"2024-03-01\"%s", gap,
                      layout == LINES ? PICK(random, "}", "}", "") : "}");
        buffer_append_string(file, layout != ARRAY ? "\n" : rows > 1 ? PICK(random, ",", ",12,\n") : "]");
    }
}

static void make_file(struct buffer *file, struct random *random)
{
    buffer_clear(file);
    (random_below(random, 2) ? make_csv : make_json)(file, random);
}

static bool same_in_pieces(const struct outcome *whole, struct text file, const size_t *cuts, size_t cut_count)
{
    struct outcome pieces = {0};

    decode(&(struct decode_case){.target = TARGET}, file, cuts, cut_count, &pieces);
    bool same = text_equal(buffer_text(&pieces.rows), buffer_text(&whole->rows)) &&
                pieces.rejection_count == whole->rejection_count && pieces.error.size == 0;
    EXPECT(same, "cut at %zu (%zu cuts):\n%.*s\ngot%s %s", cuts[0], cut_count, (int)file.size, file.bytes,
           buffer_string(&pieces.rows), buffer_string(&pieces.error));
    outcome_free(&pieces);
    return same;
}

static void a_file_cut_anywhere_gives_the_same_rows(void)
{
    struct random random = {unit_seed()};
    struct buffer file = {0};
    size_t row_count = 0, rejection_count = 0;

    for (int i = 0; i < FILES; i++) {
        struct outcome whole = {0};
        make_file(&file, &random);
        decode(&(struct decode_case){.target = TARGET}, buffer_text(&file), NULL, 0, &whole);
        bool same = EXPECT(whole.error.size == 0, "%s\n%s", buffer_string(&file), buffer_string(&whole.error));
        size_t *cuts = calloc(file.size + 1, sizeof *cuts);
        REQUIRE(cuts != NULL);
        for (size_t cut = 0; same && cut <= file.size; cut++) {
            cuts[cut] = cut;
            same = same_in_pieces(&whole, buffer_text(&file), &cut, 1);
        }
        if (same)
            same_in_pieces(&whole, buffer_text(&file), cuts, file.size + 1);
        row_count += whole.row_count;
        rejection_count += whole.rejection_count;
        free(cuts);
        outcome_free(&whole);
    }
    EXPECT(row_count > FILES / 2 && rejection_count > FILES / 2, "%zu rows, %zu rejected", row_count, rejection_count);
    buffer_free(&file);
}

static void what_the_first_piece_shows_holds_for_the_next(void)
{
    static const char first[] = "d;n\n13/01/2024;1,5\n";
    static const char file[] = "d;n\n13/01/2024;1,5\n01/02/2024;1.234\n01/13/2024;1\n";
    struct outcome outcome = {0};

    decode(&(struct decode_case){0}, text_of(file), &(size_t){strlen(first)}, 1, &outcome);
    EXPECT(matches(" 2:[\"2024-01-13 00:00:00\",1.5] 3:[\"2024-02-01 00:00:00\",1234]", buffer_string(&outcome.rows)) &&
               matches("4: *day first*", buffer_string(&outcome.rejected)),
           "%s %s", buffer_string(&outcome.rows), buffer_string(&outcome.rejected));
    outcome_free(&outcome);
}

static void mutate(struct buffer *file, struct random *random)
{
    static const char marks[] = "\"\\,;\t\r\n{}[]:.-/ 09eu$\xC3";

    for (uint64_t changes = 1 + random_below(random, 4); changes > 0 && file->size > 1; changes--) {
        size_t at = random_below(random, file->size);
        size_t size = 1 + random_below(random, MIN(file->size - at, 6));
        uint64_t kind = random_below(random, 8);
        if (kind < 4) {
            file->bytes[at] = marks[random_below(random, sizeof marks)];
        } else if (kind == 4) {
            file->bytes[at] = (char)random_next(random);
        } else if (kind == 5) {
            memmove(file->bytes + at, file->bytes + random_below(random, file->size - size + 1), size);
        } else {
            memmove(file->bytes + at, file->bytes + at + size, file->size - at - size);
            file->size -= size;
        }
    }
}

/* What must hold of the records is checked by decode. */
static void a_mutated_file_is_read_or_refused(void)
{
    struct random random = {unit_seed()};
    struct buffer file = {0};

    for (int i = 0; i < MUTATIONS; i++) {
        struct outcome outcome = {0};
        struct decode_case setup = {.target =
                                        PICK(&random, NULL, TARGET, "+a LONG, d ANY", EVERY_TYPE, "a ANY, b ANY")};
        setup.options = PICK(&random, "", "", "", "header=false", "decimal=,&null=", "format=json", "format=csv",
                             "date_format=%Y-%m-%dT%H:%M:%S.%f%z", "field.ts=d&set.e=1");
        make_file(&file, &random);
        mutate(&file, &random);
        size_t cut = random_below(&random, file.size + 1);
        decode(&setup, buffer_text(&file), &cut, random_below(&random, 2), &outcome);
        REQUIRE(outcome.error.size == 0 || matches("invalid: *", buffer_string(&outcome.error)));
        outcome_free(&outcome);
    }
    buffer_free(&file);
}

static void mutated_documents_and_messages_are_read_or_refused(void)
{
    static const struct decode_case samples[] = {
        {.input = "{\"k\":[1,{}],\n\"d\":{\"r\":[{\"a\":1,\"b\":[\"x\\n\",2]},[3],\"s\"]}}",
         .options = "records=$..r[?@.a>0||@[0]==3,-1,0:2]&field.b=$.b[*]"},
        {.input = "{\"data\":[{\"a\":1},{\"a\":2}]}\n{\"data\":[{\"a\":[3]}]}\n"},
        {.input =
             "<?xml version='1.0'?><!DOCTYPE d [<!ENTITY e 'x'>]><d xmlns='u' xmlns:p='v'><r a='1'><p:b>&e;</p:b></r>\n"
             "<r a='2'><b><![CDATA[y]]></b><b/></r></d>"},
        {.input = "<d n='1'><r a='1'><r>2</r></r><r a='3'/></d>", .options = "records=//r[@a]&field.b=../@n&field.c=r"},
        {.input = "m,t=a\\ b a=1i,b=\"x\ny\",c=-0.5e3 1700000000\n# c\nn a=2u,d=t\r\n"},
    };
    struct random random = {unit_seed()};
    struct buffer file = {0};
    struct input_target target = {.grows = true};
    struct error error;

    for (int i = 0; i < MUTATIONS / 5; i++) {
        struct decode_case setup = samples[i % COUNT_OF(samples)];
        struct outcome outcome = {0};
        struct records records = {0};
        char *options = setup.options && i % 3 == 0 ? strdup(setup.options) : NULL;
        if (options != NULL) /* the path alone */
            options[strlen("records=") + random_below(&random, strcspn(options, "&") - strlen("records="))] =
                "[]()'\\.*:@!$/ 1"[random_below(&random, 15)];
        setup.options = options ? options : setup.options;
        buffer_clear(&file);
        buffer_append_string(&file, setup.input);
        if (options == NULL)
            mutate(&file, &random);
        size_t cut = random_below(&random, file.size + 1);
        decode(&setup, buffer_text(&file), &cut, 1, &outcome);
        REQUIRE(!matches("unavailable*", buffer_string(&outcome.error)));
        struct decoder *decoder = open_decoder(setup.options, &error);
        struct message message = {.body = {exact_copy(buffer_text(&file)), file.size}};
        REQUIRE(decoder != NULL ? decoder_read_messages(decoder, &message, 1, &target, &records, &error)
                                : options != NULL && error.code != ERROR_UNAVAILABLE); /* the path is broken */
        outcome_add(&outcome, &records);
        free((void *)message.body.bytes);
        free(options);
        records_free(&records);
        decoder_free(decoder);
        outcome_free(&outcome);
    }
    buffer_free(&file);
}

static void look_up(void *context, const char *name, struct input_target *target)
{
    *target = target_parse(name[0] == 's' ? EVERY_TYPE : NULL, context);
}

static size_t count_filled_lines(struct text text)
{
    size_t count = 0;
    bool filled = false;

    for (size_t i = 0; i < text.size; i++) {
        count += !filled && !text_is_space(text.bytes[i]);
        filled = text.bytes[i] != '\n' && (filled || !text_is_space(text.bytes[i]));
    }
    return count;
}

static void check_lines(struct text input)
{
    struct outcome outcome = {0};
    struct arena arena = {0};
    struct error error;
    int64_t line = 0;

    for (size_t at = 0, consumed = 0; at < input.size; at += consumed) {
        struct line_run run = {0};
        struct text rest = {input.bytes + at, input.size - at};
        REQUIRE(lines_read(rest, &line, look_up, &arena, &run, &consumed, &error) && consumed > 0);
        outcome_add(&outcome, &run.records);
        records_free(&run.records);
    }
    REQUIRE(outcome.row_count + outcome.rejection_count == count_filled_lines(input));
    outcome_free(&outcome);
    arena_free(&arena);
}

static void every_mutated_line_is_a_row_or_a_rejection(void)
{
    struct random random = {unit_seed()};
    struct buffer file = {0};

    for (int i = 0; i < MUTATIONS; i++) {
        buffer_clear(&file);
        for (int line = 0; line < 3; line++)
            buffer_printf(&file,
                          "{\"into\":\"%c\",\"row\":{\"ts\":\"1/13/2024 1:02 PM\",\"a\":[1,2],\"b\":\"\\u00e9\","
                          "\"c\":{\"base64\":\"aGk=\"}},\"op\":\"delete\"}\n",
                          "st"[random_below(&random, 2)]);
        mutate(&file, &random);
        char *copy = exact_copy(buffer_text(&file));
        check_lines((struct text){copy, file.size});
        free(copy);
    }
    buffer_free(&file);
}

static void a_mutated_request_is_taken_only_if_it_is_json(void)
{
    struct random random = {unit_seed()};
    struct buffer file = {0};
    struct error error;

    for (int i = 0; i < MUTATIONS; i++) {
        struct sql_json request = {0};
        buffer_clear(&file);
        buffer_append_string(&file, "{\"sql\":\"\\ud83d\\ude00\",\"params\":{\"a\":1e2,\"b\":{\"base64\":\"aGk=\"}}}");
        mutate(&file, &random);
        char *copy = exact_copy(buffer_text(&file));
        struct text json = {copy, file.size};
        if (sql_json_read_request(json, &request, &error))
            REQUIRE(json_check(json, &error) && text_is_utf8(request.sql));
        sql_json_free(&request);
        free(copy);
    }
    buffer_free(&file);
}

static void decimals_are_what_strtod_reads(void)
{
    struct random random = {unit_seed()};
    struct numeral numeral;
    char text[64];

    for (int i = 0; i < 100000; i++) {
        unsigned long long whole = random_next(&random) >> (24 + random_below(&random, 40));
        int decimals = 1 + (int)random_below(&random, 12);
        snprintf(text, sizeof text, "-%llu.%012llu", whole, (unsigned long long)random_below(&random, 1000000000000));
        strchr(text, '.')[1 + decimals] = '\0';
        const char *number = text + i % 2; /* with and without the sign */
        if (!numeral_read(text_of(number), '.', &numeral) || numeral.real != strtod(number, NULL))
            EXPECT(false, "%s", number);
    }
}

UNIT_MAIN(UNIT_TEST(a_file_cut_anywhere_gives_the_same_rows), UNIT_TEST(what_the_first_piece_shows_holds_for_the_next),
          UNIT_TEST(a_mutated_file_is_read_or_refused), UNIT_TEST(mutated_documents_and_messages_are_read_or_refused),
          UNIT_TEST(every_mutated_line_is_a_row_or_a_rejection),
          UNIT_TEST(a_mutated_request_is_taken_only_if_it_is_json), UNIT_TEST(decimals_are_what_strtod_reads))
