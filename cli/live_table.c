#include "cli/live_table.h"

#include "cli/script.h"
#include "cli/signals.h"
#include "cli/table.h"
#include "cli/view.h"
#include "cli/viewport.h"

#include <time.h>

#define TITLE_LINES 2
#define FOOTER_LINES 1

struct live_table {
    struct view view;
    const struct weir_client *client;
    struct weir_collection *collection;
    struct buffer title;
    struct table table;
    struct viewport viewport;
    time_t changed_at, stale_at;
    bool node_is_stale; /* rather than lost */
};

/* Turns to the end at which rows are arriving, if that is not the one in sight. */
static void follow(struct live_table *live, const struct weir_collection *collection, const struct weir_push *push)
{
    size_t count = weir_collection_row_count(collection);
    bool at_start = false;
    bool at_end = false;

    if (count <= live->viewport.count)
        return;
    for (size_t i = 0; i < push->change_count; i++) {
        const struct weir_change *change = weir_push_change(push, i);
        const struct weir_row *row = weir_collection_find(collection, change->id);
        if (change->operation != WEIR_INSERT)
            continue;
        at_start = at_start || row == weir_collection_row(collection, 0);
        at_end = at_end || row == weir_collection_row(collection, count - 1);
    }
    if (at_start != at_end)
        live->viewport.anchor = at_start ? ANCHOR_START : ANCHOR_END;
}

static void on_push(struct weir_collection *collection, const struct weir_push *push, void *context)
{
    struct live_table *live = context;

    if (push->reset)
        table_free(&live->table);
    else if (!live->viewport.scrolled)
        follow(live, collection, push);
    live->changed_at = time(NULL);
    live->view.changed = true;
}

static void on_stale(struct weir_collection *collection, const struct weir_error *reason, void *context)
{
    struct live_table *live = context;

    (void)collection;
    live->stale_at = time(NULL);
    live->node_is_stale = reason->code == WEIR_ERROR_UNAVAILABLE;
}

static void on_current(struct weir_collection *collection, void *context)
{
    (void)collection;
    ((struct live_table *)context)->view.changed = true;
}

static void append_time(struct buffer *out, time_t time)
{
    struct tm local = {0};

    localtime_r(&time, &local);
    buffer_printf(out, "%02d:%02d:%02d", local.tm_hour, local.tm_min, local.tm_sec);
}

static void append_staleness(const struct live_table *live, const struct screen *screen, struct buffer *out)
{
    struct weir_error reason;
    struct buffer line = {0};

    buffer_append_string(&line, "STALE since ");
    append_time(&line, live->stale_at);
    if (weir_client_is_retrying(live->client, &reason))
        buffer_printf(&line, ", reconnecting: %s", reason.message);
    else
        buffer_append_string(&line,
                             live->node_is_stale ? ", the node has lost touch with its cluster" : ", catching up");
    display_ink(out, screen->style, INK_RED);
    display_append_clipped(out, buffer_text(&line), screen->size.columns, screen->style);
    display_ink(out, screen->style, INK_PLAIN);
    buffer_free(&line);
}

static void append_footer(const struct live_table *live, const struct screen *screen, struct buffer *out)
{
    const struct viewport *sight = &live->viewport;
    const char *between = screen->style.unicode ? " · " : " | ";
    size_t hidden = live->table.column_count - live->table.shown_count;
    char digits[2][DISPLAY_COUNT_BYTES];
    struct buffer line = {0};

    if (sight->count < sight->row_count)
        buffer_printf(&line, "%s-%s of ", display_count(sight->first + 1, digits[0]),
                      display_count(sight->first + sight->count, digits[1]));
    display_append_rows(&line, sight->row_count);
    if (hidden > 0)
        buffer_printf(&line, "%s%zu more column%s", between, hidden, hidden == 1 ? "" : "s");
    buffer_printf(&line, "%supdated ", between);
    append_time(&line, live->changed_at);
    if (sight->count < sight->row_count)
        buffer_printf(&line, "%sarrows scroll", between);
    buffer_printf(&line, "%sq quits", between);
    display_ink(out, screen->style, INK_BLUE);
    display_append_clipped(out, buffer_text(&line), screen->size.columns, screen->style);
    buffer_free(&line);
}

static bool draw(struct view *view, const struct screen *screen, struct buffer *out, struct error *error)
{
    struct live_table *live = CONTAINER_OF(view, struct live_table, view);
    struct viewport *sight = &live->viewport;
    size_t fixed_lines = TITLE_LINES + TABLE_HEADER_LINES + FOOTER_LINES;
    size_t height = MAX(screen->size.rows, fixed_lines + 1) - fixed_lines;
    struct grid grid;

    if (!grid_of_collection(&grid, live->collection, error))
        return false;
    viewport_place(sight, grid.row_count, height);
    live->table.style = screen->style;
    bool measured = table_measure(&live->table, &grid, sight->first, sight->count, error);
    if (measured) {
        table_fit(&live->table, screen->size.columns);
        display_append_line(out, "watching ", buffer_text(&live->title), screen->size.columns, screen->style);
        if (weir_collection_is_stale(live->collection))
            append_staleness(live, screen, out);
        buffer_append_byte(out, '\n');
        table_append_header(&live->table, &grid, out);
        for (size_t row = sight->first; row < sight->first + sight->count; row++)
            table_append_row(&live->table, &grid, row, out);
        display_repeat(out, "\n", height - sight->count);
        append_footer(live, screen, out);
    }
    grid_free(&grid);
    return measured;
}

static bool check(struct view *view, struct error *error)
{
    const struct weir_collection *collection = CONTAINER_OF(view, struct live_table, view)->collection;
    struct weir_error cause;

    view->changed = view->changed || weir_collection_is_stale(collection); /* the reason may be new */
    return weir_collection_check(collection, &cause) || connection_error(error, &cause);
}

static void on_key(struct view *view, enum screen_key key)
{
    viewport_scroll(&CONTAINER_OF(view, struct live_table, view)->viewport, key);
}

static void append_on_one_line(struct buffer *out, struct text sql)
{
    for (size_t i = 0; i < sql.size; i++) {
        if (!text_is_space(sql.bytes[i]))
            buffer_append_byte(out, sql.bytes[i]);
        else if (i > 0 && !text_is_space(sql.bytes[i - 1]))
            buffer_append_byte(out, ' ');
    }
}

bool live_table_run(struct connection *connection, const struct weir_query *query,
                    struct weir_collection_options options, struct error *error)
{
    /* Until rows arrive, the newest or the largest are the best guess at what the user is after. */
    struct live_table live = {
        .view = {.draw = draw, .check = check, .on_key = on_key},
        .client = connection->client,
        .viewport.anchor = script_orders_descending(text_of(query->sql)) ? ANCHOR_START : ANCHOR_END,
    };
    struct weir_error cause;

    options.on_push = on_push;
    options.on_stale = on_stale;
    options.on_current = on_current;
    options.context = &live;
    live.collection = weir_collection_open(connection->client, query, &options, &cause);
    if (live.collection == NULL)
        return signals_stop_is_pending() || connection_error(error, &cause);
    append_on_one_line(&live.title, text_of(query->sql));
    bool ended_well = view_run(&live.view, connection, error);
    weir_collection_close(live.collection);
    table_free(&live.table);
    buffer_free(&live.title);
    return ended_well;
}
