/* The types that a stream's columns may have. */
#pragma once

#include "base/text.h"

/* The numbers are those of Type in weir.proto. */
enum type {
    TYPE_ANY = 0, /* whatever SQLite stores: an expression, or a column whose type is not known */
    TYPE_TEXT = 1,
    TYPE_INT = 2,
    TYPE_LONG = 3,
    TYPE_FLOAT = 4,
    TYPE_DOUBLE = 5,
    TYPE_BOOL = 6,
    TYPE_BLOB = 7,
    TYPE_JSON = 8,
    TYPE_TIMESTAMP = 9,
    TYPE_SAMPLES = 10, /* INT[], stored as a blob of little-endian 32-bit integers */
};
#define TYPE_COUNT 11

struct field {
    const char *name;
    enum type type;
};

/* As users write it. */
const char *type_name(enum type type);
/* As it is declared to SQLite, which takes a column's affinity from the words in it. */
const char *type_declaration(enum type type);
/* Takes a name, an alias such as STRING, or a declaration. */
bool type_parse(struct text name, enum type *type);
