/* A transport moves bytes, and knows nothing of rows, retries or the store. Each is a file in transports/ and a line
 * in transports.c. Loop thread only, unless it says so; nothing here may block, and no callback comes from inside a
 * call to the transport. */
#pragma once

#include "base/records.h"
#include "protocol/formats/message.h"
#include "server/connect/address.h"
#include "server/connect/site.h"
#include "store/connectors.h"

/* All of it lasts until what was opened with it is closed. */
struct destination {
    struct site *site;
    const struct connector_spec *spec;
    const struct address *address;
    int64_t connector_id;
};

/* ---- Bringing messages in. */

struct source;

/* What a transport hands to its source. Everything is lent for the call. */
struct parcel {
    struct message message;  /* a whole small file; or none if `body.bytes` is NULL */
    bool more;               /* it is a part of one large file, cut anywhere, and the next parcel goes on with it */
    struct records *records; /* unless NULL, rows that need no decoding, in place of the message. They are moved out */
    bool remove;             /* those rows name keys to delete */
    /* Unless the key is empty, an entry of the transport's own state that is stored in the commit of these rows.
     * A value whose `bytes` is NULL deletes it. */
    struct text key, value;
    bool joined; /* the parcel that is offered next, in this same turn, goes into the same commit */

    /* It is a file, or the last part of one, and not one of many small messages: it gets a decoder and a commit of its
     * own, and its topic only names it in dead letters. */
    bool file;
    /* For a file that can be read again, on each of its parts. If the source has a target, " N begun" or " N whole" is
     * stored after the value, where N counts the file's records so far. The first `skip` records are left out. */
    bool counted;
    uint64_t skip;
};

/* Returns the parcel's number, which counts from 1; or 0 after a failure, and the receiver is then soon closed.
 * It takes a parcel even without room, so that one read can be handed over whole, and also from inside `close`. */
uint64_t source_offer(struct source *source, const struct parcel *parcel);
/* While this is false, take nothing more from the other side. `resume` is called when it may be true again. */
bool source_has_room(struct source *source);
/* The value of an entry, as stored or last offered (for a `counted` file: as stored), lent until the next call on the
 * source. `bytes` is NULL if there is none. */
struct text source_recall(struct source *source, struct text key);
/* Gives each stored entry, in no order. */
bool source_recall_all(struct source *source, connector_entry_fn *take, void *context, struct error *error);
/* The other side has answered, or the port is open. */
void source_connected(struct source *source);
/* Likewise, and shows the port. */
void source_listening(struct source *source, uint16_t port);
/* The receiver is closed later in this turn. After a backoff of at least `wait_ms`, and once the parcels so far are
 * stored, a new one is opened, on the next address if there are several. */
void source_lost(struct source *source, const struct error *why, int64_t wait_ms);
/* Something was lost or went wrong, but the receiver goes on. It becomes the last error and a dead letter. */
void source_complain(struct source *source, const struct error *why, struct text payload);
/* The fields of offered records that make up the key of the target, as names in `arena`. NULL on failure. */
const char **source_target_key(struct source *source, struct arena *arena, uint32_t *count);
void source_set_lag(struct source *source, int64_t rows);

struct receiver_type {
    const char *options; /* its own, as connector_check_options takes them */
    void *(*open)(const struct destination *destination, struct source *source, struct error *error);
    void (*resume)(void *receiver);
    /* Unless NULL: the parcels up to this number are synced, as rows or dead letters, so they may be acknowledged. */
    void (*stored)(void *receiver, uint64_t number);
    void (*close)(void *receiver);
};

/* ---- Sending messages out, for a sink or to a model. */

struct shipment {
    /* Lent until `done` or `close`. For a sender that takes rows one by one, a message for each row; else just one. */
    const struct message *messages;
    size_t message_count;
    const char *content_type;
    struct text preamble;        /* of lines: what goes first on each new connection, such as CSV's header */
    const char *idempotency_key; /* the same each time that these rows are tried */
    bool wants_reply;

    /* Called once, unless the sender is closed first. It may send again, or close the sender. */
    void (*done)(struct shipment *shipment);
    void *context;

    /* The outcome. No error means that the other side has all of it, as far as the transport can tell. */
    struct error error;
    bool refused;      /* it answered that these very rows are bad, so another try would not help */
    int64_t wait_ms;   /* it asked for this pause before the next try */
    struct text reply; /* lent for the call of `done` */
};

/* A sender connects when it needs to, and has one shipment at a time. It keeps no timeout: its user closes it. */
struct sender_type {
    const char *options;
    enum framing framing;
    bool replies;     /* so it can reach a model */
    bool only_models; /* its transport's `check` refuses a sink */
    void *(*open)(const struct destination *destination, struct error *error);
    /* After a failure, `done` is not called. */
    bool (*send)(void *sender, struct shipment *shipment, struct error *error);
    void (*close)(void *sender);
    /* Both or neither, for one that may listen. It is opened at the start and stays open, and sees to a change of the
     * preamble itself. After `abandon`, `done` is not called. `port` is 0 if it dials. */
    void (*abandon)(void *sender);
    uint16_t (*port)(const void *sender);
};

struct transport {
    const char *schemes; /* separated by spaces */
    /* Checks the address and the transport's own options, and reaches no network. On the writer's thread. */
    bool (*check)(const struct destination *destination, struct error *error);
    const struct receiver_type *receiver; /* either may be NULL */
    const struct sender_type *sender;
};

/* NULL for a scheme that is unknown, or was left out of this build. Any thread. */
const struct transport *transport_find(const char *scheme, struct error *error);
/* All of this build, and then NULL. */
const struct transport *const *transport_list(void);
