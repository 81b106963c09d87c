/* A connection between two nodes. Each proves itself before any message reaches the channel's role, and pings tell
 * when the other has fallen silent. Loop thread only. */
#pragma once

#include "server/cluster/cluster.h"
#include "store/forward.h"

#define NODE_NONCE_BYTES 32
#define NODE_SECRET_BYTES 32

/* What the channels of a node share. */
struct switchboard {
    struct hub *hub;
    struct list channels;
    struct tls_context *tls;                 /* for dialling */
    unsigned char secret[NODE_SECRET_BYTES]; /* a hash of --cluster-secret, or zeros */
    int64_t ping_ms, silence_ms;
    int64_t logged_ms; /* when it last logged a failed proof */
};

struct channel;

/* All but `ended` are called only once both have proved themselves. Any but `take` and `ended` may be NULL. */
struct channel_role {
    bool (*opened)(struct channel *channel, struct error *error);
    bool (*is_busy)(struct channel *channel); /* so that it takes no message now; then call channel_wake */
    bool (*take)(struct channel *channel, const Weir__Nodes__Message *message, struct error *error);
    /* Appends a frame, and returns whether it did. Called while there is room. */
    bool (*give)(struct channel *channel, struct buffer *out);
    /* The other sends no more, or this server is stopping. Returns whether the role has more to give. */
    bool (*lingers)(struct channel *channel);
    /* The last call, which may free the channel. Never from inside a function below. */
    void (*ended)(struct channel *channel, const struct error *reason);
};

enum channel_stage { AWAITING_GREETING, AWAITING_CHALLENGE, AWAITING_PROOF, PROVEN };

/* Lives inside its owner. */
struct channel {
    struct switchboard *board;
    const struct channel_role *role;
    struct node_card peer;
    bool dialled;
    enum channel_stage stage;
    unsigned char nonces[2][NODE_NONCE_BYTES]; /* the dialler's first */
    int64_t heard_ms;                          /* by timing_now_ms */

    /* The rest is channel.c's. */
    struct list link;
    struct dial *dial;
    struct connection *connection;
    char host[256];
    size_t seen_bytes; /* of the unconsumed input */
    int64_t pinged_ms;
    struct error failure;
};

/* If it cannot even begin, the channel ends at the next tick. */
void channel_dial(struct channel *channel, struct switchboard *board, const struct channel_role *role,
                  const struct node_card *peer);
/* For a protocol's `open`, which returns the channel, and whose `serve` and `closed` are the next two. */
void channel_accept(struct channel *channel, struct switchboard *board, const struct channel_role *role,
                    struct connection *connection);
void channel_serve(struct connection *connection);
void channel_closed(struct connection *connection);

void channel_wake(struct channel *channel);
/* If this fails, so does the channel. */
void channel_send(struct channel *channel, const Weir__Nodes__Message *message);
/* These end it soon. The second tells the other node why. */
void channel_fail(struct channel *channel, const struct error *reason);
void channel_turn_away(struct channel *channel, const struct error *reason);

/* Call about ten times a second. */
void switchboard_tick(struct switchboard *board);
/* Ends every channel now. */
void switchboard_clear(struct switchboard *board);

/* ---- channel_proof.c */

/* Sets the board's secret from the file. */
bool switchboard_read_secret(struct switchboard *board, const char *path, struct error *error);
void proof_begin(struct channel *channel); /* of one that was dialled */
/* Takes a message of the handshake, and answers it. */
bool proof_take(struct channel *channel, const Weir__Nodes__Message *message, struct error *error);
/* Logs that the two nodes do not accept each other, though not too often. */
void proof_log_failure(struct channel *channel, const struct error *reason);
