/* The inside of a source, for the source*.c files alone. Loop thread only.
 *
 *   receiver --> queue of entries --> a round: decoded on a worker, then committed with the position --> acknowledged
 *
 * One round is under way at a time, and takes what has queued meanwhile. */
#pragma once

#include "base/random.h"
#include "server/connect/connector.h"
#include "server/connect/transport.h"
#include "server/connect/turns.h"
#include "store/ingest.h"

enum entry_kind {
    ENTRY_POSITION, /* it brings no rows */
    ENTRY_MESSAGE,
    ENTRY_RECORDS,
    ENTRY_PART,      /* of a file */
    ENTRY_COMPLAINT, /* its message's topic is the reason, and its body the payload */
};

/* A copy of a parcel, whose key has the prefix that it is stored under. */
struct source_entry {
    struct list link;
    enum entry_kind kind;
    uint64_t number; /* 0 if it is not the receiver's */
    size_t bytes;
    int64_t taken_ns;
    struct parcel parcel;
    struct records records;
};

/* What all sources of a server have queued. */
struct source_totals {
    size_t queued_bytes;
};

struct source {
    struct connector *connector;
    struct store *store;
    struct turns *turns;
    struct source_totals *totals;
    struct arena arena;
    struct input_option *options;
    size_t option_count;
    struct task advancing;
    bool stopping;

    struct address addresses[MAX_CONNECTOR_ADDRESSES];
    struct destination destination;
    const struct receiver_type *type;
    void *receiver;  /* NULL between attempts */
    bool lost;       /* it is to be closed */
    bool wants_room; /* it was told that there is none */
    bool refusing;   /* one of its parcels could not be taken */
    bool in_parts;   /* its next parcel goes on with a file */
    uint64_t offered, stored, offered_at_stop;

    struct event *backoff;
    int64_t retry_delay_ms;
    uint32_t failures, commit_failures; /* in a row */
    bool may_open;                      /* the backoff is over */
    int64_t commit_due_ns;
    struct random random;

    struct hash_table position; /* what is stored or queued, by key */
    bool position_known;
    struct request *loading;

    struct list queue;
    size_t queued_bytes;
    struct buffer last_line; /* of the parts so far, where a file without a target is cut into messages */
    struct list round;       /* the entries that are being stored */
    struct turn turn;
    struct connector_update update, moved; /* without and with the position */
    struct batch *state;                   /* the position that is being stored */
    struct decoder *decoder;               /* of messages */
    struct source_round *messages;
    size_t most_messages; /* unless 0, for the next round, because this one has failed */
    struct error refusal; /* likewise: why its messages become dead letters */
    struct source_file *file;
};

/* ---- source.c */

/* Has the source look at what it can do next, in this turn of the loop. */
void source_wake(struct source *source);
/* Fails once it is deposed: the next writer may have stored the same messages, even if this node leads again by now. */
bool source_check_term(const struct source *source, struct error *error);
/* On the address in use. A failure counts as lost. */
void source_open_receiver(struct source *source);
/* Frees what one without a receiver or entries holds. */
void source_clear(struct source *source);
/* Makes it the last error, of a source that stays connected. */
void source_note(struct source *source, const struct error *trouble);
/* Adds a finished ingest to the facts. */
void source_count(struct source *source, const struct ingest *ingest);
/* Ends the round. After a `failure` its entries are tried again if they are `intact`; otherwise the receiver starts
 * again from the stored position. */
void source_end_round(struct source *source, const struct error *failure, bool intact);

/* ---- source_spec.c. Any thread. */

#define SOURCE_OPTIONS "retry_delay user password ca header."

/* Fills the addresses, the options and the decoder of a zeroed source. */
bool source_read_spec(struct source *source, const struct connector_spec *spec, struct error *error);
bool source_define(const struct site *site, struct session *session, const struct connector_definition *definition,
                   const struct connector_definition *old, struct error *error);

/* ---- source_queue.c */

/* Queues an entry of the source's own state, under just this key. False when memory runs out. */
bool source_queue_state(struct source *source, struct text key, struct text value);
/* For when memory has run out: a later parcel would move the position past one that was lost. */
void source_refuse_parcels(struct source *source);
bool source_is_full(const struct source *source);
/* Puts the entries of the round back at the head of the queue. */
void source_requeue_round(struct source *source);
void source_drop_entries(struct source *source, struct list *entries);
static inline struct source_entry *source_entry_of(struct list *link)
{
    return CONTAINER_OF(link, struct source_entry, link);
}

/* ---- source_shape.c */

/* Applies `key`, `set.NAME` and `field.NAME` to rows that need no decoding, and gives a type to each field that has
 * none. False when memory runs out. */
bool source_shape_records(const struct source *source, struct records *records);

/* ---- source_position.c */

#define TRANSPORT_KEY_PREFIX "t:"

/* Reads the stored state, and then wakes the source with `position_known` set, or counts it as lost. */
void source_load_position(struct source *source);
void source_forget_position(struct source *source);
/* Sets `state` to the latest value of each key in the round, with `suffix` after it, and has the ingest store that. */
bool source_attach_position(struct source *source, struct ingest *ingest, struct text suffix, struct error *error);
/* Sets or deletes a key of the source that is `context`, in memory alone. */
connector_entry_fn source_remember;
/* Remembers `state`, once it is stored. */
void source_keep_position(struct source *source);

/* ---- source_round.c and source_file.c. Each takes entries from the queue, and later calls source_end_round. */

void source_start_round(struct source *source);
void source_start_part(struct source *source);
/* Gives up the file whose parts were coming, between rounds. */
void source_drop_file(struct source *source);
