/* Frames of the client and data ports, either way. Rows that are accepted must come back the same from packing. */
#include "protocol/frame.h"
#include "protocol/rows.h"
#include "tests/fuzz/fuzz.h"

static void check_rows(const Weir__Wire__Rows *rows, struct arena *arena)
{
    Weir__Wire__Rows packed = WEIR__WIRE__ROWS__INIT;
    struct error error;
    struct batch *first = rows_unpack(rows, &error);

    if (first == NULL || !rows_pack(first, 0, first->row_count, arena, &packed)) {
        batch_release(first);
        return;
    }
    struct batch *second = rows_unpack(&packed, &error);
    assert(second != NULL && second->row_count == first->row_count);
    for (uint32_t row = 0; row < first->row_count; row++)
        assert(batch_rows_identical(first, row, second, row, first->column_count));
    batch_release(first);
    batch_release(second);
}

static void read_frame(struct text frame)
{
    struct arena arena = {0};
    struct error error;
    const Weir__Wire__Request *request = frame_unpack(frame, &weir__wire__request__descriptor, &arena, &error);

    if (request != NULL && request->body_case == WEIR__WIRE__REQUEST__BODY_APPEND)
        check_rows(request->append->rows, &arena);
    frame_unpack(frame, &weir__wire__reply__descriptor, &arena, &error);
    const Weir__Wire__Rows *rows = frame_unpack(frame, &weir__wire__rows__descriptor, &arena, &error);
    if (rows != NULL)
        check_rows(rows, &arena);
    arena_free(&arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct text input = {(const char *)data, size};
    struct error error;

    for (size_t length = 0; frame_measure(input, &length, &error) && length > 0;) {
        assert(length >= FRAME_HEADER_BYTES && length <= input.size);
        read_frame((struct text){input.bytes, length});
        input = (struct text){input.bytes + length, input.size - length};
    }
    return 0;
}
