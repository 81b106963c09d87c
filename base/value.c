#include "base/value.h"

#include "base/hash.h"
#include "base/number.h"

#define ORDER_OF(a, b) (((a) > (b)) - ((a) < (b)))

static int class_of(struct value value)
{
    return value.kind == VALUE_REAL ? VALUE_INTEGER : (int)value.kind;
}

/* Exact, where converting either side to the other's type would round. */
static int compare_integer_to_real(int64_t integer, double real)
{
    if (real >= 0x1p63)
        return -1;
    if (real < -0x1p63)
        return 1;
    int64_t whole = (int64_t)real;
    return integer != whole ? ORDER_OF(integer, whole) : ORDER_OF((double)whole, real);
}

static int compare_numbers(struct value a, struct value b)
{
    if (a.kind != b.kind) {
        return a.kind == VALUE_INTEGER ? compare_integer_to_real(a.integer, b.real)
                                       : -compare_integer_to_real(b.integer, a.real);
    }
    return a.kind == VALUE_INTEGER ? ORDER_OF(a.integer, b.integer) : ORDER_OF(a.real, b.real);
}

static struct text collated_part(struct value value, enum collation collation)
{
    struct text text = value_bytes(value);

    while (collation == COLLATION_RTRIM && text.size > 0 && text.bytes[text.size - 1] == ' ')
        text.size--;
    return text;
}

/* SQLite's NOCASE stops looking at a NUL, and then goes by length alone. */
static int compare_nocase(const char *a, const char *b, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        int order = (unsigned char)text_lower(a[i]) - (unsigned char)text_lower(b[i]);
        if (order != 0 || a[i] == '\0')
            return order;
    }
    return 0;
}

int value_compare(struct value a, struct value b, enum collation collation)
{
    if (class_of(a) != class_of(b))
        return ORDER_OF(class_of(a), class_of(b));
    if (class_of(a) == VALUE_INTEGER)
        return compare_numbers(a, b);
    if (!value_has_bytes(a))
        return 0;
    if (a.kind == VALUE_BLOB)
        collation = COLLATION_BINARY;
    struct text left = collated_part(a, collation);
    struct text right = collated_part(b, collation);
    size_t shared = MIN(left.size, right.size);
    int order = collation == COLLATION_NOCASE ? compare_nocase(left.bytes, right.bytes, shared)
                                              : memcmp(left.bytes, right.bytes, shared);
    return order != 0 ? order : ORDER_OF(left.size, right.size);
}

bool value_identical(struct value a, struct value b)
{
    if (a.kind != b.kind)
        return false;
    if (value_has_bytes(a))
        return text_equal(value_bytes(a), value_bytes(b));
    return value_is_missing(a) || a.integer == b.integer;
}

static void fold_case(char *bytes, size_t size)
{
    bool past_nul = false;

    for (size_t i = 0; i < size; i++) {
        past_nul = past_nul || bytes[i] == '\0';
        bytes[i] = (char)(past_nul ? '\0' : text_lower(bytes[i]));
    }
}

void value_append_key(struct buffer *key, struct value value, enum collation collation)
{
    int64_t whole = 0;

    if (value.kind == VALUE_REAL && number_is_whole(value.real, &whole))
        value = value_integer(whole);
    buffer_append_byte(key, (char)value.kind);
    if (!value_has_bytes(value)) {
        if (!value_is_missing(value))
            buffer_append(key, &value.integer, sizeof value.integer);
        return;
    }
    if (value.kind == VALUE_BLOB)
        collation = COLLATION_BINARY;
    struct text text = collated_part(value, collation);
    uint32_t size = (uint32_t)text.size;
    buffer_append(key, &size, sizeof size);
    buffer_append(key, text.bytes, size);
    if (collation == COLLATION_NOCASE && !key->failed)
        fold_case(key->bytes + key->size - size, size);
}

bool values_identical(const struct value *a, const struct value *b, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        if (!value_identical(a[i], b[i]))
            return false;
    }
    return true;
}

uint64_t values_hash(const struct value *values, uint32_t count)
{
    uint64_t hash = 0;

    for (uint32_t i = 0; i < count; i++) {
        struct value value = values[i];
        uint64_t contents = value_has_bytes(value)     ? hash_text(value_bytes(value))
                            : value.kind == VALUE_NULL ? 0
                                                       : (uint64_t)value.integer;
        hash = hash_integer(hash_integer(hash + value.kind + 1) ^ contents);
    }
    return hash;
}

int values_compare_exactly(const struct value *a, const struct value *b, uint32_t count)
{
    int order = 0;

    for (uint32_t i = 0; order == 0 && i < count; i++) {
        if (a[i].kind != b[i].kind || a[i].kind == VALUE_NULL)
            order = ORDER_OF(a[i].kind, b[i].kind);
        else if (value_has_bytes(a[i]))
            order = value_compare(a[i], b[i], COLLATION_BINARY);
        else
            order = ORDER_OF(a[i].integer, b[i].integer);
    }
    return order;
}

size_t values_size(const struct value *values, uint32_t count)
{
    size_t size = count * sizeof *values;

    for (uint32_t i = 0; i < count; i++)
        size += values[i].size;
    return size;
}

void values_copy(struct value *copy, const struct value *values, uint32_t count)
{
    char *bytes = (char *)(copy + count);

    for (uint32_t i = 0; i < count; i++) {
        copy[i] = values[i];
        if (value_has_bytes(values[i])) {
            copy[i].bytes = memcpy(bytes, values[i].bytes, values[i].size);
            bytes += values[i].size;
        }
    }
}
