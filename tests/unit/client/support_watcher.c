#include "tests/unit/client/support_watcher.h"

#include <inttypes.h>
#include <stdio.h>

#define MAX_CHANGES 8

static void log_push(struct weir_collection *collection, const struct weir_push *push, void *context)
{
    struct watcher *watcher = context;

    if (watcher->closes)
        weir_collection_close(collection);
    buffer_append_string(&watcher->log, push->reset ? "[reset" : "[");
    for (size_t i = 0; i < push->change_count; i++) {
        const struct weir_change *change = weir_push_change(push, i);
        buffer_printf(&watcher->log, " %" PRIu64 ":%s>%s", change->id, weir_row_text(change->old_row, "letter"),
                      weir_row_text(change->row, "letter"));
    }
    CU_ASSERT_PTR_NULL(weir_push_change(push, push->change_count));
    buffer_append_byte(&watcher->log, ']');
}

static void log_error(struct weir_collection *collection, const struct weir_error *error, void *context)
{
    CU_ASSERT_FALSE(weir_collection_check(collection, NULL));
    buffer_printf(&((struct watcher *)context)->log, "[%s]", weir_code_name(error->code));
}

static void log_progress(struct weir_collection *collection, uint64_t seq, void *context)
{
    CU_ASSERT_EQUAL(weir_collection_seq(collection), seq);
    buffer_printf(&((struct watcher *)context)->log, "[progress %" PRIu64 "]", seq);
}

static void log_stale(struct weir_collection *collection, const struct weir_error *reason, void *context)
{
    CU_ASSERT(weir_collection_is_stale(collection) && reason->code == WEIR_ERROR_DISCONNECTED);
    buffer_append_string(&((struct watcher *)context)->log, "[stale]");
}

static void log_current(struct weir_collection *collection, void *context)
{
    CU_ASSERT_FALSE(weir_collection_is_stale(collection));
    buffer_append_string(&((struct watcher *)context)->log, "[current]");
}

struct weir_collection_options watcher_options(struct watcher *watcher)
{
    return (struct weir_collection_options){.on_push = log_push,
                                            .on_error = log_error,
                                            .on_progress = log_progress,
                                            .on_stale = log_stale,
                                            .on_current = log_current,
                                            .context = watcher};
}

void watcher_open_with(struct watcher *watcher, const struct weir_client_options *connecting,
                       struct weir_collection_options watching)
{
    const struct weir_value parameter = weir_integer(7);
    const struct weir_query query = {
        .sql = "SELECT ?", .parameters = &parameter, .parameter_count = 1, .timeout_ms = 900};

    *watcher = (struct watcher){0};
    watcher->collection = weir_collection_start(peer_connect(&watcher->peer, connecting), &query, &watching, NULL);
    watcher->id = peer_read(&watcher->peer, WEIR__WIRE__REQUEST__BODY_OPEN)->id;
}

void watcher_open(struct watcher *watcher, bool discard_rows)
{
    struct weir_collection_options options = watcher_options(watcher);

    options.discard_rows = discard_rows;
    watcher_open_with(watcher, NULL, options);
}

void watcher_close(struct watcher *watcher)
{
    weir_client_close(watcher->peer.client);
    weir_collection_close(watcher->closes ? NULL : watcher->collection);
    peer_close(&watcher->peer);
    buffer_free(&watcher->log);
    buffer_free(&watcher->shown);
}

static size_t read_digits(const char *digits, uint64_t *numbers)
{
    size_t count = 0;

    for (; digits != NULL && digits[count] != '\0'; count++)
        numbers[count] = (uint64_t)(digits[count] - '0');
    return count;
}

void send_piece(struct watcher *watcher, struct piece piece)
{
    Weir__Wire__Column column = WEIR__WIRE__COLUMN__INIT, *columns = &column;
    Weir__Wire__Rows rows = WEIR__WIRE__ROWS__INIT;
    Weir__Wire__Push push = WEIR__WIRE__PUSH__INIT;
    uint64_t ids[MAX_CHANGES], after[MAX_CHANGES];
    uint32_t sizes[MAX_CHANGES] = {1, 1, 1, 1, 1, 1, 1, 1};
    uint8_t operations[MAX_CHANGES];
    char token[32];

    for (const char *known = "?iud", *at = piece.operations; *at != '\0'; at++)
        operations[push.operations.len++] = (uint8_t)(strchr(known, *at) - known);
    push.operations.data = operations;
    column.name = "letter";
    rows.column_count = 1;
    rows.n_sizes = strlen(piece.letters);
    rows.sizes = sizes;
    rows.kinds = (ProtobufCBinaryData){rows.n_sizes, (uint8_t *)"\3\3\3\3\3\3\3\3"};
    rows.data = (ProtobufCBinaryData){rows.n_sizes, (uint8_t *)piece.letters};
    push.rows = &rows;
    push.n_columns = push.reset = piece.reset;
    push.columns = &columns;
    push.ordered = piece.ordered;
    push.n_ids = read_digits(piece.ids, push.ids = ids);
    push.n_after = read_digits(piece.after, push.after = after);
    push.more = piece.more;
    push.seq = ++watcher->seq;
    snprintf(token, sizeof token, "at %" PRIu64, push.seq);
    push.token = piece.more ? "" : token;
    peer_reply(&watcher->peer, watcher->id, &push.base);
}

void send_progress(struct watcher *watcher, uint64_t seq)
{
    Weir__Wire__Progress progress = WEIR__WIRE__PROGRESS__INIT;

    progress.seq = watcher->seq = seq;
    peer_reply(&watcher->peer, watcher->id, &progress.base);
}

const char *watcher_state(struct watcher *watcher)
{
    show_collection(&watcher->shown, watcher->collection);
    buffer_printf(&watcher->shown, " %s", buffer_string(&watcher->log));
    buffer_clear(&watcher->log);
    return buffer_string(&watcher->shown);
}

const char *settled(struct watcher *watcher)
{
    peer_settle(&watcher->peer);
    return watcher_state(watcher);
}

void watcher_cut(struct watcher *watcher)
{
    peer_hang_up(&watcher->peer);
    RUN_UNTIL(watcher->peer.client, weir_client_is_retrying(watcher->peer.client, NULL));
}

const Weir__Wire__Request *watcher_accept_again(struct watcher *watcher)
{
    peer_accept_again(&watcher->peer);
    const Weir__Wire__Request *request = peer_read(&watcher->peer, WEIR__WIRE__REQUEST__BODY_OPEN);
    watcher->id = request->id;
    return request;
}
