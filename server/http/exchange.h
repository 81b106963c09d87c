/* One HTTP connection: the request being answered, and the ways to answer it. */
#pragma once

#include "server/http/request.h"
#include "server/net/connection.h"

#define RETRY_SOON "Retry-After: 1\r\n"
#define HTTP_SILENCE_MS 60000 /* allowed before and inside a request */

struct exchange;

struct route {
    const char *method; /* or several, as in an Allow header */
    const char *path;   /* one that ends in "/" takes a name after it, but for "/" itself */
    /* Called when the request is whole. A failure is sent as the reply. */
    bool (*start)(struct exchange *exchange, struct error *error);
    /* Unless NULL, called whenever the connection is served until the reply has ended. */
    void (*advance)(struct exchange *exchange);
    /* Unless NULL, frees a state that is not NULL, after the reply or in the middle of it. */
    void (*release)(void *state);
    /* Unless NULL, asks that the reply come soon, as an error if need be. */
    void (*cancel)(void *state);
    bool endless; /* the reply goes on for as long as the client listens */
    /* The least role for GET and HEAD, and for other methods. One that is left out is ROLE_ADMIN. */
    enum role reads, changes;
};

static inline enum role route_role(const struct route *route, const char *method)
{
    return role_needed(text_in(text_of(method), "GET HEAD") ? route->reads : route->changes);
}

struct exchange {
    struct connection *connection;
    struct http_request request;
    const struct route *route;
    const char *name;   /* after the route's path */
    void *state;        /* the route's */
    struct buffer text; /* for the route to build a body or a chunk in; emptied when it is sent */

    const char *origin;               /* a foreign one that is allowed, or NULL */
    const struct protocol *successor; /* what the connection speaks after the reply, or NULL for HTTP */
    enum role role;                   /* that the request needs */
    struct password_job *checking;    /* while its password is being checked */
    bool held;                        /* while passage.h makes it wait */
    bool stale;                       /* its node may lack acknowledged writes */
    bool started, begun, answered, in_grace, cancelled;
};

/* Reads on in the request, as http_request_read does, and starts the alarm for silence again. */
bool exchange_read(struct exchange *exchange, struct error *error);
/* Once the head is accepted. Tells a client that waits for leave to send its body. */
void exchange_invite_body(struct exchange *exchange);

/* Each of these ends the reply. The body is `text`. `headers` are whole lines, or "". */
void exchange_reply(struct exchange *exchange, int status, const char *headers);
void exchange_reply_as(struct exchange *exchange, const char *content_type, const char *headers); /* with status 200 */
void exchange_fail(struct exchange *exchange, const struct error *error);
void exchange_fail_with(struct exchange *exchange, int status, const char *headers, const struct error *error);

/* Ends the reply with status 101, after which the connection speaks `successor`. */
void exchange_upgrade(struct exchange *exchange, const char *headers, const struct protocol *successor);

/* A reply of status 200 whose length is not known. Each chunk is `text`. */
void exchange_begin(struct exchange *exchange, const char *content_type);
void exchange_send_chunk(struct exchange *exchange);
void exchange_end(struct exchange *exchange);
/* Tells of the error as far as the reply still can: as its status, or as a last event. Finish the connection then. */
void exchange_cut_short(struct exchange *exchange, const struct error *error);
