/* Simulated ticks, their form for Weir, and bare SQLite storing them: the yardstick for ingest. */
#pragma once

#include "base/instant.h"
#include "base/random.h"
#include "client/weir.h"
#include "tests/bench/contest.h"

#define SYMBOL_COUNT 1000
#define SYMBOL_BYTES 4
#define FIRST_TIME_NS (INT64_C(1704187800) * NS_PER_SECOND) /* 2024-01-02 09:30:00 */

#define CREATE_TICKS "CREATE STREAM ticks (ts TIMESTAMP, symbol TEXT, price DOUBLE, size LONG)"
#define INDEX_BY_SYMBOL "CREATE INDEX ticks_by_symbol ON ticks (symbol, ts)"
#define FIELD_COUNT 4
#define SIZE_COLUMN 3
#define BATCH_ROWS 1000

struct tick {
    int64_t time_ns;
    char time_text[INSTANT_TEXT_BYTES]; /* as Weir stores it; only ticks_new fills it */
    uint16_t time_size;
    uint16_t symbol;
    int32_t size;
    double price;
};

struct ticker {
    char symbols[SYMBOL_COUNT][SYMBOL_BYTES + 1];
    struct random random;
    int64_t time_ns;
};

/* A ticker always gives the same ticks: in time order, each of a random symbol. */
void ticker_start(struct ticker *ticker);
struct tick ticker_next(struct ticker *ticker);
/* Writes a row of FIELD_COUNT values, which borrow from the ticker. */
void ticker_fill_row(const struct ticker *ticker, const struct tick *tick, struct weir_value *row);

/* A producer of such rows, in batches of BATCH_ROWS, that the server has accepted. Close it after a failure too. */
bool ticks_open_producer(struct weir_client *client, struct weir_producer **producer, struct weir_error *error);
/* Fails if the server has rejected one of its rows. */
bool ticks_check_receipt(const struct weir_producer *producer, struct error *error);

struct ticks {
    struct ticker ticker;
    size_t count;
    struct tick items[];
};

/* A ticker's first ticks, to be made before any clock starts. For the caller to free; NULL when memory runs out. */
struct ticks *ticks_new(size_t count);

/* Moves each tick's time back by a random amount, up to `most_ns`. */
void ticks_delay(struct ticks *ticks, int64_t most_ns);
/* The place of a ticker's symbol. */
size_t ticks_symbol_number(const char *symbol);

/* Times their insertion into a new file in `folder`, up to the last commit, and checks that all are there.
 * `by_symbol` adds INDEX_BY_SYMBOL. */
bool ticks_store_bare(const struct ticks *ticks, bool by_symbol, const char *folder, struct score *score,
                      struct error *error);
