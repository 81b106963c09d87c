/* Every pair of awkward values compares as it does in SQLite. */
#include "base/value.h"
#include "tests/unit/unit.h"

#include <math.h>
#include <sqlite3.h>

// clang-format off
#define INTEGER(n) {.kind = VALUE_INTEGER, .integer = (n)}
#define REAL(n) {.kind = VALUE_REAL, .real = (n)}
#define TEXT(literal) {.kind = VALUE_TEXT, .size = sizeof(literal) - 1, .bytes = (literal)}
#define BLOB(literal) {.kind = VALUE_BLOB, .size = sizeof(literal) - 1, .bytes = (literal)}

static const struct value values[] = {
    {.kind = VALUE_NULL},
    INTEGER(0), INTEGER(1), INTEGER(-1), INTEGER(INT64_MAX), INTEGER(INT64_MIN), INTEGER(INT64_MIN + 1),
    INTEGER(9007199254740992), INTEGER(9007199254740993),
    REAL(0.0), REAL(-0.0), REAL(1.0), REAL(0.5), REAL(-0.5), REAL(-1.5), REAL(0x1p53), REAL(0x1p63), REAL(-0x1p63),
    REAL(5e-324), REAL(INFINITY), REAL(-INFINITY),
    TEXT(""), TEXT(" "), TEXT("1"), TEXT("a"), TEXT("A"), TEXT("a "), TEXT("A  "), TEXT("a\t"), TEXT(" a"), TEXT("ab"),
    TEXT("B"), TEXT("_"), TEXT("\xC3\xA9"), TEXT("\xC3\x89"), TEXT("a\0b"), TEXT("A\0c"), TEXT("a\0"),
    BLOB(""), BLOB("a"), BLOB("A"), BLOB("a "), BLOB("\0"), BLOB("\xFF"),
};
// clang-format on

static void bind(sqlite3_stmt *statement, int index, struct value value)
{
    if (value.kind == VALUE_INTEGER)
        sqlite3_bind_int64(statement, index, value.integer);
    else if (value.kind == VALUE_REAL)
        sqlite3_bind_double(statement, index, value.real);
    else if (value.kind == VALUE_TEXT)
        sqlite3_bind_text(statement, index, value.bytes, (int)value.size, SQLITE_STATIC);
    else if (value.kind == VALUE_BLOB)
        sqlite3_bind_blob(statement, index, value.bytes, (int)value.size, SQLITE_STATIC);
    else
        sqlite3_bind_null(statement, index);
}

static int sqlite_order(sqlite3_stmt *statement, struct value a, struct value b)
{
    bind(statement, 1, a);
    bind(statement, 2, b);
    REQUIRE(sqlite3_step(statement) == SQLITE_ROW);
    int order = sqlite3_column_int(statement, 0);
    sqlite3_reset(statement);
    return order;
}

static bool keys_equal(const struct value *a, const struct value *b, size_t count, enum collation collation)
{
    struct buffer a_key = {0}, b_key = {0};

    for (size_t i = 0; i < count; i++) {
        value_append_key(&a_key, a[i], collation);
        value_append_key(&b_key, b[i], collation);
    }
    bool equal = text_equal(buffer_text(&a_key), buffer_text(&b_key));
    buffer_free(&a_key);
    buffer_free(&b_key);
    return equal;
}

static void compare_every_pair(sqlite3 *database, enum collation collation, const char *name)
{
    char *sql = sqlite3_mprintf("SELECT CASE WHEN ?1 IS ?2 COLLATE %s THEN 0"
                                " WHEN ?1 IS NULL OR ?1 < ?2 COLLATE %s THEN -1 ELSE 1 END",
                                name, name);
    sqlite3_stmt *statement = NULL;

    REQUIRE(sqlite3_prepare_v2(database, sql, -1, &statement, NULL) == SQLITE_OK);
    for (size_t a = 0; a < COUNT_OF(values); a++) {
        for (size_t b = 0; b < COUNT_OF(values); b++) {
            int theirs = sqlite_order(statement, values[a], values[b]);
            int ours = value_compare(values[a], values[b], collation);
            EXPECT((ours > 0) - (ours < 0) == theirs, "%s: the order of values %zu and %zu", name, a, b);
            EXPECT(keys_equal(&values[a], &values[b], 1, collation) == (theirs == 0), "%s: keys %zu, %zu", name, a, b);
        }
    }
    sqlite3_finalize(statement);
    sqlite3_free(sql);
}

static void order_and_keys_agree_with_sqlite(void)
{
    sqlite3 *database = NULL;

    REQUIRE(sqlite3_open(":memory:", &database) == SQLITE_OK);
    compare_every_pair(database, COLLATION_BINARY, "BINARY");
    compare_every_pair(database, COLLATION_NOCASE, "NOCASE");
    compare_every_pair(database, COLLATION_RTRIM, "RTRIM");
    sqlite3_close(database);
}

static void joined_keys_keep_their_boundaries(void)
{
    static const struct value a[] = {TEXT("a\3"), TEXT("b")};
    static const struct value b[] = {TEXT("a"), TEXT("\3b")};

    CU_ASSERT(!keys_equal(a, b, COUNT_OF(a), COLLATION_BINARY));
}

static void a_value_is_identical_only_to_itself(void)
{
    for (size_t a = 0; a < COUNT_OF(values); a++) {
        for (size_t b = 0; b < COUNT_OF(values); b++)
            EXPECT(value_identical(values[a], values[b]) == (a == b), "values %zu and %zu", a, b);
    }
}

UNIT_MAIN(UNIT_TEST(order_and_keys_agree_with_sqlite), UNIT_TEST(joined_keys_keep_their_boundaries),
          UNIT_TEST(a_value_is_identical_only_to_itself))
