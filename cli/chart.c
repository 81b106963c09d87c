#include "cli/chart.h"

#include "base/instant.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define AXIS_LINES 2
#define LINES_PER_LABEL 3
#define TIME_WIDTH 8 /* HH:MM:SS */
#define CELLS_PER_TIME 14
#define MAX_LABEL_WIDTH 12
#define HISTORY_INK INK_BLUE
#define LIVE_INK INK_GREEN

struct cell {
    uint8_t dots; /* the bits of a braille pattern */
    bool live;
};

/* The area inside the axes. A braille cell has 2 by 4 dots, and an ASCII one is a single dot. */
struct canvas {
    struct cell *cells;
    size_t width, height;
    long dots_across, dots_down; /* of one cell */
    double first_seconds, span_seconds;
    double low, high;
    int decimals, label_width;
};

struct dot {
    long x, y;
};

static void choose_scale(struct canvas *canvas, const struct chart *chart)
{
    canvas->low = canvas->high = chart->points[0].value;
    for (size_t i = 1; i < chart->point_count; i++) {
        canvas->low = fmin(canvas->low, chart->points[i].value);
        canvas->high = fmax(canvas->high, chart->points[i].value);
    }
    double margin = canvas->high > canvas->low ? (canvas->high - canvas->low) / 20 : fabs(canvas->high) / 100 + 0.01;
    canvas->low -= margin;
    canvas->high += margin;
    canvas->first_seconds = chart->points[0].seconds;
    canvas->span_seconds = fmax(chart->points[chart->point_count - 1].seconds - canvas->first_seconds, 1e-3);

    double label_step = (canvas->high - canvas->low) / (double)canvas->height * LINES_PER_LABEL;
    canvas->decimals = (int)fmin(fmax(ceil(-log10(label_step)), 2), 6);
    int widest = MAX(snprintf(NULL, 0, "%.*f", canvas->decimals, canvas->low),
                     snprintf(NULL, 0, "%.*f", canvas->decimals, canvas->high));
    canvas->label_width = MIN(widest, MAX_LABEL_WIDTH);
}

/* Which of `count` dots lies a `share` of the way along. */
static long scale(double share, long count)
{
    return lround(fmin(fmax(share, 0), 1) * (double)(count - 1));
}

static long dot_across(const struct canvas *canvas, double seconds)
{
    return scale((seconds - canvas->first_seconds) / canvas->span_seconds, (long)canvas->width * canvas->dots_across);
}

static long dot_down(const struct canvas *canvas, double value)
{
    return scale((canvas->high - value) / (canvas->high - canvas->low), (long)canvas->height * canvas->dots_down);
}

static void set_dot(struct canvas *canvas, struct dot dot, bool live)
{
    static const uint8_t bits[4][2] = {{0x01, 0x08}, {0x02, 0x10}, {0x04, 0x20}, {0x40, 0x80}};
    struct cell *cell =
        &canvas->cells[(size_t)(dot.y / canvas->dots_down) * canvas->width + (size_t)(dot.x / canvas->dots_across)];

    cell->dots |= bits[dot.y % canvas->dots_down][dot.x % canvas->dots_across];
    cell->live = live;
}

/* Leaves out `from`, which the segment before has drawn. */
static void draw_segment(struct canvas *canvas, struct dot from, struct dot to, bool live)
{
    long steps = MAX(MAX(labs(to.x - from.x), labs(to.y - from.y)), 1);

    for (long step = 1; step <= steps; step++) {
        double share = (double)step / (double)steps;
        struct dot dot = {from.x + lround(share * (double)(to.x - from.x)),
                          from.y + lround(share * (double)(to.y - from.y))};
        set_dot(canvas, dot, live);
    }
}

/* Of the points that share a column of dots only the last is drawn, which keeps the line thin. */
static void draw_line(struct canvas *canvas, const struct chart *chart)
{
    struct dot last = {0, dot_down(canvas, chart->points[0].value)};

    for (size_t i = 0; i < chart->point_count; i++) {
        struct dot dot = {dot_across(canvas, chart->points[i].seconds), dot_down(canvas, chart->points[i].value)};
        if (i > 0 && i + 1 < chart->point_count && dot_across(canvas, chart->points[i + 1].seconds) == dot.x)
            continue;
        draw_segment(canvas, last, dot, i >= chart->first_live);
        last = dot;
    }
}

static void append_cell(struct buffer *out, struct cell cell, struct style style)
{
    const char braille[] = {'\xE2', (char)(0xA0 | cell.dots >> 6), (char)(0x80 | (cell.dots & 0x3F))};

    if (cell.dots == 0)
        buffer_append_byte(out, ' ');
    else if (style.unicode)
        buffer_append(out, braille, sizeof braille);
    else
        buffer_append_byte(out, cell.live ? '#' : '*');
}

static void append_value_axis(struct buffer *out, const struct canvas *canvas, size_t line, struct style style)
{
    bool labelled = (canvas->height - 1 - line) % LINES_PER_LABEL == 0;
    double middle_dot = (double)line * (double)canvas->dots_down + (double)(canvas->dots_down - 1) / 2;
    double share = middle_dot / (double)((long)canvas->height * canvas->dots_down - 1);
    double value = canvas->high - share * (canvas->high - canvas->low);
    char label[MAX_LABEL_WIDTH + 1] = "";

    if (labelled && snprintf(label, sizeof label, "%.*f", canvas->decimals, value) > MAX_LABEL_WIDTH)
        snprintf(label, sizeof label, "%.4e", value);
    display_ink(out, style, INK_FAINT);
    buffer_printf(out, "%*s ", canvas->label_width, label);
    if (style.unicode)
        buffer_append_string(out, labelled ? "┤" : "│");
    else
        buffer_append_byte(out, labelled ? '+' : '|');
}

static void append_canvas_line(struct buffer *out, const struct canvas *canvas, size_t line, struct style style)
{
    const struct cell *cells = &canvas->cells[line * canvas->width];
    size_t end = canvas->width;
    enum ink current = INK_FAINT;

    while (end > 0 && cells[end - 1].dots == 0)
        end--;
    append_value_axis(out, canvas, line, style);
    for (size_t x = 0; x < end; x++) {
        enum ink ink = cells[x].live ? LIVE_INK : HISTORY_INK;
        if (cells[x].dots != 0 && ink != current) {
            display_ink(out, style, ink);
            current = ink;
        }
        append_cell(out, cells[x], style);
    }
    display_ink(out, style, INK_PLAIN);
    buffer_append_byte(out, '\n');
}

/* The shortest round number of seconds that keeps the labels apart. */
static int64_t time_step_s(const struct canvas *canvas)
{
    static const int64_t steps[] = {1, 2, 5, 10, 15, 20, 30, 60, 120, 300, 600, 900, 1800, 3600, 10800, 21600, 43200};
    double least = canvas->span_seconds / (double)canvas->width * CELLS_PER_TIME;

    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        if ((double)steps[i] >= least)
            return steps[i];
    }
    return (int64_t)ceil(least / 86400) * 86400;
}

/* Centres the time under cell `x`, if it fits on a line of `width` cells. */
static void append_time_label(struct buffer *labels, int64_t seconds, size_t x, size_t width)
{
    char text[INSTANT_TEXT_BYTES];

    if (x < labels->size + TIME_WIDTH / 2 || x + TIME_WIDTH / 2 > width)
        return;
    display_repeat(labels, " ", x - TIME_WIDTH / 2 - labels->size);
    instant_format((struct instant){.seconds = seconds}, text);
    buffer_append(labels, text + strlen("YYYY-MM-DD "), TIME_WIDTH);
}

static void append_time_axis(struct buffer *out, const struct canvas *canvas, struct style style)
{
    size_t margin = (size_t)canvas->label_width + 2;
    int64_t step_s = time_step_s(canvas);
    int64_t tick = (int64_t)ceil(canvas->first_seconds / (double)step_s) * step_s;
    struct buffer labels = {0};

    display_ink(out, style, INK_FAINT);
    buffer_printf(out, "%*s %s", canvas->label_width, "", style.unicode ? "└" : "+");
    for (size_t x = 0; x < canvas->width; x++) {
        bool due = (double)tick <= canvas->first_seconds + canvas->span_seconds &&
                   (size_t)(dot_across(canvas, (double)tick) / canvas->dots_across) <= x;
        if (style.unicode)
            buffer_append_string(out, due ? "┬" : "─");
        else
            buffer_append_byte(out, due ? '+' : '-');
        if (due) {
            append_time_label(&labels, tick, margin + x, margin + canvas->width);
            tick += step_s;
        }
    }
    buffer_append_byte(out, '\n');
    buffer_append(out, labels.bytes, labels.size);
    display_ink(out, style, INK_PLAIN);
    buffer_append_byte(out, '\n');
    buffer_free(&labels);
}

void chart_append(struct buffer *out, const struct chart *chart)
{
    if (chart->point_count == 0 || chart->width < CHART_MIN_WIDTH || chart->height < CHART_MIN_HEIGHT)
        return;
    struct canvas canvas = {.height = chart->height - AXIS_LINES,
                            .dots_across = chart->style.unicode ? 2 : 1,
                            .dots_down = chart->style.unicode ? 4 : 1};
    choose_scale(&canvas, chart);
    canvas.width = chart->width - (size_t)canvas.label_width - 2;
    canvas.cells = calloc(canvas.width * canvas.height, sizeof *canvas.cells);
    if (canvas.cells == NULL) {
        out->failed = true;
        return;
    }
    draw_line(&canvas, chart);
    for (size_t line = 0; line < canvas.height; line++)
        append_canvas_line(out, &canvas, line, chart->style);
    append_time_axis(out, &canvas, chart->style);
    free(canvas.cells);
}

void chart_append_legend(struct buffer *out, struct style style)
{
    display_inked(out, style, HISTORY_INK, style.unicode ? "⠒⠒" : "**");
    buffer_append_string(out, " history  ");
    display_inked(out, style, LIVE_INK, style.unicode ? "⠒⠒" : "##");
    buffer_append_string(out, " live");
}
