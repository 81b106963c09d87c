/* Simulated trades: ticks(ts, symbol, price, size). */
#include "base/json.h"
#include "sim/series.h"

#define LOWEST_FIRST_PRICE 10
#define HIGHEST_FIRST_PRICE 300
#define MAX_MOVE 0.0025 /* of the price, in one trade */
#define LOT_SHARES 100
#define MAX_LOTS 20
#define RECENT_ROWS_A_SYMBOL 4
#define MIN_RECENT_ROWS 1000

struct stock {
    struct walk price;
    double scale; /* prices are whole multiples of 1 / scale */
    bool stored;  /* the walk starts at a stored price */
};

struct stocks {
    struct series series;
    struct stock *stocks;
};

static void start_at(struct stock *stock, double price)
{
    stock->price = (struct walk){price, price};
    /* Cents, or as many decimals as give a small price three digits. */
    for (stock->scale = 100; price * stock->scale < 100;)
        stock->scale *= 10;
}

/* Takes the first usable price of each symbol from a query's rows. Sets *row_count to how many it gave. */
static bool take_prices(struct stocks *stocks, const struct target *target, struct buffer *sql, struct value parameter,
                        size_t *row_count, struct error *error)
{
    struct batch *rows = batch_new(2);
    bool read = rows ? target_read(target, sql, parameter, rows, error) : error_no_memory(error);

    *row_count = read ? rows->row_count : 0;
    for (uint32_t row = 0; row < *row_count; row++) {
        struct value symbol = batch_get(rows, row, 0), stored = batch_get(rows, row, 1);
        ptrdiff_t index = symbol.kind == VALUE_TEXT ? series_find(&stocks->series, value_bytes(symbol)) : -1;
        double price = stored.kind == VALUE_REAL ? stored.real : 0;

        price = stored.kind == VALUE_INTEGER ? (double)stored.integer : price;
        if (index >= 0 && !stocks->stocks[index].stored && price > 0 && isnormal(price)) {
            start_at(&stocks->stocks[index], price);
            stocks->stocks[index].stored = true;
        }
    }
    batch_release(rows);
    return read;
}

/* Appends the symbols that have no stored price yet as a JSON array, and returns whether there are any. */
static bool list_missing(const struct stocks *stocks, struct buffer *json)
{
    size_t count = 0;

    for (size_t i = 0; i < stocks->series.count; i++) {
        if (stocks->stocks[i].stored)
            continue;
        buffer_append_byte(json, count++ > 0 ? ',' : '[');
        json_append_string(json, stocks->series.names[i]);
    }
    buffer_append_byte(json, ']');
    return count > 0;
}

/* The newest rows, which the time index finds at once, nearly always hold every symbol. */
static bool read_recent(struct stocks *stocks, const struct target *target, bool *read_all, struct error *error)
{
    size_t limit = MAX(stocks->series.count * RECENT_ROWS_A_SYMBOL, MIN_RECENT_ROWS), row_count = 0;
    struct buffer sql = {0};

    buffer_append_string(&sql, "SELECT symbol, price FROM ");
    buffer_append_quoted(&sql, text_of(target->name), '"');
    buffer_append_string(&sql, " ORDER BY ");
    buffer_append_quoted(&sql, text_of(target->time_column), '"');
    buffer_append_string(&sql, " DESC, rowid DESC LIMIT ?");
    bool read = take_prices(stocks, target, &sql, value_integer((int64_t)limit), &row_count, error);
    buffer_free(&sql);
    *read_all = row_count < limit;
    return read;
}

/* One scan for all the other symbols. Beside max(), SQLite takes the price from the row that has the maximum. */
static bool read_older(struct stocks *stocks, const struct target *target, struct error *error)
{
    const char *time = stocks->series.fields[0].name;
    struct buffer sql = {0}, missing = {0};
    size_t row_count = 0;

    buffer_append_string(&sql, "SELECT symbol, price");
    if (target_has_column(target, time)) {
        buffer_append_string(&sql, ", max(");
        buffer_append_quoted(&sql, text_of(time), '"');
        buffer_append_byte(&sql, ')');
    }
    buffer_append_string(&sql, " FROM ");
    buffer_append_quoted(&sql, text_of(target->name), '"');
    buffer_append_string(&sql, " WHERE price > 0 AND symbol IN (SELECT value FROM json_each(?)) GROUP BY symbol");
    bool needed = list_missing(stocks, &missing);
    sql.failed |= missing.failed;
    bool read = !needed || take_prices(stocks, target, &sql, value_text(buffer_text(&missing)), &row_count, error);
    buffer_free(&sql);
    buffer_free(&missing);
    return read;
}

static bool read_last_prices(struct stocks *stocks, const struct target *target, struct error *error)
{
    bool read_all = false;

    if (!target_has_column(target, "symbol") || !target_has_column(target, "price"))
        return true;
    if ((target->time_column == NULL || read_recent(stocks, target, &read_all, error)) &&
        (read_all || read_older(stocks, target, error)))
        return true;
    return error_context(error, "reading the last prices in \"%s\"", target->name);
}

static bool stocks_check(const struct sim_options *options, struct error *error)
{
    return series_check(options->symbols, "symbols", error);
}

static bool stocks_open(void *state, const struct sim_options *options, struct target *target, struct error *error)
{
    static const struct weir_field fields[] = {
        {"ts", WEIR_TYPE_TIMESTAMP}, {"symbol", WEIR_TYPE_TEXT}, {"price", WEIR_TYPE_DOUBLE}, {"size", WEIR_TYPE_LONG}};
    struct stocks *stocks = state;
    struct series *series = &stocks->series;

    series->random.state = options->seed;
    if (!series_parse(series, options->symbols, "SIM", "symbols", error) ||
        !series_set_fields(series, fields, target, error))
        return false;
    stocks->stocks = ARENA_NEW(&series->arena, struct stock, series->count);
    if (stocks->stocks == NULL)
        return error_no_memory(error);
    for (size_t i = 0; i < series->count; i++)
        start_at(&stocks->stocks[i],
                 LOWEST_FIRST_PRICE + (HIGHEST_FIRST_PRICE - LOWEST_FIRST_PRICE) * random_unit(&series->random));
    return read_last_prices(stocks, target, error);
}

static bool stocks_next_row(void *state, int64_t time_ns, struct weir_value *row, struct error *error)
{
    struct stocks *stocks = state;
    struct random *random = &stocks->series.random;
    struct stock *stock = &stocks->stocks[series_begin_row(&stocks->series, time_ns, row)];

    (void)error;
    row[2] = weir_real(walk_next(&stock->price, random, stock->price.value * MAX_MOVE, stock->scale));
    row[3] = weir_integer(LOT_SHARES * (1 + (int64_t)random_below(random, MAX_LOTS)));
    return true;
}

const struct generator_type stocks_generator = {
    .name = "stocks",
    .default_target = "ticks",
    .takes = TAKES_SYMBOLS | TAKES_HISTORY,
    .check = stocks_check,
    .state_size = sizeof(struct stocks),
    .open = stocks_open,
    .next_run = series_next_run,
    .next_row = stocks_next_row,
    .close = series_close,
};
