/* Buffers, arenas, batches and records. */
#include "base/bounds.h"
#include "base/records.h"
#include "tests/unit/unit.h"

#include <stdalign.h>

static void a_buffer_prints_text_of_every_length(void)
{
    for (int width = 1; width < 600; width++) {
        struct buffer buffer = {0};

        buffer_append_byte(&buffer, '<');
        buffer_printf(&buffer, "%*d", width, 7);
        const char *string = buffer_string(&buffer);
        EXPECT(string && strlen(string) == (size_t)width + 1 && string[width] == '7', "width %d", width);
        buffer_free(&buffer);
    }
}

static void a_buffer_quotes_and_consumes(void)
{
    struct buffer buffer = {0};

    buffer_append_string(&buffer, "x = ");
    buffer_append_quoted(&buffer, text_of("it's \"so\""), '\'');
    buffer_consume(&buffer, 4);
    CU_ASSERT(text_equal(buffer_text(&buffer), text_of("'it''s \"so\"'")));
    buffer_free(&buffer);
}

static void a_failed_buffer_stays_failed_until_cleared(void)
{
    struct buffer buffer = {0};

    buffer_append_byte(&buffer, 'a');
    CU_ASSERT(buffer_reserve(&buffer, SIZE_MAX) == NULL);
    buffer_append_byte(&buffer, 'b');
    CU_ASSERT(buffer.failed && buffer.size == 1 && buffer_string(&buffer) == NULL);
    buffer_clear(&buffer);
    buffer_append_byte(&buffer, 'c');
    CU_ASSERT(!buffer.failed && text_equal(buffer_text(&buffer), text_of("c")));
    buffer_free(&buffer);
}

static void arena_allocations_are_aligned_and_apart(void)
{
    static const size_t sizes[] = {1, 0, 17, 511, 513, 3, 70000, 2 * MIB, 5};
    char *taken[COUNT_OF(sizes)];
    struct arena arena = {0};

    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < COUNT_OF(sizes); i++) {
            taken[i] = ARENA_NEW(&arena, char, sizes[i]);
            REQUIRE(taken[i] != NULL && (uintptr_t)taken[i] % alignof(max_align_t) == 0);
            EXPECT(sizes[i] == 0 || taken[i][0] == 0, "allocation %zu is not cleared", i);
            memset(taken[i], (int)i + 1, sizes[i]);
        }
        for (size_t i = 0; i < COUNT_OF(sizes); i++)
            EXPECT(sizes[i] == 0 || (taken[i][0] == (char)(i + 1) && taken[i][sizes[i] - 1] == (char)(i + 1)),
                   "allocation %zu was overwritten", i);
        arena_reset(&arena);
    }
    CU_ASSERT(!arena.failed);
    CU_ASSERT(arena_array(&arena, SIZE_MAX / 2, 4) == NULL && arena.failed);
    arena_free(&arena);
}

static struct value sample_cell(uint32_t row, uint32_t column)
{
    struct text some = {"abcdefghij", row % 11};
    struct value cells[] = {value_null(), value_integer(-(int64_t)row), value_real(row / 4.0), value_text(some),
                            value_blob(some)};

    return cells[(row + column) % COUNT_OF(cells)];
}

/* Each row follows one that is begun and cancelled. */
static struct batch *sample_batch(uint32_t row_count)
{
    struct batch *batch = batch_new(3);

    REQUIRE(batch != NULL);
    for (uint32_t row = 0; row < row_count; row++) {
        batch_put(batch, value_text(text_of("cancelled")));
        batch_cancel_row(batch);
        for (uint32_t column = 0; column < batch->column_count; column++)
            batch_put(batch, sample_cell(row, column));
        batch_end_row(batch, row * 10, row % 2 ? -1 : 1);
    }
    return batch;
}

static void a_batch_keeps_its_rows_as_it_grows_and_shrinks(void)
{
    struct batch *batch = sample_batch(300);
    size_t bytes = batch_bytes(batch);

    batch_trim(batch);
    CU_ASSERT(!batch->failed && batch->row_count == 300 && batch->row_capacity == 300 && batch_bytes(batch) == bytes);
    for (uint32_t row = 0; row < batch->row_count; row++) {
        EXPECT(batch->ids[row] == row * 10 && batch->weights[row] == (row % 2 ? -1 : 1), "row %u", row);
        for (uint32_t column = 0; column < batch->column_count; column++)
            EXPECT(value_identical(batch_get(batch, row, column), sample_cell(row, column)), "row %u", row);
    }
    batch_release(batch);
}

static void rows_are_copied_and_measured(void)
{
    struct batch *from = sample_batch(9);
    struct batch *copy = sample_batch(2);

    batch_clear(copy);
    batch_copy_row(copy, from, 7);
    CU_ASSERT(copy->row_count == 1 && copy->ids[0] == 70 && copy->weights[0] == -1);
    CU_ASSERT(batch_rows_identical(copy, 0, from, 7, 3) && !batch_rows_identical(copy, 0, from, 2, 3));
    CU_ASSERT(batch_row_bytes(copy, 0) == 8 + 7 + 7 && copy->heap.size == 7 + 7);
    batch_release(batch_retain(from));
    CU_ASSERT(from->row_count == 9);
    batch_release(from);
    batch_release(copy);
}

static void a_batch_that_cannot_grow_takes_no_more(void)
{
    struct batch *batch = sample_batch(1);
    struct batch *other = sample_batch(1);

    CU_ASSERT(!batch_reserve(batch, UINT32_MAX, 0));
    batch_copy_row(batch, other, 0);
    CU_ASSERT(batch->failed && batch->row_count == 1);
    batch_release(batch);
    batch_release(other);
}

static void a_rejection_copies_the_start_of_its_payload(void)
{
    char *payload = calloc(2, MIB);
    struct records records = {0};

    REQUIRE(payload != NULL);
    payload[0] = 'x';
    records_reject(&records, 4, "too long", (struct text){payload, 2 * MIB});
    free(payload);
    REQUIRE(records.rejection_count == 1);
    CU_ASSERT(records.rejections[0].line == 4 && strcmp(records.rejections[0].reason, "too long") == 0);
    CU_ASSERT(records.rejections[0].payload.size == MIB && records.rejections[0].payload.bytes[0] == 'x');
    records_free(&records);
}

UNIT_MAIN(UNIT_TEST(a_buffer_prints_text_of_every_length), UNIT_TEST(a_buffer_quotes_and_consumes),
          UNIT_TEST(a_failed_buffer_stays_failed_until_cleared), UNIT_TEST(arena_allocations_are_aligned_and_apart),
          UNIT_TEST(a_batch_keeps_its_rows_as_it_grows_and_shrinks), UNIT_TEST(rows_are_copied_and_measured),
          UNIT_TEST(a_batch_that_cannot_grow_takes_no_more), UNIT_TEST(a_rejection_copies_the_start_of_its_payload))
