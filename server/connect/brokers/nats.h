/* The libnats connection that the receivers and senders of one server and login share. Its calls block, so they belong
 * on the client's thread, as does everything here unless it says so. */
#pragma once

#include "server/connect/brokers/broker.h"
#include "server/connect/brokers/nats_library.h"
#include "server/connect/brokers/pool.h"

#define NATS_ANSWER_MS 5000
#define NATS_MAX_SUBJECT_BYTES 1000 /* a server hangs up on a line of 4 KB */

extern const struct receiver_type nats_receiver;
extern const struct sender_type nats_sender;
extern const struct pool_client_type nats_client_type;

struct nats_client {
    struct pool_client shared;
    natsConnection *connection;
    jsCtx *jetstream;

    /* The rest is nats_client.c's. */
    struct nats_denials *denials;
    struct error failure; /* of the last attempt to connect */
    int64_t failed_ns;
    bool deaf; /* on this connection, a question about streams got no answer, as when the login may not ask */
};

enum nats_mode { NATS_MODE_EITHER, NATS_MODE_CORE, NATS_MODE_JETSTREAM };

static inline struct nats_client *nats_client_of(const struct pool_user *user)
{
    return CONTAINER_OF(user->client, struct nats_client, shared);
}

/* Connects, unless it is connected. Those who had asked before an attempt failed share its failure. */
bool nats_connect(struct nats_client *client, int64_t asked_ns, struct error *error);

/* A server denies an operation without an answer to it, so this brackets operations to learn of that. */
struct nats_attempt {
    unsigned denials;
    char last_error[256];
};
struct nats_attempt nats_attempt_begin(struct nats_client *client);
/* Waits until the server has taken all that was sent. */
bool nats_flush(struct nats_client *client, struct error *error);
/* After a flush. Fails with ERROR_DENIED if the last thing that the server denied was `verb` ("Publish" or
 * "Subscription") on this subject, and it did so during the attempt. */
bool nats_attempt_allowed(struct nats_client *client, const struct nats_attempt *attempt, const char *verb,
                          const char *subject, struct error *error);

/* Sets *found to the stream that holds all of `subject`, or to NULL. For NATS_MODE_JETSTREAM, the only stream that
 * holds some of it will do, and none is a failure. */
bool nats_find_stream(struct nats_client *client, const char *subject, enum nats_mode mode, jsStreamInfo **found,
                      struct error *error);

/* Any thread. */
bool nats_read_mode(const struct connector_spec *spec, enum nats_mode *mode, struct error *error);
bool nats_check_subject(struct text subject, bool wildcards, struct error *error);
/* Whether each subject that `narrow` matches is matched by `wide`. */
bool nats_subject_covers(const char *wide, const char *narrow);
