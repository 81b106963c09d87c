/* What the client port and the data port share: frames, the hello, and replies. */
#pragma once

#include "protocol/weir.pb-c.h"
#include "server/net/connection.h"

/* Set the first two, zero the rest. */
struct peer {
    struct connection *connection;
    enum role role;        /* that the port needs */
    struct arena requests; /* holds the one being handled */
    struct arena replies;
    bool greeted;
    struct text frame; /* of the one being handled */
};

/* The next whole request, until the next call; NULL if there is none yet. Answers the hello itself, and finishes the
 * connection for anything that is no request. */
const Weir__Wire__Request *peer_next_request(struct peer *peer);

/* Sends a reply, and then frees what peer->replies holds. */
void peer_send(struct peer *peer, uint64_t id, Weir__Wire__Reply *reply);
void peer_send_error(struct peer *peer, uint64_t id, const struct error *error);
void peer_send_done(struct peer *peer, uint64_t id);
/* Sends an error about the connection, and finishes it. */
void peer_refuse(struct peer *peer, const struct error *error);
/* The same, as a protocol's `refuse`. */
void peer_refuse_connection(struct connection *connection, enum refusal refusal, const struct error *error);
/* Answers a request that belongs on the other port, or to a later version. */
void peer_send_unsupported(struct peer *peer, const Weir__Wire__Request *request, const char *port);

/* A copy in peer->replies that is UTF-8, as a protobuf string must be. */
char *peer_string(struct peer *peer, const char *string);
Weir__Wire__Column **peer_columns(struct peer *peer, const struct field *columns, uint32_t count);

void peer_free(struct peer *peer);
