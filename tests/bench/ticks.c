#include "tests/bench/ticks.h"

#include "base/buffer.h"
#include "tests/bench/meter.h"

#include <limits.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>

#define MAX_GAP_US 2000
#define STATEMENT_ROWS 100
#define COMMIT_ROWS 50000

void ticker_start(struct ticker *ticker)
{
    *ticker = (struct ticker){.random = {1}, .time_ns = FIRST_TIME_NS};
    for (unsigned i = 0; i < SYMBOL_COUNT; i++)
        snprintf(ticker->symbols[i], sizeof ticker->symbols[i], "S%03u", i);
}

struct tick ticker_next(struct ticker *ticker)
{
    struct tick tick = {0};

    tick.time_ns = ticker->time_ns += 1000 * (1 + (int64_t)random_below(&ticker->random, MAX_GAP_US));
    tick.symbol = (uint16_t)random_below(&ticker->random, SYMBOL_COUNT);
    tick.price = (double)(1000 + random_below(&ticker->random, 30000)) / 100;
    tick.size = 100 * (1 + (int32_t)random_below(&ticker->random, 20));
    return tick;
}

void ticker_fill_row(const struct ticker *ticker, const struct tick *tick, struct weir_value *row)
{
    row[0] = weir_time(tick->time_ns);
    row[1] = weir_text_sized(ticker->symbols[tick->symbol], SYMBOL_BYTES);
    row[2] = weir_real(tick->price);
    row[SIZE_COLUMN] = weir_integer(tick->size);
}

bool ticks_open_producer(struct weir_client *client, struct weir_producer **producer, struct weir_error *error)
{
    static const struct weir_field fields[FIELD_COUNT] = {
        {"ts", WEIR_TYPE_TIMESTAMP}, {"symbol", WEIR_TYPE_TEXT}, {"price", WEIR_TYPE_DOUBLE}, {"size", WEIR_TYPE_LONG}};
    const struct weir_producer_options options = {
        .into = "ticks", .fields = fields, .field_count = FIELD_COUNT, .batch_rows = BATCH_ROWS};

    *producer = weir_producer_open(client, &options, error);
    return *producer != NULL && weir_producer_flush(*producer, error);
}

bool ticks_check_receipt(const struct weir_producer *producer, struct error *error)
{
    const struct weir_receipt *receipt = weir_producer_receipt(producer);

    return receipt->rejection_count == 0 ||
           error_set(error, ERROR_INVALID, "a row was rejected: %s", receipt->rejections[0].message);
}

static void format_time(struct tick *tick)
{
    tick->time_size = (uint16_t)instant_format(instant_from_ns(tick->time_ns), tick->time_text).size;
}

struct ticks *ticks_new(size_t count)
{
    struct ticks *ticks = malloc(sizeof *ticks + count * sizeof(struct tick));

    if (ticks == NULL)
        return NULL;
    ticker_start(&ticks->ticker);
    ticks->count = count;
    for (struct tick *tick = ticks->items; tick < ticks->items + count; tick++) {
        *tick = ticker_next(&ticks->ticker);
        format_time(tick);
    }
    return ticks;
}

void ticks_delay(struct ticks *ticks, int64_t most_ns)
{
    for (struct tick *tick = ticks->items; tick < ticks->items + ticks->count; tick++) {
        tick->time_ns -= 1000 * (int64_t)random_below(&ticks->ticker.random, (uint64_t)most_ns / 1000);
        format_time(tick);
    }
}

size_t ticks_symbol_number(const char *symbol)
{
    return strtoul(symbol + 1, NULL, 10);
}

static bool execute(sqlite3 *database, const char *sql)
{
    return sqlite3_exec(database, sql, NULL, NULL, NULL) == SQLITE_OK;
}

/* NULL on failure. */
static sqlite3_stmt *prepare_insert(sqlite3 *database, size_t rows)
{
    struct buffer sql = {0};
    sqlite3_stmt *insert = NULL;

    buffer_append_string(&sql, "INSERT INTO ticks VALUES (?, ?, ?, ?)");
    for (size_t i = 1; i < rows; i++)
        buffer_append_string(&sql, ", (?, ?, ?, ?)");
    if (!sql.failed)
        sqlite3_prepare_v3(database, sql.bytes, (int)sql.size, SQLITE_PREPARE_PERSISTENT, &insert, NULL);
    buffer_free(&sql);
    return insert;
}

/* Text is formatted beforehand and bound without a copy, so that SQLite does nothing but store it. */
static bool insert_rows(sqlite3_stmt *insert, const struct ticks *ticks, size_t first, size_t rows)
{
    int parameter = 0;

    for (const struct tick *tick = &ticks->items[first]; tick < &ticks->items[first + rows]; tick++) {
        sqlite3_bind_text(insert, ++parameter, tick->time_text, tick->time_size, SQLITE_STATIC);
        sqlite3_bind_text(insert, ++parameter, ticks->ticker.symbols[tick->symbol], SYMBOL_BYTES, SQLITE_STATIC);
        sqlite3_bind_double(insert, ++parameter, tick->price);
        sqlite3_bind_int64(insert, ++parameter, tick->size);
    }
    return sqlite3_step(insert) == SQLITE_DONE && sqlite3_reset(insert) == SQLITE_OK;
}

static bool insert_all(sqlite3 *database, const struct ticks *ticks, struct score *score)
{
    sqlite3_stmt *full = prepare_insert(database, STATEMENT_ROWS);
    sqlite3_stmt *rest = prepare_insert(database, ticks->count % STATEMENT_ROWS);
    bool stored = full != NULL && rest != NULL;
    struct meter meter = meter_start(0);

    for (size_t first = 0; stored && first < ticks->count; first += STATEMENT_ROWS) {
        size_t rows = MIN(ticks->count - first, STATEMENT_ROWS), end = first + rows;

        stored = (first % COMMIT_ROWS != 0 || execute(database, "BEGIN")) &&
                 insert_rows(rows == STATEMENT_ROWS ? full : rest, ticks, first, rows) &&
                 ((end % COMMIT_ROWS != 0 && end < ticks->count) || execute(database, "COMMIT"));
    }
    *score = meter_stop(&meter, ticks->count);
    sqlite3_finalize(full);
    sqlite3_finalize(rest);
    return stored;
}

static bool check_stored(sqlite3 *database, size_t count, struct error *error)
{
    const char *sql = "SELECT count(*) FROM ticks WHERE (SELECT journal_mode FROM pragma_journal_mode) = 'wal'";
    sqlite3_stmt *select = NULL;
    bool right = sqlite3_prepare_v2(database, sql, -1, &select, NULL) == SQLITE_OK &&
                 sqlite3_step(select) == SQLITE_ROW && sqlite3_column_int64(select, 0) == (int64_t)count;

    sqlite3_finalize(select);
    return right || error_set(error, ERROR_INVALID, "bare SQLite does not hold %zu rows in WAL mode", count);
}

bool ticks_store_bare(const struct ticks *ticks, bool by_symbol, const char *folder, struct score *score,
                      struct error *error)
{
    const char *set_up = "PRAGMA page_size = 16384; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                         "PRAGMA cache_size = -8192; PRAGMA wal_autocheckpoint = 4000;"
                         "CREATE TABLE ticks (ts TEXT, symbol TEXT, price REAL, size INTEGER);"
                         "CREATE INDEX ticks_time ON ticks (ts)";
    char file[PATH_MAX];
    sqlite3 *database = NULL;

    /* Counting memory takes a lock for each allocation. This can be set only while SQLite is shut down. */
    sqlite3_shutdown();
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    snprintf(file, sizeof file, "%s/bare.db", folder);
    int status =
        sqlite3_open_v2(file, &database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, NULL);
    bool stored = status == SQLITE_OK && execute(database, set_up) &&
                  (!by_symbol || execute(database, INDEX_BY_SYMBOL)) && insert_all(database, ticks, score);
    if (!stored)
        error_fill(error, ERROR_UNAVAILABLE, "bare SQLite: %s", sqlite3_errmsg(database));
    stored = stored && check_stored(database, ticks->count, error);
    sqlite3_close(database);
    return stored;
}
