/* A line chart of values over time, drawn in braille, or in ASCII where the style has no Unicode. */
#pragma once

#include "cli/display.h"

#define CHART_MIN_WIDTH 24
#define CHART_MIN_HEIGHT 5

struct chart_point {
    double seconds; /* since 1970 */
    double value;
};

struct chart {
    const struct chart_point *points; /* in time order, and finite */
    size_t point_count;
    size_t first_live;    /* the line takes another ink or character from this point on */
    size_t width, height; /* in cells, with the axes */
    struct style style;
};

/* Appends `height` lines of at most `width` cells, or nothing if there are no points or too little room. */
void chart_append(struct buffer *out, const struct chart *chart);
/* A line that tells history from live points. */
void chart_append_legend(struct buffer *out, struct style style);
