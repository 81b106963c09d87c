/* Either end of a WebSocket (RFC 6455), on a connection whose handshake is over. */
#pragma once

#include "server/net/connection.h"

#include <wslay/wslay.h>

#define MAX_CONTROL_BYTES 125

struct websocket {
    struct connection *connection;
    /* Set these after websocket_init, if at all. */
    bool is_client;
    bool takes_binary;
    bool holds_pongs; /* a ping is left for websocket_answer_ping */

    /* The rest is this module's. */
    wslay_frame_context_ptr frames;
    struct buffer message;
    bool in_message, is_binary;
    uint64_t frame_read; /* bytes of the current frame's payload */
    uint8_t control[MAX_CONTROL_BYTES];
    size_t control_size;
    bool starved; /* wslay holds no input that it can use */
    bool peer_closed;
    uint16_t close_status;
};

enum websocket_input {
    WEBSOCKET_NOTHING, /* more input is needed */
    WEBSOCKET_CONTROL, /* a control frame was handled. A Close makes the connection `ended` */
    WEBSOCKET_PING,    /* one that is held. Answer it before the next read */
    WEBSOCKET_PONG,    /* *message is its payload */
    WEBSOCKET_MESSAGE,
    WEBSOCKET_BROKEN, /* the peer broke the protocol or a limit. Finish the socket */
};

/* The socket must stay where it is. False when memory runs out; websocket_free is needed all the same. */
bool websocket_init(struct websocket *socket, struct connection *connection);
void websocket_free(struct websocket *socket);

/* Lends *message, which is UTF-8 unless it takes binary ones, until the next call. Fills *error for WEBSOCKET_BROKEN.
 */
enum websocket_input websocket_read(struct websocket *socket, struct text *message, struct error *error);
/* Whether websocket_read may find anything. */
bool websocket_has_input(const struct websocket *socket);

/* `text` must be UTF-8. If it has failed, the connection is aborted. */
void websocket_send(struct websocket *socket, const struct buffer *text);
/* As text if it is UTF-8, and otherwise as a binary message. */
void websocket_send_any(struct websocket *socket, struct text message);
void websocket_ping(struct websocket *socket, struct text payload);
void websocket_answer_ping(struct websocket *socket);
/* Says why the connection has ended. */
void websocket_explain(const struct websocket *socket, struct error *error);
/* Sends a Close whose status says why, and finishes the connection. */
void websocket_finish(struct websocket *socket);
