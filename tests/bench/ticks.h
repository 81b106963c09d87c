/* Simulated ticks, made before any clock starts, and bare SQLite storing them: the yardstick for ingest. */
#pragma once

#include "base/instant.h"
#include "tests/bench/bench.h"

#define SYMBOL_COUNT 1000
#define SYMBOL_BYTES 4

struct tick {
    int64_t time_ns;
    char time_text[INSTANT_TEXT_BYTES]; /* as Weir stores it */
    uint16_t time_size;
    uint16_t symbol;
    int32_t size;
    double price;
};

struct ticks {
    char symbols[SYMBOL_COUNT][SYMBOL_BYTES + 1];
    size_t count;
    struct tick items[]; /* in time order, each of a random symbol */
};

/* Always the same ones. For the caller to free; NULL when memory runs out. */
struct ticks *ticks_new(size_t count);

/* Times their insertion into a new file in `folder`, up to the last commit, and checks that all are there. */
bool ticks_store_bare(const struct ticks *ticks, const char *folder, double *seconds, struct error *error);
