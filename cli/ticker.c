#include "cli/ticker.h"

#include "base/instant.h"

#include <math.h>
#include <stdlib.h>

#define MAX_POINTS 20000
#define MAX_PRICE 1e100 /* a user may write any number into the stream */
#define HEADING_LINES 2
#define GUIDE_LINES 6

static bool read_point(const struct weir_row *row, struct chart_point *point)
{
    struct instant time;

    if (weir_row_get(row, "price").kind != WEIR_REAL || !instant_parse(text_of(weir_row_text(row, "ts")), &time))
        return false;
    point->seconds = (double)time.seconds + (double)time.nanoseconds / (double)NS_PER_SECOND;
    point->value = weir_row_real(row, "price");
    return fabs(point->value) < MAX_PRICE;
}

double ticker_last_seconds(const struct weir_collection *collection)
{
    size_t count = weir_collection_row_count(collection);
    struct chart_point last = {0};

    return count > 0 && read_point(weir_collection_row(collection, count - 1), &last) ? last.seconds : 0;
}

static void read_points(const struct ticker *ticker, struct chart_point *points, struct chart *chart)
{
    size_t count = weir_collection_row_count(ticker->collection);

    for (size_t row = count - MIN(count, MAX_POINTS); row < count; row++) {
        if (!read_point(weir_collection_row(ticker->collection, row), &points[chart->point_count]))
            continue;
        if (points[chart->point_count++].seconds <= ticker->live_after_seconds)
            chart->first_live = chart->point_count;
    }
    chart->points = points;
}

static void append_heading(struct buffer *out, const struct ticker *ticker, const struct chart *chart)
{
    struct style style = chart->style;

    display_ink(out, style, INK_BOLD);
    buffer_printf(out, " %s", ticker->symbol);
    if (chart->point_count > 0) {
        double first = chart->points[0].value;
        double last = chart->points[chart->point_count - 1].value;
        buffer_printf(out, "  %.2f", last);
        display_ink(out, style, last >= first ? INK_GREEN : INK_RED);
        if (first > 0)
            buffer_printf(out, "  %+.2f%%", (last / first - 1) * 100);
    }
    display_ink(out, style, INK_PLAIN);
    buffer_append_string(out, "   simulated prices, times in UTC   ");
    chart_append_legend(out, style);
    buffer_append_string(out, "\n\n");
}

static void append_entry(struct buffer *out, const char *label, struct buffer *text, const struct chart *chart)
{
    display_append_line(out, label, buffer_text(text), chart->width + 1, chart->style);
    buffer_clear(text);
}

static void append_guide(struct buffer *out, const struct ticker *ticker, const struct chart *chart)
{
    const struct weir_server_info *server = ticker->server;
    char digits[2][DISPLAY_COUNT_BYTES];
    struct buffer text = {0};

    buffer_append_byte(out, '\n');
    buffer_printf(&text, "http://127.0.0.1:%u/ has a live dashboard", server->http_port);
    append_entry(out, " console ", &text, chart);
    buffer_append_string(&text, ticker->sql);
    append_entry(out, " query   ", &text, chart);
    buffer_printf(&text, "%s from history, then %s pushed live", display_count(chart->first_live, digits[0]),
                  display_count(chart->point_count - chart->first_live, digits[1]));
    append_entry(out, " rows    ", &text, chart);
    buffer_printf(&text, "%s, data port %u", server->address, server->data_port);
    append_entry(out, " server  ", &text, chart);
    if (ticker->interactive) {
        buffer_printf(&text, "weir sql --server %s in another terminal; q quits", server->address);
        append_entry(out, " try     ", &text, chart);
    }
    buffer_free(&text);
}

void ticker_append(struct buffer *out, const struct ticker *ticker, struct terminal_size size, struct style style)
{
    struct chart_point *points = calloc(MAX_POINTS, sizeof *points);
    struct chart chart = {.width = size.columns - 1, .style = style};
    bool has_guide = size.rows >= HEADING_LINES + CHART_MIN_HEIGHT + GUIDE_LINES;

    if (points == NULL) {
        out->failed = true;
        return;
    }
    chart.height = size.rows - MIN(size.rows, HEADING_LINES + (has_guide ? GUIDE_LINES : 0));
    read_points(ticker, points, &chart);
    append_heading(out, ticker, &chart);
    chart_append(out, &chart);
    if (has_guide)
        append_guide(out, ticker, &chart);
    free(points);
}
