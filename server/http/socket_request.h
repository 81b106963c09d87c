/* Reads one JSON message of a WebSocket's client. docs/browser.md describes them. */
#pragma once

#include "notify/notify.h"
#include "protocol/formats/sql_json.h"

enum socket_op { SOCKET_SQL, SOCKET_WATCH, SOCKET_AWAIT, SOCKET_CLOSE, SOCKET_CANCEL, SOCKET_HEARTBEAT };

/* Starts zeroed. Text lives in `sql.arena`. */
struct socket_request {
    uint64_t id;
    enum socket_op op;
    struct sql_json sql;
    struct watch_options options; /* a heartbeat's pace is `every_ms` too */
    uint64_t target;              /* the "collection" or the "request" */
    uint64_t seq;
};

/* On failure, `id` is still set if the message has one. */
bool socket_request_read(struct text json, struct socket_request *request, struct error *error);
/* Borrows from the request. */
struct query socket_request_query(const struct socket_request *request);
void socket_request_free(struct socket_request *request);
