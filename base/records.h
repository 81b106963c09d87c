/* Rows on their way in, as a decoder or a producer gives them: named fields, and the rows already found bad. */
#pragma once

#include "base/arena.h"
#include "base/batch.h"
#include "base/type.h"

#define MAX_KEPT_REJECTIONS 1000000

/* A `header_note` is one of these and the header. With the second, the line means something else without its options.
 */
#define HEADER_NOTE "; under the header: "
#define HEADER_NOTE_WITH_OPTIONS "; with options, under the header: "

struct rejection {
    int64_t line;
    const char *reason;
    struct text payload; /* the row as it was sent: any bytes */
};

/* Starts zeroed. Names, fields and rejections' text live in `arena`; `arena.failed` says that something is missing. */
struct records {
    struct arena arena;
    /* A field's type is what a new column for it should have; TYPE_ANY when no row has a value for it. */
    struct field *fields;
    uint32_t field_count;
    /* The option `key`: fields that make an unknown target a table with this primary key. */
    const char **key;
    uint32_t key_count;
    struct batch *rows; /* a column for each field; ids are line numbers. May be NULL when there are no rows */
    struct rejection *rejections;
    size_t rejection_count;
    size_t rejection_capacity;
    size_t unkept_count; /* bad rows past MAX_KEPT_REJECTIONS, which are only counted */
    const char
        *header_note; /* for CSV: what ends a dead letter's reason, so that its line can be read again. Or NULL */
};

/* Copies `reason`, and the first MiB of `payload`. */
void records_reject(struct records *records, int64_t line, const char *reason, struct text payload);
/* Copies all of `payload`. */
void records_reject_whole(struct records *records, int64_t line, const char *reason, struct text payload);
/* Leaves *records zeroed. */
void records_free(struct records *records);
