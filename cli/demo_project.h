/* What `weir demo` defines before its first tick. */
#pragma once

#define DEMO_SYMBOL "ACME"
#define DEMO_SYMBOLS DEMO_SYMBOL ",BOLT,COGS,DYNA"
#define DEMO_PROJECT "stocks"
#define DEMO_HISTORY_S 120

/* So that a demo left running neither fills the disk nor squeezes the graph for ever. */
#define DEMO_TRIM_SQL                                              \
    "DELETE FROM ticks WHERE ts < datetime('now', '-10 minutes');" \
    "DELETE FROM candles WHERE window_start < datetime('now', '-10 minutes')"

extern const char demo_project_sql[];
