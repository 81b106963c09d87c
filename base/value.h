/* One cell, with SQLite's storage classes and SQLite's rules for comparing them. */
#pragma once

#include "base/buffer.h"

#include <stdint.h>

/* The numbers are the kinds of Rows in weir.proto. */
enum value_kind {
    VALUE_NULL = 0,
    VALUE_INTEGER = 1,
    VALUE_REAL = 2,
    VALUE_TEXT = 3,
    VALUE_BLOB = 4,
    /* These two are for input only, and are never stored. */
    VALUE_TIME = 5,   /* `integer` is nanoseconds since 1970 UTC */
    VALUE_ABSENT = 6, /* the row does not give this field */
};

/* Borrows its bytes, which are never a NULL pointer. */
struct value {
    enum value_kind kind;
    uint32_t size; /* of text or a blob */
    union {
        int64_t integer;
        double real;
        const char *bytes;
    };
};

enum collation { COLLATION_BINARY, COLLATION_NOCASE, COLLATION_RTRIM };

static inline struct value value_null(void)
{
    return (struct value){.kind = VALUE_NULL};
}

static inline struct value value_absent(void)
{
    return (struct value){.kind = VALUE_ABSENT};
}

static inline struct value value_integer(int64_t integer)
{
    return (struct value){.kind = VALUE_INTEGER, .integer = integer};
}

static inline struct value value_real(double real)
{
    return (struct value){.kind = VALUE_REAL, .real = real};
}

static inline struct value value_text(struct text text)
{
    return (struct value){.kind = VALUE_TEXT, .size = (uint32_t)text.size, .bytes = text.bytes ? text.bytes : ""};
}

static inline struct value value_blob(struct text bytes)
{
    return (struct value){.kind = VALUE_BLOB, .size = (uint32_t)bytes.size, .bytes = bytes.bytes ? bytes.bytes : ""};
}

static inline bool value_has_bytes(struct value value)
{
    return value.kind == VALUE_TEXT || value.kind == VALUE_BLOB;
}

static inline bool value_is_missing(struct value value)
{
    return value.kind == VALUE_NULL || value.kind == VALUE_ABSENT;
}

/* Of text or a blob. */
static inline struct text value_bytes(struct value value)
{
    return (struct text){value.bytes, value.size};
}

/* The order of ORDER BY: NULL, numbers, text, blobs. */
int value_compare(struct value a, struct value b, enum collation collation);
/* The same kind and the same contents: 1 and 1.0 differ. */
bool value_identical(struct value a, struct value b);
/* Appends bytes that are equal for two values just when value_compare gives 0. Keys can be put end to end. */
void value_append_key(struct buffer *key, struct value value, enum collation collation);

/* Rows as arrays of values. */

bool values_identical(const struct value *a, const struct value *b, uint32_t count);
/* Equal for identical rows. */
uint64_t values_hash(const struct value *values, uint32_t count);
/* Some total order, which gives 0 just for identical rows. */
int values_compare_exactly(const struct value *a, const struct value *b, uint32_t count);
/* A copy takes values_size bytes: the values, and then their text. `copy` may be `values` itself. */
size_t values_size(const struct value *values, uint32_t count);
void values_copy(struct value *copy, const struct value *values, uint32_t count);
