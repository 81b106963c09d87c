/* This uses wslay's frames and not its events, which would read on past a message that has to wait, and queue
 * without a bound. */
#include "server/http/websocket.h"

#include "base/bounds.h"

#include <assert.h>
#include <sys/random.h>

#define STATUS_BYTES 2

static ssize_t give_input(uint8_t *bytes, size_t size, int flags, void *context)
{
    struct connection *connection = ((struct websocket *)context)->connection;
    struct text input = connection_input(connection);

    (void)flags;
    size = MIN(size, input.size);
    memcpy(bytes, input.bytes, size);
    connection_consume(connection, size);
    return (ssize_t)size;
}

/* A failure shows in the buffer, which ends the connection. */
static ssize_t take_output(const uint8_t *bytes, size_t size, int flags, void *context)
{
    (void)flags;
    buffer_append(&((struct websocket *)context)->connection->output, bytes, size);
    return (ssize_t)size;
}

static int make_mask(uint8_t *bytes, size_t size, void *context)
{
    if (getrandom(bytes, size, 0) != (ssize_t)size)
        ((struct websocket *)context)->connection->output.failed = true;
    return 0;
}

static void send_frame(struct websocket *socket, enum wslay_opcode opcode, const void *bytes, size_t size)
{
    struct wslay_frame_iocb frame = {.fin = 1,
                                     .opcode = (uint8_t)opcode,
                                     .payload_length = size,
                                     .mask = socket->is_client,
                                     .data = bytes,
                                     .data_length = size};
    ssize_t sent = wslay_frame_send(socket->frames, &frame);

    assert(sent == (ssize_t)size);
}

void websocket_send(struct websocket *socket, const struct buffer *text)
{
    if (text->failed)
        socket->connection->output.failed = true; /* a client must never miss a reply unawares */
    else if (connection_is_open(socket->connection))
        send_frame(socket, WSLAY_TEXT_FRAME, text->bytes, text->size);
}

void websocket_send_any(struct websocket *socket, struct text message)
{
    send_frame(socket, text_is_utf8(message) ? WSLAY_TEXT_FRAME : WSLAY_BINARY_FRAME, message.bytes, message.size);
}

void websocket_ping(struct websocket *socket, struct text payload)
{
    send_frame(socket, WSLAY_PING, payload.bytes, payload.size);
}

void websocket_answer_ping(struct websocket *socket)
{
    send_frame(socket, WSLAY_PONG, socket->control, socket->control_size);
}

void websocket_explain(const struct websocket *socket, struct error *error)
{
    size_t reason_size = socket->control_size - MIN(socket->control_size, STATUS_BYTES);

    if (socket->peer_closed)
        error_fill(error, ERROR_UNAVAILABLE, "the other side closed the WebSocket with status %u%s%.*s",
                   socket->close_status, reason_size > 0 ? ": " : "", (int)reason_size,
                   (const char *)socket->control + STATUS_BYTES);
    else
        connection_explain(socket->connection, error);
}

void websocket_finish(struct websocket *socket)
{
    uint8_t status[STATUS_BYTES] = {(uint8_t)(socket->close_status >> 8), (uint8_t)socket->close_status};

    send_frame(socket, WSLAY_CONNECTION_CLOSE, status, sizeof status);
    connection_finish(socket->connection);
}

static bool refuse(struct websocket *socket, enum wslay_status_code status, const char *why, struct error *error)
{
    socket->close_status = (uint16_t)status;
    if (status == WSLAY_CODE_MESSAGE_TOO_BIG)
        return error_too_large(error, "%s", why);
    return error_set(error, status == WSLAY_CODE_INTERNAL_SERVER_ERROR ? ERROR_UNAVAILABLE : ERROR_INVALID, "%s", why);
}

static bool begin_frame(struct websocket *socket, const struct wslay_frame_iocb *frame, struct error *error)
{
    bool is_control = frame->opcode >= WSLAY_CONNECTION_CLOSE;

    if (frame->mask == socket->is_client)
        return refuse(socket, WSLAY_CODE_PROTOCOL_ERROR, "a client's frames must be masked, and a server's not", error);
    if (frame->rsv != 0 || frame->opcode > (is_control ? WSLAY_PONG : WSLAY_BINARY_FRAME))
        return refuse(socket, WSLAY_CODE_PROTOCOL_ERROR, "a frame uses a reserved bit or opcode", error);
    if (is_control)
        return true;
    if (socket->in_message != (frame->opcode == WSLAY_CONTINUATION_FRAME))
        return refuse(socket, WSLAY_CODE_PROTOCOL_ERROR, "a message's fragments are out of order", error);
    if (frame->opcode == WSLAY_BINARY_FRAME && !socket->takes_binary)
        return refuse(socket, WSLAY_CODE_UNSUPPORTED_DATA, "messages must be JSON text, not binary", error);
    if (frame->payload_length > MAX_FRAME_BYTES - socket->message.size)
        return refuse(socket, WSLAY_CODE_MESSAGE_TOO_BIG, "the message is over the limit of 64 MiB", error);
    if (!socket->in_message)
        socket->is_binary = frame->opcode == WSLAY_BINARY_FRAME;
    socket->in_message = true;
    return true;
}

/* Those that section 7.4 and IANA's registry let a peer send. */
static bool is_close_status(unsigned status)
{
    return (status >= 1000 && status <= 1003) || (status >= 1007 && status <= 1014) ||
           (status >= 3000 && status <= 4999);
}

static bool take_close(struct websocket *socket, size_t size, struct error *error)
{
    unsigned status =
        size < STATUS_BYTES ? WSLAY_CODE_NORMAL_CLOSURE : (unsigned)(socket->control[0] << 8 | socket->control[1]);
    struct text reason = {(const char *)socket->control + STATUS_BYTES, size - MIN(size, STATUS_BYTES)};

    if (size == 1 || !is_close_status(status) || !text_is_utf8(reason))
        return refuse(socket, WSLAY_CODE_PROTOCOL_ERROR, "the Close frame is malformed", error);
    socket->close_status = (uint16_t)status;
    socket->peer_closed = socket->connection->ended = true;
    return true;
}

static enum websocket_input end_control(struct websocket *socket, const struct wslay_frame_iocb *frame,
                                        struct error *error)
{
    socket->control_size = frame->payload_length;
    if (frame->opcode == WSLAY_PONG)
        return WEBSOCKET_PONG;
    if (frame->opcode == WSLAY_PING && socket->holds_pongs)
        return WEBSOCKET_PING;
    if (frame->opcode == WSLAY_PING)
        websocket_answer_ping(socket);
    if (frame->opcode == WSLAY_CONNECTION_CLOSE && !take_close(socket, frame->payload_length, error))
        return WEBSOCKET_BROKEN;
    return WEBSOCKET_CONTROL;
}

static enum websocket_input end_message(struct websocket *socket, struct error *error)
{
    socket->in_message = false;
    if (socket->message.failed)
        refuse(socket, WSLAY_CODE_INTERNAL_SERVER_ERROR, "out of memory", error);
    else if (!socket->is_binary && !text_is_utf8(buffer_text(&socket->message)))
        refuse(socket, WSLAY_CODE_INVALID_FRAME_PAYLOAD_DATA, "the message is not UTF-8", error);
    else
        return WEBSOCKET_MESSAGE;
    return WEBSOCKET_BROKEN;
}

/* wslay gives a frame in parts of up to 4 KiB, and has checked the size of a control frame. */
static enum websocket_input take_part(struct websocket *socket, const struct wslay_frame_iocb *part,
                                      struct error *error)
{
    bool is_control = part->opcode >= WSLAY_CONNECTION_CLOSE;

    if (socket->frame_read == 0 && !begin_frame(socket, part, error))
        return WEBSOCKET_BROKEN;
    if (is_control)
        memcpy(socket->control + socket->frame_read, part->data, part->data_length);
    else
        buffer_append(&socket->message, part->data, part->data_length);
    socket->frame_read += part->data_length;
    if (socket->frame_read < part->payload_length)
        return WEBSOCKET_NOTHING;
    socket->frame_read = 0;
    if (is_control)
        return end_control(socket, part, error);
    return part->fin ? end_message(socket, error) : WEBSOCKET_NOTHING;
}

enum websocket_input websocket_read(struct websocket *socket, struct text *message, struct error *error)
{
    enum websocket_input found = WEBSOCKET_NOTHING;
    struct wslay_frame_iocb part;

    if (!socket->in_message)
        buffer_free(&socket->message);
    while (found == WEBSOCKET_NOTHING && websocket_has_input(socket)) {
        ssize_t size = wslay_frame_recv(socket->frames, &part);
        socket->starved = size == WSLAY_ERR_WANT_READ;
        if (size >= 0) {
            found = take_part(socket, &part, error);
        } else if (!socket->starved) {
            refuse(socket, WSLAY_CODE_PROTOCOL_ERROR, "a frame is malformed", error);
            found = WEBSOCKET_BROKEN;
        }
    }
    *message = found == WEBSOCKET_PONG ? (struct text){(const char *)socket->control, socket->control_size}
                                       : buffer_text(&socket->message);
    return found;
}

bool websocket_has_input(const struct websocket *socket)
{
    return !socket->peer_closed && (!socket->starved || connection_input(socket->connection).size > 0);
}

bool websocket_init(struct websocket *socket, struct connection *connection)
{
    static const struct wslay_frame_callbacks callbacks = {
        .send_callback = take_output, .recv_callback = give_input, .genmask_callback = make_mask};

    *socket = (struct websocket){.connection = connection, .close_status = WSLAY_CODE_GOING_AWAY};
    return wslay_frame_context_init(&socket->frames, &callbacks, socket) == 0;
}

void websocket_free(struct websocket *socket)
{
    wslay_frame_context_free(socket->frames);
    buffer_free(&socket->message);
}
