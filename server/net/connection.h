/* TCP connections on the event loop, with bounded buffers both ways.
 *
 * A protocol has one function, `serve`. It is called after anything has happened, consumes what input it can use, and
 * writes while there is room. Input that it leaves makes the connection stop reading, which slows the peer. */
#pragma once

#include "base/buffer.h"
#include "server/auth/identity.h"
#include "server/net/hub.h"

/* How long a peer may take nothing of our last words. */
#define STALLED_MS 60000

struct connection;

struct protocol {
    /* Returns the connection's state, or NULL when memory runs out. */
    void *(*open)(struct connection *connection);
    void (*serve)(struct connection *connection);
    /* The connection is freed after this. */
    void (*closed)(struct connection *connection);
    bool unacknowledged; /* the peer takes what it has sent for delivered, so a stopping server reads it to the end */
    /* For the three ports alone. `refuse` sends the error and finishes the connection; REFUSAL_NONE is for one whose
     * rights have ended. `burden` may be NULL. */
    void (*refuse)(struct connection *connection, enum refusal refusal, const struct error *error);
    struct burden (*burden)(const struct connection *connection);
};

struct connection {
    struct hub *hub;
    void *state;
    void *owner;          /* that of its terms */
    struct buffer output; /* append to it, then connection_wake unless inside `serve` */
    bool ended;           /* the peer sends no more */
    bool gone;            /* and it reads no more either */
    int failure;          /* the errno that ended it, or 0 */
    bool alarmed;         /* the alarm has gone off; for the protocol to clear */
    struct visit visit;
    struct identity identity;
    struct passage *passage; /* passage.h's, or NULL */
    uint64_t arrived;        /* bytes of input, in all */

    /* The rest is this module's. */
    const struct protocol *protocol;
    int fd;
    struct tls tls;
    struct event *readable, *writable, *alarm;
    bool reading, writing, finishing, shut, closed, wants_room;
    struct buffer input;
    size_t consumed, needed, sent;
    size_t counted; /* in the hub's output_bytes */
    int64_t alarm_ms;
    int64_t backlog_ns; /* when it last had much to read */
    bool deaf;          /* shut for reading */
    struct list link, woken_link, blocked_link;
};

/* What a socket is to speak. */
struct connection_terms {
    const struct protocol *protocol;
    struct tls_context *tls; /* or NULL */
    const char *tls_host;    /* for one that was dialled: the name that the peer must prove */
    /* Unless NULL, the hub does not close the connection when it stops. The owner must, with connection_release. */
    void *owner;
    enum port port;              /* unless PORT_NONE, it is held to the limits on clients */
    const struct sockaddr *peer; /* needed for that */
};

/* Takes over a connected, non-blocking socket. False if it had to be closed. */
bool connection_adopt(struct hub *hub, int fd, const struct connection_terms *terms);
/* For the hub: gives it its turn, which may free it; and frees it at once. */
void connection_serve(struct connection *connection);
void connection_destroy(struct connection *connection);

/* Unconsumed input. It stays where it is until `serve` returns. */
struct text connection_input(const struct connection *connection);
void connection_consume(struct connection *connection, size_t size);
/* Says that nothing can be consumed before this much input is there, however far over the usual bound. */
void connection_need(struct connection *connection, size_t size);

/* Takes in what has arrived, within a bound, for a protocol that is about to leave. The input may move. */
void connection_read_rest(struct connection *connection);
/* Likewise, and makes the kernel acknowledge nothing more. Unless the peer had ended, that counts as a `failure`. */
void connection_cut(struct connection *connection);
/* Whether the peer's kernel has acknowledged all output. No event tells of that. It may find the connection `gone`. */
bool connection_is_delivered(struct connection *connection);
/* Whether the handshake of TLS, if there is one, is over. A client that only reads must call this to begin it. */
bool connection_is_established(struct connection *connection);
/* Has the kernel probe a peer that is silent this long, and end the connection after three such times more. */
void connection_probe_after(struct connection *connection, int64_t ms);
/* Says why it has ended. */
void connection_explain(const struct connection *connection, struct error *error);

/* If these return false, `serve` is called again when they may not. */
bool connection_has_room(struct connection *connection);
bool connection_may_ingest(struct connection *connection);

/* Has `serve` called in this turn of the loop. */
void connection_wake(struct connection *connection);
/* A subscriber that wakes the connection when it has something to send. NULL when memory runs out. */
struct subscriber *connection_subscribe(struct connection *connection);
/* Replaces the alarm. A negative time turns it off. It starts again whenever a slow peer takes some output. */
void connection_set_alarm(struct connection *connection, int64_t ms);

/* Ends the protocol as if the connection had closed, and goes on with another and the unconsumed input. */
void connection_switch(struct connection *connection, const struct protocol *protocol);

/* After either, `serve` is not called again. Finishing sends the output first. */
void connection_finish(struct connection *connection);
void connection_abort(struct connection *connection);
void connection_reset(struct connection *connection); /* aborts, and the kernel drops what it has not sent */
/* Ends the protocol without a call of `closed`, and leaves the connection to the hub. Finish or abort it first. */
void connection_release(struct connection *connection);
static inline bool connection_is_open(const struct connection *connection)
{
    return !connection->finishing && !connection->closed;
}
