/* Frames, and the Rows message. */
#include "base/bounds.h"
#include "base/random.h"
#include "protocol/frame.h"
#include "protocol/rows.h"
#include "tests/unit/unit.h"

#define ROUNDS 3000

static struct value random_value(struct random *random)
{
    struct text some = {"a\0\xFF long text", random_below(random, 12)};
    struct value values[] = {value_null(),
                             value_absent(),
                             value_integer((int64_t)random_next(random)),
                             value_real(random_unit(random)),
                             value_text(some),
                             value_blob(some),
                             {.kind = VALUE_TIME, .integer = (int64_t)random_next(random)}};

    return values[random_below(random, COUNT_OF(values))];
}

static struct batch *random_batch(struct random *random)
{
    struct batch *batch = batch_new(1 + (uint32_t)random_below(random, 5));

    REQUIRE(batch != NULL);
    for (uint64_t left = random_below(random, 12); left > 0; left--) {
        for (uint32_t column = 0; column < batch->column_count; column++)
            batch_put(batch, random_value(random));
        batch_end_row(batch, 0, 1);
    }
    return batch;
}

static void append_rows(struct buffer *frame, const struct batch *batch, uint32_t first, uint32_t count)
{
    struct arena arena = {0};
    struct error error;
    Weir__Wire__Rows rows;

    REQUIRE(rows_pack(batch, first, count, &arena, &rows) && frame_append(frame, &rows.base, &error));
    arena_free(&arena);
}

static struct batch *read_rows(const struct buffer *frame, struct error *error)
{
    struct arena arena = {0};
    const Weir__Wire__Rows *rows = frame_unpack(buffer_text(frame), &weir__wire__rows__descriptor, &arena, error);
    struct batch *batch = rows ? rows_unpack(rows, error) : NULL;

    arena_free(&arena);
    return batch;
}

static void any_slice_of_a_batch_crosses_the_wire(void)
{
    struct random random = {unit_seed()};

    for (int round = 0; round < ROUNDS; round++) {
        struct batch *sent = random_batch(&random);
        uint32_t first = (uint32_t)random_below(&random, sent->row_count + 1);
        uint32_t count = (uint32_t)random_below(&random, sent->row_count - first + 1);
        struct buffer frame = {0};
        struct error error;

        append_rows(&frame, sent, first, count);
        struct batch *read = read_rows(&frame, &error);
        REQUIRE(read != NULL && read->row_count == count && read->column_count == sent->column_count);
        for (uint32_t row = 0; row < count; row++)
            EXPECT(batch_rows_identical(read, row, sent, first + row, sent->column_count) && read->ids[row] == row + 1,
                   "round %d, row %u", round, row);
        batch_release(sent);
        batch_release(read);
        buffer_free(&frame);
    }
}

static void a_damaged_frame_is_read_or_refused(void)
{
    struct random random = {unit_seed()};
    int refused = 0;

    for (int round = 0; round < ROUNDS; round++) {
        struct batch *sent = random_batch(&random);
        struct buffer frame = {0};
        struct error error = {0};

        append_rows(&frame, sent, 0, sent->row_count);
        size_t at = FRAME_HEADER_BYTES + random_below(&random, frame.size - FRAME_HEADER_BYTES);
        frame.bytes[at] = (char)random_next(&random);
        struct batch *read = read_rows(&frame, &error);
        EXPECT(read ? !read->failed : error.code == ERROR_INVALID, "round %d: %s", round, error.message);
        refused += read == NULL;
        batch_release(sent);
        batch_release(read);
        buffer_free(&frame);
    }
    EXPECT(refused > 0 && refused < ROUNDS, "%d were refused", refused);
}

static void the_lists_must_fit_the_kinds(void)
{
    static const struct {
        const char *name, *kinds;
        uint32_t column_count, integers, reals, size_count, sizes[2], data;
        bool good;
    } cases[] = {
        {"one of each", "\1\2\3\4\5\6", 3, 2, 1, 2, {3, 4}, 7, .good = true},
        {"no rows", "", .column_count = 4, .good = true},
        {"values without columns", "\1", .integers = 1},
        {"half a row", "\1\1\1", 2, .integers = 3},
        {"an unknown kind", "\7", .column_count = 1},
        {"an integer short", "\1\5", 1, .integers = 1},
        {"an integer over", "\1", 1, .integers = 2},
        {"a real short", "\2", .column_count = 1},
        {"a size short", "\3\4", 2, .size_count = 1},
        {"data short", "\3", 1, .size_count = 1, .sizes = {4}, .data = 3},
        {"data over", "\3", 1, .size_count = 1, .sizes = {4}, .data = 5},
        {"sizes that wrap around", "\3\3", 1, .size_count = 2, .sizes = {UINT32_MAX, 2}, .data = 1},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Weir__Wire__Rows rows = {.column_count = cases[i].column_count,
                                 .kinds = {strlen(cases[i].kinds), (uint8_t *)cases[i].kinds},
                                 .n_integers = cases[i].integers,
                                 .integers = (int64_t[3]){0},
                                 .n_reals = cases[i].reals,
                                 .reals = (double[1]){0},
                                 .n_sizes = cases[i].size_count,
                                 .sizes = (uint32_t *)cases[i].sizes,
                                 .data = {cases[i].data, (uint8_t *)"KODKIBM"}};
        struct error error = {0};
        struct batch *batch = rows_unpack(&rows, &error);

        EXPECT(cases[i].good ? batch != NULL : batch == NULL && error.code == ERROR_INVALID, "%s", cases[i].name);
        batch_release(batch);
    }
}

static void a_frame_is_measured_by_its_header(void)
{
    static const struct {
        const char *name;
        struct text input;
        size_t size;
        bool too_large;
    } cases[] = {
        {"nothing", {"", 0}, .size = 0},
        {"part of a header", {"\xFF\xFF\xFF", 3}, .size = 0},
        {"an empty message", {"\0\0\0\0", 4}, .size = 4},
        {"part of a message", {"\0\0\0\2x", 5}, .size = 0},
        {"a message and more", {"\0\0\0\2xyz", 7}, .size = 6},
        {"the start of the largest", {"\4\0\0\0", 4}, .size = 0},
        {"one byte more", {"\4\0\0\1", 4}, .too_large = true},
        {"all bits set", {"\xFF\xFF\xFF\xFF", 4}, .too_large = true},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error error = {0};
        size_t size = 99;
        bool measured = frame_measure(cases[i].input, &size, &error);

        EXPECT(cases[i].too_large ? !measured && error.too_large && strstr(error.message, "64 MiB")
                                  : measured && size == cases[i].size,
               "%s", cases[i].name);
    }
}

static void a_message_over_the_limit_is_not_sent(void)
{
    Weir__Wire__LoadData message = WEIR__WIRE__LOAD_DATA__INIT;
    struct buffer out = {0};
    struct error error = {0};

    message.data = (ProtobufCBinaryData){MAX_FRAME_BYTES, calloc(1, MAX_FRAME_BYTES)};
    REQUIRE(message.data.data != NULL);
    CU_ASSERT(!frame_append(&out, &message.base, &error) && error.too_large && out.size == 0);
    free(message.data.data);
    buffer_free(&out);
}

static void a_small_frame_cannot_unpack_to_much_memory(void)
{
    struct buffer frame = {0};
    struct arena arena = {0};
    struct error error = {0};

    buffer_append(&frame, "\0\x10\0\0", FRAME_HEADER_BYTES);
    while (frame.size < FRAME_HEADER_BYTES + MIB)
        buffer_append(&frame, "\x12\0", 2); /* an empty item of Define.fields */
    CU_ASSERT(frame_unpack(buffer_text(&frame), &weir__wire__define__descriptor, &arena, &error) == NULL);
    CU_ASSERT(error.code == ERROR_INVALID);
    arena_free(&arena);
    buffer_free(&frame);
}

UNIT_MAIN(UNIT_TEST(any_slice_of_a_batch_crosses_the_wire), UNIT_TEST(a_damaged_frame_is_read_or_refused),
          UNIT_TEST(the_lists_must_fit_the_kinds), UNIT_TEST(a_frame_is_measured_by_its_header),
          UNIT_TEST(a_message_over_the_limit_is_not_sent), UNIT_TEST(a_small_frame_cannot_unpack_to_much_memory))
