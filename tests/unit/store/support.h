/* A real store on a scratch file, with a clock that the test sets. */
#pragma once

#include "store/ingest.h"
#include "store/request.h"
#include "tests/unit/unit.h"

struct fixture {
    struct clock clock;
    atomic_llong now_s;
    char folder[64];
    char path[80];
    size_t memory_bytes, result_bytes;
    bool clustered; /* at the next fixture_reopen */
    struct workers *workers;
    struct store *store;
    struct buffer text;
};

/* The clock starts at 2024-06-01 12:00:00. */
void fixture_open(struct fixture *fixture, size_t memory_bytes);
void fixture_reopen(struct fixture *fixture);
void fixture_close(struct fixture *fixture);
void fixture_drain(struct fixture *fixture);

/* These return text that lasts until the next call. Rows look like `1,"a";2,null`, and an error like "invalid: ...". */
const char *fixture_sql(struct fixture *fixture, const char *format, ...) PRINTF_LIKE(2);
/* The same from plain SQLite on the file. */
const char *fixture_read_file(struct fixture *fixture, const char *sql);
/* Takes CSV or JSON lines, and gives "ACCEPTED/REJECTED" once they are on disk. */
const char *fixture_ingest(struct fixture *fixture, const char *into, const char *file);

/* An ingest that is ready to start. *outcome gets that text when it is done. */
struct ingest *fixture_decode(struct fixture *fixture, const char *into, const char *file, struct buffer *outcome);
void fixture_append_row(struct buffer *out, const struct batch *rows, uint32_t row);

#define EXPECT_TEXT(got, wanted, name) fixture_expect_text(got, wanted, name, __FILE__, __LINE__)
/* A `wanted` that ends in "..." is a prefix. */
bool fixture_expect_text(const char *got, const char *wanted, const char *name, const char *file, unsigned line);
