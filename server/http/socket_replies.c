#include "server/http/socket_replies.h"

#include "base/json.h"
#include "server/http/json_rows.h"

#include <inttypes.h>

static struct buffer begin(uint64_t id, const char *event)
{
    struct buffer message = {0};

    if (id != 0)
        buffer_printf(&message, "{\"id\":%" PRIu64 ",\"event\":\"%s\"", id, event);
    else
        buffer_printf(&message, "{\"event\":\"%s\"", event);
    return message;
}

static void end(struct websocket *socket, struct buffer *message)
{
    buffer_append_byte(message, '}');
    websocket_send(socket, message);
    buffer_free(message);
}

void socket_send_error(struct websocket *socket, uint64_t id, const struct error *error)
{
    struct buffer message = begin(id, "error");

    buffer_append_string(&message, ",\"error\":");
    json_append_error(&message, error);
    end(socket, &message);
}

void socket_send_bare(struct websocket *socket, uint64_t id, const char *event)
{
    struct buffer message = begin(id, event);

    end(socket, &message);
}

void socket_send_heartbeat(struct websocket *socket, bool stale)
{
    struct buffer message = begin(0, "heartbeat");

    buffer_append_string(&message, stale ? JSON_STALE : "");
    end(socket, &message);
}

void socket_send_awaited(struct websocket *socket, uint64_t id, uint64_t seq)
{
    struct buffer message = begin(id, "done");

    buffer_printf(&message, ",\"seq\":%" PRIu64, seq);
    end(socket, &message);
}

bool socket_send_result(struct websocket *socket, uint64_t id, struct result *result, bool first, bool quote_integers)
{
    struct result_piece piece;
    struct error error;

    if (!result_next(result, JSON_PIECE_BYTES, &piece, &error)) {
        socket_send_error(socket, id, &error);
        return false;
    }
    struct buffer message = begin(id, "result");
    if (first) {
        buffer_append_string(&message, ",\"columns\":");
        json_rows_append_names(&message, result->columns, result->column_count);
    }
    buffer_append_string(&message, ",\"rows\":[");
    json_rows_append_piece(&message, result, &piece, quote_integers);
    buffer_printf(&message, "],\"changes\":%" PRId64 ",\"seq\":%" PRIu64 ",\"more\":%s%s", result->changes, result->seq,
                  piece.more ? "true" : "false", result->stale ? JSON_STALE : "");
    end(socket, &message);
    return piece.more;
}

void socket_send_piece(struct websocket *socket, struct json_events *events, const struct piece *piece)
{
    enum json_event listed[MAX_PIECE_EVENTS];
    size_t count = json_events_of(events, piece, listed);

    if (count == 0)
        connection_abort(socket->connection);
    for (size_t i = 0; i < count; i++) {
        struct buffer message = begin(piece->tag, json_event_name(listed[i]));
        const char *token = json_event_token(listed[i], piece);
        if (token != NULL) {
            buffer_append_string(&message, ",\"token\":");
            json_append_string(&message, text_of(token));
        }
        buffer_append_byte(&message, ',');
        json_events_append(events, listed[i], piece, &message);
        end(socket, &message);
    }
}
