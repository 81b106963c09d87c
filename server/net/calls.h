/* Runs one connection's requests in the order sent, and sends their results and its collections' pushes. Neighbouring
 * reads run side by side and neighbouring writes share a sync, but neither kind passes the other.
 *
 * The client port and the WebSocket each bring a dialect, which reads and writes their messages. */
#pragma once

#include "server/net/connection.h"

/* A request, from its arrival to its last reply. */
struct call {
    uint64_t id;
    int form;             /* the dialect's note of how to answer */
    struct result result; /* of SQL */
    bool answer_begun;

    /* The rest is this module's. */
    struct calls *calls;
    struct list link;
    struct list queue_link; /* while it is held, or being answered */
    size_t bytes;
    struct request *request; /* until it is done; NULL for a kept message */
    struct buffer message;
    bool writes, stale, started, answering;
};

/* Each function gets the connection's state. */
struct dialect {
    /* Handles the next message of the input. False if no whole one is there. */
    bool (*take)(void *state);
    /* Whether there may be a message left to take. */
    bool (*has_input)(const void *state);
    /* Carries out and answers a message of calls_add_message, whose turn has come. */
    void (*act)(void *state, uint64_t id, struct text message);
    /* Sends the next part of call->result, or an error. Returns whether there is more. */
    bool (*send_result)(void *state, struct call *call);
    void (*send_error)(void *state, const struct call *call, const struct error *error);
    void (*send_piece)(void *state, const struct piece *piece);
    /* The peer sends no more and has every reply, so finish the connection. */
    void (*finish)(void *state);
};

struct calls {
    struct subscriber *subscriber; /* its tags are the ids of the requests that opened them */

    /* The rest is this module's. */
    struct connection *connection;
    const struct dialect *dialect;
    struct list all;
    struct list held;      /* behind a call of the other kind */
    struct list answering; /* with results to send */
    size_t count, bytes;
    size_t running_reads, running_writes, answering_count;
    bool in_grace, cancelled;
};

/* False when memory runs out; calls_free may still be called. The connection's alarm is this module's from now on. */
bool calls_init(struct calls *calls, struct connection *connection, const struct dialect *dialect);
void calls_free(struct calls *calls);

/* All that the protocol's `serve` has to do. */
void calls_serve(struct calls *calls);
struct burden calls_burden(const struct calls *calls);

/* Fails if a call or a collection has the id. */
bool calls_check_id(const struct calls *calls, uint64_t id, struct error *error);
/* Takes over a request that is not started. `bytes` is the size of its message. */
void calls_add_request(struct calls *calls, uint64_t id, int form, struct request *request, size_t bytes);
/* Copies a message about a collection, to act on it once the writes before it are done. */
void calls_add_message(struct calls *calls, uint64_t id, struct text message);
/* Makes the call fail soon, unless it is too late for that. Does nothing for an unknown id. */
void calls_cancel(struct calls *calls, uint64_t id);
