/* A scripted peer that stands where a server would, and text forms of what a client holds. The peer and its client
 * share the test's thread: whenever the peer waits, it lets the client run. */
#pragma once

#include "base/buffer.h"
#include "client/weir.h"
#include "protocol/frame.h"
#include "protocol/weir.pb-c.h"
#include "tests/unit/unit.h"

#define PATIENCE_MS 30000 /* for any one wait; only a failing test uses it up */

/* Runs a client, connected or not, until the condition holds. */
#define RUN_UNTIL(client, condition) \
    while (!(condition))             \
    run_once(client)
void run_once(struct weir_client *client);

struct peer {
    int listener, socket;
    uint16_t port;
    char address[32];
    struct weir_client *client;
    struct buffer input;
    struct arena request;
};

/* Takes a free loopback port. Until peer_listen, it refuses connections. */
void peer_bind(struct peer *peer);
void peer_listen(struct peer *peer);
/* Takes the connection of `client`, and reads its Hello. */
void peer_accept(struct peer *peer, struct weir_client *client);
/* Names the peer's own port as the data port. */
void peer_welcome(struct peer *peer);
/* All of the above, with a new client. */
struct weir_client *peer_connect(struct peer *peer, const struct weir_client_options *options);
/* Takes and welcomes the client's next connection, as `data`. */
void peer_accept_data(const struct peer *peer, struct peer *data);
/* Drops the connection, then takes and welcomes the client's next one. */
void peer_accept_again(struct peer *peer);
void peer_hang_up(struct peer *peer);
/* Hangs up and refuses connections, but keeps the port until peer_close. */
void peer_go_down(struct peer *peer);
void peer_close(struct peer *peer);

/* The next request, which must have this body. It lasts until the next call. */
const Weir__Wire__Request *peer_read(struct peer *peer, Weir__Wire__Request__BodyCase body);
void peer_write(struct peer *peer, struct text bytes);
/* Sends one of the messages that a Reply can hold. */
void peer_reply(struct peer *peer, uint64_t id, const ProtobufCMessage *body);
void peer_reply_error(struct peer *peer, uint64_t id, int code, const char *message);
void peer_reply_done(struct peer *peer, uint64_t id);
/* Returns once the client has handled all that the peer has sent, and has sent no other request. */
void peer_settle(struct peer *peer);
void reply_append(struct buffer *out, uint64_t id, const ProtobufCMessage *body);

/* Rows with '|' between values and ' ' between rows. The text lasts until the buffer changes. */
const char *show_result(struct buffer *out, const struct weir_result *result);
const char *show_collection(struct buffer *out, const struct weir_collection *collection);
void append_row(struct buffer *out, const struct weir_row *row);

#define EXPECT_TEXT(actual, expected) expect_text(actual, expected, __FILE__, __LINE__)
bool expect_text(const char *actual, const char *expected, const char *file, unsigned line);
#define EXPECT_ERROR(error, wanted_code, part)                                                   \
    EXPECT((error).code == (wanted_code) && strstr((error).message, part) != NULL, "got %s: %s", \
           weir_code_name((error).code), (error).message)
