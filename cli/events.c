#include "cli/events.h"

#include "base/bounds.h"
#include "base/json.h"
#include "cli/grid.h"
#include "cli/signals.h"
#include "cli/terminal.h"

#include <inttypes.h>
#include <unistd.h>

#define MAX_LINE_CHANGES 1000
#define FULL_LINE_BYTES MIB

struct events {
    struct buffer line;
    bool escapes; /* a terminal that cannot show the live table */
    bool ended;   /* the output takes no more */
    struct error failure;
};

static void send_line(struct events *events)
{
    if (events->escapes) {
        struct buffer escaped = {.failed = events->line.failed};
        display_append(&escaped, buffer_text(&events->line));
        buffer_free(&events->line);
        events->line = escaped;
    }
    buffer_append_byte(&events->line, '\n');
    events->ended = events->ended || !terminal_write(STDOUT_FILENO, &events->line, &events->failure);
    buffer_clear(&events->line);
}

static void send_reset(struct events *events, const struct weir_collection *collection)
{
    const struct weir_columns *columns = weir_collection_columns(collection);

    buffer_append_string(&events->line, "{\"event\":\"reset\",\"columns\":[");
    for (size_t i = 0; i < weir_columns_count(columns); i++) {
        buffer_append_string(&events->line, i > 0 ? "," : "");
        json_append_string(&events->line, text_of(weir_columns_name(columns, i)));
    }
    buffer_printf(&events->line, "],\"ordered\":%s}", weir_collection_is_ordered(collection) ? "true" : "false");
    send_line(events);
}

static void append_change(struct buffer *out, const struct weir_collection *collection,
                          const struct weir_change *change)
{
    static const char *const names[] = {[WEIR_INSERT] = "insert", [WEIR_UPDATE] = "update", [WEIR_DELETE] = "delete"};
    const struct weir_columns *columns = weir_collection_columns(collection);

    buffer_printf(out, "{\"op\":\"%s\",\"id\":\"%" PRIu64 "\"", names[change->operation], change->id);
    if (change->operation != WEIR_DELETE) {
        buffer_append_string(out, ",\"row\":[");
        for (size_t i = 0; i < weir_columns_count(columns); i++) {
            buffer_append_string(out, i > 0 ? "," : "");
            json_append_value(out, grid_row_value(change->row, i), (enum type)weir_columns_type(columns, i));
        }
        buffer_append_byte(out, ']');
        if (weir_collection_is_ordered(collection) && change->after == 0)
            buffer_append_string(out, ",\"after\":null");
        else if (weir_collection_is_ordered(collection))
            buffer_printf(out, ",\"after\":\"%" PRIu64 "\"", change->after);
    }
    buffer_append_byte(out, '}');
}

static void on_push(struct weir_collection *collection, const struct weir_push *push, void *context)
{
    struct events *events = context;
    size_t next = 0;

    if (push->reset)
        send_reset(events, collection);
    do {
        size_t first = next;
        buffer_printf(&events->line, "{\"event\":\"change\",\"seq\":%" PRIu64 ",\"changes\":[", push->seq);
        for (; next < MIN(push->change_count, first + MAX_LINE_CHANGES) && events->line.size < FULL_LINE_BYTES;
             next++) {
            buffer_append_string(&events->line, next > first ? "," : "");
            append_change(&events->line, collection, weir_push_change(push, next));
        }
        buffer_printf(&events->line, "],\"more\":%s}", next < push->change_count ? "true" : "false");
        send_line(events);
    } while (next < push->change_count && !events->ended);
}

static void on_progress(struct weir_collection *collection, uint64_t seq, void *context)
{
    struct events *events = context;

    buffer_printf(&events->line, "{\"event\":\"progress\",\"seq\":%" PRIu64 "%s}", seq,
                  weir_collection_is_stale(collection) ? ",\"stale\":true" : "");
    send_line(events);
}

/* These two are no events of a collection, so they stay out of the output. */
static void on_stale(struct weir_collection *collection, const struct weir_error *reason, void *context)
{
    struct buffer out = {0};

    (void)collection, (void)context;
    buffer_append_string(&out, "stale: ");
    display_append(&out, text_of(reason->message));
    buffer_append_string(&out, reason->code == WEIR_ERROR_DISCONNECTED ? "; connecting again\n" : "\n");
    terminal_notify(STDERR_FILENO, &out);
}

static void on_current(struct weir_collection *collection, void *context)
{
    struct buffer out = {0};

    (void)context;
    buffer_printf(&out, "current again, at commit %" PRIu64 "\n", weir_collection_seq(collection));
    terminal_notify(STDERR_FILENO, &out);
}

static void send_error(struct events *events, const struct error *error)
{
    buffer_append_string(&events->line, "{\"event\":\"error\",\"error\":");
    json_append_error(&events->line, error);
    buffer_append_byte(&events->line, '}');
    send_line(events);
}

static bool relay(struct events *events, struct connection *connection, const struct weir_collection *collection,
                  struct error *error)
{
    /* A pipe whose reader has left shows POLLERR, so `weir watch | head` ends without waiting for another event. */
    struct pollfd output = {.fd = STDOUT_FILENO};
    struct weir_error cause;

    while (!events->ended && output.revents == 0 && !signals_stop_is_pending()) {
        bool going = weir_collection_check(collection, &cause) ? connection_wait(connection, &output, 1, -1, error)
                                                               : connection_error(error, &cause);
        if (!going) {
            send_error(events, error);
            return false;
        }
    }
    *error = events->failure;
    return error->code == ERROR_NONE;
}

bool events_run(struct connection *connection, const struct weir_query *query, struct weir_collection_options options,
                struct error *error)
{
    struct events events = {.escapes = isatty(STDOUT_FILENO)};
    struct weir_error cause;

    options.on_push = on_push;
    options.on_progress = on_progress;
    options.on_stale = on_stale;
    options.on_current = on_current;
    options.context = &events;
    options.discard_rows = true;
    struct weir_collection *collection = weir_collection_open(connection->client, query, &options, &cause);
    bool ended_well = collection != NULL ? relay(&events, connection, collection, error)
                                         : signals_stop_is_pending() || connection_error(error, &cause);

    weir_collection_close(collection);
    buffer_free(&events.line);
    return ended_well;
}
