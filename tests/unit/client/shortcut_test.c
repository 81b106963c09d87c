/* The shortcut for pushes gives what protobuf-c gives, or nothing. */
#include "base/random.h"
#include "client/shortcut.h"
#include "tests/unit/client/support.h"

#define MAX_ITEMS 40
#define PUSH_COUNT 2000
#define MUTATIONS_A_PUSH 50

/* Often 0, so that the field is left out. */
static size_t some(struct random *random)
{
    return random_below(random, 3) == 0 ? 0 : random_below(random, MAX_ITEMS);
}

static void append_random_push(struct buffer *frame, struct random *random)
{
    Weir__Wire__Push push = WEIR__WIRE__PUSH__INIT;
    Weir__Wire__Rows rows = WEIR__WIRE__ROWS__INIT;
    union {
        uint64_t ids[MAX_ITEMS];
        int64_t integers[MAX_ITEMS];
        double reals[MAX_ITEMS];
        uint32_t sizes[MAX_ITEMS];
        uint8_t bytes[MAX_ITEMS];
    } noise;

    for (size_t i = 0; i < MAX_ITEMS; i++)
        noise.ids[i] = random_next(random);
    rows.kinds.data = rows.data.data = push.operations.data = noise.bytes;
    rows.integers = noise.integers;
    rows.reals = noise.reals;
    rows.sizes = noise.sizes;
    push.ids = push.after = noise.ids;
    size_t *counts[] = {&rows.kinds.len, &rows.n_integers,     &rows.n_reals, &rows.n_sizes,
                        &rows.data.len,  &push.operations.len, &push.n_ids,   &push.n_after};
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        *counts[i] = some(random);
    rows.column_count = (uint32_t)some(random) * 10;
    push.rows = some(random) ? &rows : NULL;
    push.more = some(random) == 0;
    push.seq = noise.ids[0] >> (1 + some(random));
    push.token = some(random) ? "a token" : "";
    reply_append(frame, noise.ids[1] >> (23 + some(random)), &push.base);
}

/* Returns whether the shortcut took the frame. Two messages are the same if they pack to the same bytes. */
static bool compare(struct text frame)
{
    struct buffer short_way = {0}, long_way = {0};
    struct arena arena = {0};
    struct shortcut shortcut;
    struct error error;
    const Weir__Wire__Reply *quick = shortcut_read(&shortcut, frame, &arena);

    if (quick != NULL) {
        const Weir__Wire__Reply *general = frame_unpack(frame, &weir__wire__reply__descriptor, &arena, &error);
        REQUIRE(general != NULL && frame_append(&short_way, &quick->base, &error) &&
                frame_append(&long_way, &general->base, &error));
        CU_ASSERT(text_equal(buffer_text(&short_way), buffer_text(&long_way)));
    }
    buffer_free(&short_way);
    buffer_free(&long_way);
    arena_free(&arena);
    return quick != NULL;
}

/* The copy has just the frame's size, so that a sanitizer sees any read past it. */
static bool compare_mutated(struct text frame, struct random *random)
{
    size_t body_size = frame.size - FRAME_HEADER_BYTES;
    size_t size = random_below(random, 10) == 0 ? frame.size - random_below(random, body_size) : frame.size;
    uint8_t *copy = malloc(size);

    REQUIRE(copy != NULL);
    memcpy(copy, frame.bytes, size);
    uint8_t *byte = &copy[FRAME_HEADER_BYTES + random_below(random, size - FRAME_HEADER_BYTES)];
    *byte ^= (uint8_t)(1U << random_below(random, 8));
    bool taken = compare((struct text){(const char *)copy, size});
    free(copy);
    return taken;
}

static void it_agrees_with_the_general_decoder(void)
{
    struct random random = {unit_seed()};
    struct buffer frame = {0};
    size_t declined = 0;

    for (int i = 0; i < PUSH_COUNT; i++) {
        buffer_clear(&frame);
        append_random_push(&frame, &random);
        EXPECT(compare(buffer_text(&frame)), "push %d is of the usual shape", i);
        for (int mutation = 0; mutation < MUTATIONS_A_PUSH; mutation++)
            declined += !compare_mutated(buffer_text(&frame), &random);
    }
    EXPECT(declined > PUSH_COUNT && declined < PUSH_COUNT * MUTATIONS_A_PUSH / 2, "%zu were declined", declined);
    buffer_free(&frame);
}

/* A field that the shortcut lacks would silently send every push the long way, unless it comes with a reset alone. */
static void it_knows_every_field(void)
{
    CU_ASSERT_EQUAL(weir__wire__push__descriptor.n_fields, 11);
    CU_ASSERT_EQUAL(weir__wire__rows__descriptor.n_fields, 6);
}

UNIT_MAIN(UNIT_TEST(it_agrees_with_the_general_decoder), UNIT_TEST(it_knows_every_field))
