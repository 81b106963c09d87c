/* Routes come and go at random, and each must get just the rows that a plain look at its condition gives. */
#include "base/random.h"
#include "notify/router.h"
#include "tests/unit/unit.h"

#include <math.h>

#define COLUMNS 3
#define MAX_KEYS 4
#define MAX_ROUTES 400
#define MAX_ROWS 80
#define ROUNDS 40
#define STEPS 25

// clang-format off
#define BYTES(value_kind, literal) {.kind = (value_kind), .size = sizeof(literal) - 1, .bytes = (literal)}
#define TEXT(literal) BYTES(VALUE_TEXT, literal)
#define INTEGER(number) {.kind = VALUE_INTEGER, .integer = (number)}
#define REAL(number) {.kind = VALUE_REAL, .real = (number)}

/* Many are equal under some collation, or differ only past what a rank holds. */
static const struct value awkward[] = {
    INTEGER(0), REAL(0.0), REAL(-0.0), INTEGER(1), REAL(1), REAL(1 + 0x1p-52), REAL(-1.5), REAL(-0x1p-1074),
    INTEGER(INT64_MAX), INTEGER(INT64_MAX - 1), REAL(0x1p63), INTEGER(INT64_MIN), REAL(-0x1p63),
    INTEGER((INT64_C(1) << 53) + 1), REAL(0x1p53), REAL(INFINITY), REAL(-INFINITY),
    TEXT(""), TEXT(" "), TEXT("1"), TEXT("a"), TEXT("A"), TEXT("a "), TEXT("a\t"), TEXT("B"), TEXT("_"), TEXT("\xc3\xa9"),
    TEXT("a\0b"), TEXT("A\0c"), TEXT("a\0\0\0"), TEXT("a        "), TEXT("a        b"), TEXT("2024-01-02"), TEXT("2024-01-03"),
    BYTES(VALUE_BLOB, ""), BYTES(VALUE_BLOB, "a"), BYTES(VALUE_BLOB, "B"), BYTES(VALUE_BLOB, "a "),
    BYTES(VALUE_BLOB, "\xff\xff\xff\xff\xff\xff\xff\xff\xff"),
};
// clang-format on

static struct table tables[] = {{.name = "one"}, {.name = "two"}};

struct watcher {
    struct route *route;
    struct table *table;
    struct key_part columns[2];
    uint32_t column_count;
    struct value keys[MAX_KEYS][2];
    uint32_t key_count;
    bool has_range;
    struct range range;

    bool got[MAX_ROWS];
    uint32_t got_end;
    unsigned unknown_count;
};

struct world {
    struct random random;
    uint64_t spread; /* of the plain numbers; 0 for awkward values */
    struct router router;
    struct watcher watchers[MAX_ROUTES];
    size_t hits, misses;
};

static long allocations_left = -1; /* the one that finds 0 here fails */

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's --wrap gives these names
void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_reallocarray(void *old, size_t count, size_t size);
void *__wrap_malloc(size_t size);
void *__wrap_calloc(size_t count, size_t size);
void *__wrap_reallocarray(void *old, size_t count, size_t size);

void *__wrap_malloc(size_t size)
{
    return allocations_left-- == 0 ? NULL : __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size)
{
    return allocations_left-- == 0 ? NULL : __real_calloc(count, size);
}

void *__wrap_reallocarray(void *old, size_t count, size_t size)
{
    return allocations_left-- == 0 ? NULL : __real_reallocarray(old, count, size);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static uint32_t below(struct world *world, uint64_t bound)
{
    return (uint32_t)random_below(&world->random, bound);
}

static struct value random_value(struct world *world)
{
    if (world->spread == 0)
        return awkward[below(world, COUNT_OF(awkward))];
    int64_t number = below(world, world->spread);
    return below(world, 2) ? value_integer(number) : value_real((double)number + 0.5 * below(world, 2));
}

static struct key_part random_part(struct world *world)
{
    return (struct key_part){below(world, COLUMNS), world->spread ? COLLATION_BINARY : below(world, 3)};
}

/* Among plain numbers most ranges are narrow, so that gaps lie between them. */
static struct range random_range(struct world *world)
{
    struct range range = {random_part(world), random_value(world), random_value(world), below(world, 2),
                          below(world, 2)};
    uint32_t open = below(world, world->spread ? 200 : 5);

    if (world->spread > 0)
        range.high =
            value_real((range.low.kind == VALUE_REAL ? range.low.real : (double)range.low.integer) + open % 9 - 1);
    if (open == 0 || open == 2)
        range.low = value_absent();
    if (open == 1 || open == 2)
        range.high = value_absent();
    return range;
}

/* Tries again for as long as an allocation fails, each time at a later one. */
static void add_route(struct world *world, struct watcher *watcher)
{
    struct buffer bytes[MAX_KEYS] = {0};
    struct text keys[MAX_KEYS];

    for (uint32_t key = 0; key < watcher->key_count; key++) {
        for (uint32_t i = 0; i < watcher->column_count; i++)
            value_append_key(&bytes[key], watcher->keys[key][i], watcher->columns[i].collation);
        keys[key] = buffer_text(&bytes[key]);
    }
    struct condition condition = {watcher->columns, watcher->column_count, keys, watcher->key_count,
                                  watcher->has_range ? &watcher->range : NULL};
    for (long allowed = 0; watcher->route == NULL; allowed++) {
        allocations_left = allowed;
        watcher->route = router_add(&world->router, watcher->table->name, &condition, watcher);
        bool failed = allocations_left < 0;
        allocations_left = -1;
        REQUIRE(failed == (watcher->route == NULL));
    }
    for (uint32_t key = 0; key < watcher->key_count; key++)
        buffer_free(&bytes[key]);
}

static void add_or_remove(struct world *world, struct watcher *watcher)
{
    bool was_added = watcher->route != NULL;

    router_remove(&world->router, watcher->route);
    *watcher = (struct watcher){.table = &tables[below(world, 8) == 0]};
    if (was_added)
        return;
    watcher->column_count = below(world, 5) / 2;
    watcher->key_count = watcher->column_count > 0 ? below(world, MAX_KEYS + 1) : 0;
    for (uint32_t i = 0; i < watcher->column_count; i++) {
        watcher->columns[i] = random_part(world);
        for (uint32_t key = 0; key < watcher->key_count; key++)
            watcher->keys[key][i] = random_value(world);
    }
    watcher->has_range = below(world, 3) > 0;
    watcher->range = random_range(world);
    add_route(world, watcher);
}

static bool is_in_range(const struct range *range, struct value value)
{
    int from_low = range->low.kind == VALUE_ABSENT ? 1 : value_compare(value, range->low, range->column.collation);
    int to_high = range->high.kind == VALUE_ABSENT ? 1 : value_compare(range->high, value, range->column.collation);

    return value.kind != VALUE_NULL && (from_low > 0 || (from_low == 0 && range->low_included)) &&
           (to_high > 0 || (to_high == 0 && range->high_included));
}

static bool meets(const struct watcher *watcher, const struct batch *rows, uint32_t row)
{
    bool has_key = watcher->column_count == 0;

    for (uint32_t key = 0; key < watcher->key_count; key++) {
        bool equal = true;
        for (uint32_t i = 0; i < watcher->column_count; i++) {
            struct key_part part = watcher->columns[i];
            equal &= value_compare(batch_get(rows, row, part.column), watcher->keys[key][i], part.collation) == 0;
        }
        has_key |= equal;
    }
    return has_key &&
           (!watcher->has_range || is_in_range(&watcher->range, batch_get(rows, row, watcher->range.column.column)));
}

static void take(void *owner, const struct batch *rows, uint32_t first, uint32_t end)
{
    struct watcher *watcher = owner;

    if (rows == NULL) {
        watcher->unknown_count++;
        return;
    }
    REQUIRE(first < end && end <= rows->row_count && (watcher->got_end == 0 || first > watcher->got_end));
    for (watcher->got_end = first; watcher->got_end < end; watcher->got_end++)
        watcher->got[watcher->got_end] = true;
}

static struct batch *random_rows(struct world *world)
{
    struct batch *rows = batch_new(COLUMNS);
    struct value row[COLUMNS] = {0};

    REQUIRE(rows != NULL);
    for (uint32_t count = below(world, MAX_ROWS + 1); count > 0; count--) {
        for (uint32_t column = 0; column < COLUMNS; column++) {
            if (below(world, 3) > 0)
                row[column] = below(world, 12) ? random_value(world) : value_null();
            batch_put(rows, row[column]);
        }
        batch_end_row(rows, count, 1);
    }
    return rows;
}

static void check_watcher(struct world *world, struct watcher *watcher, const struct change *change)
{
    bool concerned = watcher->route != NULL && watcher->table == change->table;

    REQUIRE(watcher->unknown_count == (concerned && change->rows == NULL));
    for (uint32_t row = 0; change->rows != NULL && row < change->rows->row_count; row++) {
        REQUIRE(watcher->got[row] == (concerned && meets(watcher, change->rows, row)));
        *(watcher->got[row] ? &world->hits : &world->misses) += concerned;
    }
    memset(watcher->got, 0, sizeof watcher->got);
    watcher->got_end = watcher->unknown_count = 0;
}

static void routes_get_the_rows_that_meet_them(void)
{
    static const uint64_t spreads[] = {0, 0, 6, 300};
    static struct world world;

    world.random.state = unit_seed();
    for (int round = 0; round < ROUNDS; round++) {
        size_t count = 1 + below(&world, MAX_ROUTES);
        world.spread = spreads[round % COUNT_OF(spreads)];
        for (int step = 0; step < STEPS; step++) {
            for (size_t changes = below(&world, step % 2 ? count : 3); changes > 0; changes--)
                add_or_remove(&world, &world.watchers[below(&world, count)]);
            struct change change = {&tables[below(&world, 8) == 0], below(&world, 10) ? random_rows(&world) : NULL};
            router_send(&world.router, &change, take);
            for (size_t i = 0; i < count; i++)
                check_watcher(&world, &world.watchers[i], &change);
            batch_release(change.rows);
        }
        for (size_t i = 0; i < count; i++) {
            router_remove(&world.router, world.watchers[i].route);
            world.watchers[i].route = NULL;
        }
        CU_ASSERT(world.router.tables.slots == NULL && world.router.keys.bytes == NULL);
    }
    EXPECT(world.hits > 100000 && world.misses > 100000, "%zu hits and %zu misses", world.hits, world.misses);
}

static void long_keys_match_or_are_reported_unknown(void)
{
    static struct world world;
    static char text[100000];
    struct value long_text = value_text((struct text){text, sizeof text});
    struct watcher watcher = {.table = tables, .column_count = 1, .keys = {{long_text}}, .key_count = 1};
    struct change change = {tables, batch_new(1)};

    REQUIRE(change.rows != NULL);
    for (int row = 0; row < 5; row++) {
        batch_put(change.rows, row == 2 ? value_integer(1) : long_text);
        batch_end_row(change.rows, row, 1);
    }
    add_route(&world, &watcher);
    router_send(&world.router, &change, take);
    check_watcher(&world, &watcher, &change);
    CU_ASSERT_EQUAL(world.hits, 4);

    allocations_left = 0;
    router_send(&world.router, &change, take);
    CU_ASSERT_EQUAL(watcher.unknown_count, 1);
    router_remove(&world.router, watcher.route);
    batch_release(change.rows);
}

static void bounds_are_copied(void)
{
    char low[] = "2024-01-02", high[] = "2024-01-04";
    struct range range = {.low = value_text(text_of(low)), .high = value_text(text_of(high))};
    struct router router = {0};
    struct watcher watcher = {0};
    struct route *route = router_add(&router, "ONE", &(struct condition){.range = &range}, &watcher);
    struct change change = {tables, batch_new(1)};

    REQUIRE(route != NULL && change.rows != NULL);
    low[9] = '9';
    high[9] = '0';
    batch_put(change.rows, value_text(text_of("2024-01-03")));
    batch_end_row(change.rows, 1, 1);
    router_send(&router, &change, take);
    CU_ASSERT(watcher.got[0]);
    router_remove(&router, route);
    batch_release(change.rows);
}

UNIT_MAIN(UNIT_TEST(routes_get_the_rows_that_meet_them), UNIT_TEST(long_keys_match_or_are_reported_unknown),
          UNIT_TEST(bounds_are_copied))
