/* How far a load, a backup or a simulation has come: one line on standard error that is redrawn, in a terminal only. */
#pragma once

#include "cli/display.h"

#define PROGRESS_PERIOD_MS 100

struct progress_figures {
    uint64_t bytes;
    uint64_t total_bytes; /* 0 when it is not known: there is no bar then */
    uint64_t accepted, rejected;
    bool all_sent; /* the server has yet to store the rest */
    bool retrying;
    bool is_download; /* the bytes come from the server, and there are no rows to count */
};

struct progress {
    bool enabled, shown;
    int64_t next_draw_ns;
};

struct progress progress_start(void);
/* Draws at most once a period. */
void progress_show(struct progress *progress, const struct progress_figures *figures);
void progress_erase(struct progress *progress);

/* The line, in at most `width` cells. */
void progress_append(struct buffer *out, const struct progress_figures *figures, size_t width, struct style style);
/* The closing line: "prices: 2,517 rows accepted, 2 rejected". */
void progress_append_summary(struct buffer *out, const char *target, uint64_t accepted, uint64_t rejected);
