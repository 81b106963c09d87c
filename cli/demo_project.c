#include "cli/demo_project.h"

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
    " WITH (kind = 'line', x = 'ts', y = 'price', series = 'symbol', width = 8, height = 4),\n"
    "WIDGET 'Value traded' (SELECT round(sum(price * size)) AS \"in the last minute\" FROM ticks"
    " WHERE ts > datetime('now', '-1 minute')) WITH (kind = 'number', width = 4, height = 2),\n"
    "WIDGET 'Most traded in 3 seconds' (SELECT symbol, sum(size) AS shares FROM ticks"
    " WHERE ts > datetime('now', '-3 seconds') GROUP BY symbol ORDER BY shares DESC)"
    " WITH (kind = 'bar', width = 4, height = 3),\n"
    "WIDGET '" DEMO_SYMBOL ", a candle every 3 seconds' (SELECT window_start, open, high, low, close FROM candles"
    " WHERE window_start > datetime('now', '-2 minutes'))"
    " WITH (kind = 'candles', flow = 'candles', width = 8, height = 4),\n"
    "WIDGET 'Latest large trades' (SELECT time(ts) AS time, symbol, price FROM ticks WHERE size = 2000"
    " ORDER BY ts DESC LIMIT 3) WITH (kind = 'table', width = 4, height = 3)";
