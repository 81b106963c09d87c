/* What a stream's WITH (...) says. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

#define OPTION_OFF (-1)

struct stream_options {
    const char *time;               /* the column's name */
    const char *description, *meta; /* either may be NULL */
    int64_t keep_ms;                /* these five may be OPTION_OFF */
    int64_t keep_rows;
    int64_t keep_bytes;
    int64_t watermark_ms; /* off is 'manual' */
    int64_t idle_ms;
    bool persists;
    bool grows; /* it gains and widens columns as data demands */
    bool panes; /* it holds a window's results, of which a later one replaces an earlier one */
};

struct stream_options stream_options_default(void);

/* Checks one option and applies it. Text that is kept is copied into `arena`. */
bool stream_options_set(struct stream_options *options, struct text name, struct text value, struct arena *arena,
                        struct error *error);

static inline bool stream_options_retain_all(const struct stream_options *options)
{
    return options->persists && options->keep_ms == OPTION_OFF && options->keep_rows == OPTION_OFF &&
           options->keep_bytes == OPTION_OFF;
}
