/* Takes one consignment at a time to the first of a connector's addresses that accepts it. Loop thread only, unless it
 * says so. A connector may have several.
 *
 * A round tries each address once, from the one that last worked, and each for at most `timeout`. After a round that
 * failed comes a pause, which starts at `retry_delay` and doubles. An address that asked for a pause is left alone that
 * long. It gives up after `retries` more rounds, or without that option after a day. Once `fail_back` has passed since
 * a fail-over, a round starts from the first address again. Every attempt is reported with connector_report. */
#pragma once

#include "base/tries.h"
#include "server/connect/connector.h"
#include "server/connect/transport.h"

#define DISPATCH_OPTIONS "timeout retries retry_delay fail_back user password"

#define IDEMPOTENCY_KEY_BYTES 33

/* The rows as one framing has them. */
struct cargo {
    const struct message *messages;
    size_t message_count;
    const char *content_type;
    struct text preamble;
};

/* It must last, with all that it borrows, until `done` is called or the dispatch is freed. */
struct consignment {
    struct cargo cargo[FRAMING_COUNT]; /* one for each framing that dispatch_needs */
    char idempotency_key[IDEMPOTENCY_KEY_BYTES];
    bool wants_reply;
    bool once; /* a single round, as for a trial */
    /* Never from inside a call to the dispatch. It may send again, or free the dispatch. */
    void (*done)(struct consignment *consignment);
    void (*rests)(struct consignment *consignment); /* or NULL. A pause between rounds has begun */
    void *context;
    struct tries tries; /* the dispatch keeps them */

    /* The outcome. With an error, either the tries ran out or the other side has `refused` these very rows. */
    struct error error;
    bool refused;
    enum framing framing; /* of the address that answered */
    struct text reply;    /* lent for the call of `done` */
};

/* For a role's `define`. Checks each address, that it can be sent to (and replies, for a model), and that each option
 * is one of the above, of the transports' or of `role_options`. Sets the framings in use, unless that is NULL. */
bool dispatch_check(const struct site *site, const struct connector_definition *definition, const char *role_options,
                    bool framings[FRAMING_COUNT], struct error *error);

struct dispatch;

/* Connects to nothing yet. NULL on failure. */
struct dispatch *dispatch_new(struct connector *connector, struct error *error);
/* Any thread. */
bool dispatch_needs(const struct dispatch *dispatch, enum framing framing);
void dispatch_send(struct dispatch *dispatch, struct consignment *consignment);
/* Lets go of the consignment if it is in a pause between rounds, so that another can be sent. */
bool dispatch_set_aside(struct dispatch *dispatch);
/* Sends one that was set aside, with the tries that it then had. */
void dispatch_resume(struct dispatch *dispatch, struct consignment *consignment, struct tries tries);
/* After `done` without an error, and before another send: the reply was of no use. That counts as a failed attempt,
 * its sender is closed, and the same consignment goes on to the next address or round. */
void dispatch_reject_reply(struct dispatch *dispatch, const struct error *why);
/* Makes the attempt that is in flight the last one. False if there is none, and `done` is then not called. */
bool dispatch_wind_down(struct dispatch *dispatch);
/* `done` is not called after this. Accepts NULL. */
void dispatch_free(struct dispatch *dispatch);

/* The same for the same `place` (who sends, and how far it has come) and cargo, and otherwise different. Any thread. */
void dispatch_make_key(struct consignment *consignment, struct text place);
