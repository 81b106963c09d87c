/* One connection to a server: finding an address that answers the Hello, then frames in both directions. */
#pragma once

#include "client/endpoint.h"
#include "client/poller.h"
#include "protocol/frame.h"
#include "protocol/tls.h"
#include "protocol/weir.pb-c.h"

struct link;

/* Called from poller_run alone. Each may close the link, but not free it. Messages last until they return. */
struct link_handler {
    void (*welcomed)(struct link *link, const Weir__Wire__Welcome *welcome); /* may be NULL */
    /* NULL for a scout: a link that only says Hello, and has closed by the time of its `welcomed`. */
    void (*replied)(struct link *link, const Weir__Wire__Reply *reply);
    void (*ended)(struct link *link); /* link->error says why */
};

/* What every link of a client has in common. */
struct link_settings {
    struct poller *poller;
    char client_name[128];
    char token[256]; /* a longer one is cut, being wrong anyway */
    uint32_t connect_timeout_ms;
    struct tls_context *tls; /* or NULL */
};

enum link_state { LINK_IDLE, LINK_DIALING, LINK_SECURING, LINK_GREETING, LINK_OPEN, LINK_ENDED };

/* Of a cluster's nodes. If it only prefers a fresh one and finds none, it takes the one that has the latest commit. */
enum link_taste { LINK_ANY, LINK_PREFER_FRESH, LINK_FRESH_ONLY };

struct link {
    const struct link_settings *settings;
    const struct link_handler *handler;
    enum link_state state;
    struct error error; /* why it ended; before it is open, why the addresses so far failed */

    const struct endpoint *endpoint;   /* the one being tried, or that answered */
    size_t endpoints_left;             /* after that one */
    const struct endpoint_list *round; /* NULL with one address */
    enum link_taste taste;
    const struct endpoint *fallback; /* the best stale node so far, or NULL */
    uint64_t fallback_seq;
    int socket;
    struct tls tls;
    int64_t stepped_ns; /* the last step towards the Hello */
    struct watch watch;

    uint64_t last_id;
    struct buffer input, output;
    size_t written; /* of the output */
    struct arena frame;
    bool heard;     /* set whenever bytes come, or the server takes more after a wait */
    bool dismissed; /* the server ended the open link at a limit, such as that on idle time; or the client left it */
};

/* Borrows both. The link must not move. */
void link_init(struct link *link, const struct link_settings *settings, const struct link_handler *handler);
/* Both borrow the addresses. The second tries each of a list in order, going round from `first`. */
void link_dial(struct link *link, const struct endpoint *endpoint);
void link_dial_round(struct link *link, const struct endpoint_list *list, const struct endpoint *first,
                     enum link_taste taste);

/* Gives the request its id and sends it, or queues it until the link is open and has room. */
bool link_send(struct link *link, Weir__Wire__Request *request, struct error *error);
/* The same for a request that has its id and is framed. */
bool link_send_frame(struct link *link, struct text frame, struct error *error);
/* Asks the server to stop the request with this id. */
bool link_send_cancel(struct link *link, uint64_t id, struct error *error);
size_t link_queued_bytes(const struct link *link);

/* Whether the server has closed an open link, which has yet to read as far as that. */
bool link_is_hung_up(const struct link *link);
/* Ends an open link as lost, and tells its handler. Only inside poller_run, and not from that handler. */
void link_drop(struct link *link, const struct error *cause);
/* Ends the link without telling its handler. Does nothing to one that has ended. */
void link_close(struct link *link, const struct error *reason);
/* Makes a link that has ended, or was never dialed, as new, except that its ids go on. Not from its own handler. */
void link_reset(struct link *link);
/* Of a link that has ended. */
void link_free(struct link *link);
