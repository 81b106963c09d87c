#include "cli/demo_project.h"

#define RECENT "datetime('now', '-2 minutes')"

/* The walks start at the stored prices, which are near each other so that their lines share one scale. */
const char demo_project_sql[] =
    "CREATE STREAM ticks (ts TIMESTAMP, symbol TEXT, price DOUBLE, size LONG) WITH (watermark = '250ms');\n"
    "INSERT INTO ticks SELECT datetime('now', '-121 seconds'), *, 100\n"
    "FROM (VALUES ('ACME', 112), ('BOLT', 104), ('COGS', 96), ('DYNA', 88));\n"

    "CREATE FLOW candles AS\n"
    "FROM ticks\n"
    "|> WHERE symbol = '" DEMO_SYMBOL "'\n"
    "|> AGGREGATE first(price) AS open, max(price) AS high, min(price) AS low, last(price) AS close"
    " WINDOW TUMBLE '3s' WITH (early = '250ms')\n"
    "|> INTO candles;\n"

    "CREATE PROJECT " DEMO_PROJECT
    " WITH (description = 'Simulated trades: stored history that runs on into live ticks.') AS\n"
    "STREAM ticks, FLOW candles,\n"
    "WIDGET 'Prices' (SELECT ts, symbol, price FROM ticks)"
    " WITH (kind = 'line', x = 'ts', y = 'price', series = 'symbol', width = 9, height = 4),\n"
    "WIDGET '" DEMO_SYMBOL "' (SELECT price AS \"last price\" FROM ticks WHERE symbol = '" DEMO_SYMBOL
    "' ORDER BY ts DESC LIMIT 1)"
    " WITH (kind = 'number', width = 3, height = 2),\n"
    "WIDGET 'Trades' (SELECT count(*) AS \"in the last minute\" FROM ticks WHERE ts > datetime('now', '-1 minute'))"
    " WITH (kind = 'number', width = 3, height = 2),\n"
    "WIDGET '" DEMO_SYMBOL ", a candle every 3 seconds' (SELECT window_start, open, high, low, close FROM candles"
    " WHERE window_start > " RECENT ") WITH (kind = 'candles', flow = 'candles', width = 8, height = 4),\n"
    "WIDGET 'Most traded in 5 seconds' (SELECT symbol, sum(size) AS shares FROM ticks"
    " WHERE ts > datetime('now', '-5 seconds') GROUP BY symbol ORDER BY shares DESC)"
    " WITH (kind = 'bar', width = 4, height = 4)";
