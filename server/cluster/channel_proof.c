/* The handshake. Each side shows an HMAC of both nonces, under a key that takes both nodes' announced keys and the
 * cluster's secret to make. The dialler shows its own first, so a stranger who connects learns nothing. */
#include "base/bounds.h"
#include "base/log.h"
#include "server/cluster/channel.h"
#include "server/cluster/registry.h"
#include "server/cluster/timing.h"
#include "store/forward_codec.h"

#include <errno.h>
#include <sodium.h>
#include <stdio.h>

#define NODE_PROTOCOL_VERSION 1
#define MAX_SECRET_FILE_BYTES (4 * KIB)
#define MIN_SECRET_BYTES 16

bool switchboard_read_secret(struct switchboard *board, const char *path, struct error *error)
{
    char bytes[MAX_SECRET_FILE_BYTES + 1];
    FILE *file = fopen(path, "re");
    size_t size = file ? fread(bytes, 1, sizeof bytes, file) : 0;
    struct text secret = text_trim((struct text){bytes, size});
    bool ok = (file != NULL && !ferror(file)) ||
              error_set(error, ERROR_INVALID, "cannot read the --cluster-secret %s: %s", path, strerror(errno));

    if (ok && (size > MAX_SECRET_FILE_BYTES || secret.size < MIN_SECRET_BYTES))
        ok = error_set(error, ERROR_INVALID, "the --cluster-secret %s must hold from %d to %zu bytes", path,
                       MIN_SECRET_BYTES, MAX_SECRET_FILE_BYTES);
    if (ok)
        crypto_generichash(board->secret, sizeof board->secret, (const unsigned char *)secret.bytes, secret.size, NULL,
                           0);
    if (file != NULL)
        fclose(file);
    sodium_memzero(bytes, sizeof bytes);
    return ok || error_hint(error, "make one with `openssl rand -hex 32`, and give each node a copy of the file");
}

static struct registry *registry_of(const struct channel *channel)
{
    return cluster_registry(channel->board->hub->cluster);
}

static void compute(const struct channel *channel, bool of_dialler, unsigned char proof[crypto_auth_hmacsha256_BYTES])
{
    const struct node_card *own = registry_own(registry_of(channel));
    const char *label = of_dialler ? "weir node, dialling" : "weir node, answering";
    unsigned char key[NODE_SECRET_BYTES + 2 * NODE_KEY_BYTES];
    crypto_auth_hmacsha256_state state;

    memcpy(key, channel->board->secret, NODE_SECRET_BYTES);
    memcpy(key + NODE_SECRET_BYTES, (channel->dialled ? own : &channel->peer)->key, NODE_KEY_BYTES);
    memcpy(key + NODE_SECRET_BYTES + NODE_KEY_BYTES, (channel->dialled ? &channel->peer : own)->key, NODE_KEY_BYTES);
    crypto_auth_hmacsha256_init(&state, key, sizeof key);
    crypto_auth_hmacsha256_update(&state, (const unsigned char *)label, strlen(label));
    crypto_auth_hmacsha256_update(&state, (const unsigned char *)channel->nonces, sizeof channel->nonces);
    crypto_auth_hmacsha256_final(&state, proof);
    sodium_memzero(key, sizeof key);
}

static void send_proof(struct channel *channel)
{
    Weir__Nodes__Message message = WEIR__NODES__MESSAGE__INIT;
    unsigned char proof[crypto_auth_hmacsha256_BYTES];

    compute(channel, channel->dialled, proof);
    message.body_case = WEIR__NODES__MESSAGE__BODY_PROOF;
    message.proof = (ProtobufCBinaryData){sizeof proof, proof};
    channel_send(channel, &message);
}

void proof_log_failure(struct channel *channel, const struct error *reason)
{
    if (!timing_may_log(&channel->board->logged_ms))
        return;
    log_warning("node_refused", channel->peer.name[0] != '\0' ? channel->peer.name : NULL,
                "the connection %s %s failed: %s", channel->dialled ? "to" : "from",
                channel->dialled ? channel->peer.host : channel->connection->visit.address, reason->message);
}

void proof_begin(struct channel *channel)
{
    Weir__Nodes__Message message = WEIR__NODES__MESSAGE__INIT;
    Weir__Nodes__Greeting greeting = WEIR__NODES__GREETING__INIT;

    randombytes_buf(channel->nonces[0], NODE_NONCE_BYTES);
    greeting.version = NODE_PROTOCOL_VERSION;
    greeting.run = registry_own(registry_of(channel))->run;
    greeting.wanted_run = channel->peer.run;
    greeting.nonce = (ProtobufCBinaryData){NODE_NONCE_BYTES, channel->nonces[0]};
    message.body_case = WEIR__NODES__MESSAGE__BODY_GREETING;
    message.greeting = &greeting;
    channel_send(channel, &message);
}

static bool take_greeting(struct channel *channel, const Weir__Nodes__Greeting *greeting, struct error *error)
{
    Weir__Nodes__Message message = WEIR__NODES__MESSAGE__INIT;
    const struct node_card *peer = registry_find(registry_of(channel), greeting->run);

    if (greeting->version != NODE_PROTOCOL_VERSION || greeting->nonce.len != NODE_NONCE_BYTES) {
        error_fill(error, ERROR_INVALID, "one node speaks version %u to other nodes, and the other version %d",
                   greeting->version, NODE_PROTOCOL_VERSION);
        proof_log_failure(channel, error);
        return false;
    }
    if (greeting->wanted_run != registry_own(registry_of(channel))->run)
        return error_set(error, ERROR_UNAVAILABLE, "another server answers at that address; see --advertise");
    if (peer == NULL)
        return error_set(error, ERROR_UNAVAILABLE, "it has not heard of the calling node through NATS");
    channel->peer = *peer;
    memcpy(channel->nonces[0], greeting->nonce.data, NODE_NONCE_BYTES);
    randombytes_buf(channel->nonces[1], NODE_NONCE_BYTES);
    message.body_case = WEIR__NODES__MESSAGE__BODY_CHALLENGE;
    message.challenge = (ProtobufCBinaryData){NODE_NONCE_BYTES, channel->nonces[1]};
    channel_send(channel, &message);
    channel->stage = AWAITING_PROOF;
    return true;
}

static bool take_proof(struct channel *channel, ProtobufCBinaryData given, struct error *error)
{
    unsigned char expected[crypto_auth_hmacsha256_BYTES];

    compute(channel, !channel->dialled, expected);
    if (given.len != sizeof expected || sodium_memcmp(given.data, expected, sizeof expected) != 0) {
        error_fill(error, ERROR_DENIED, "the proof is wrong: the nodes do not have the same --cluster-secret");
        proof_log_failure(channel, error);
        return error_hint(error, "give every node the same file");
    }
    if (!channel->dialled) {
        send_proof(channel);
        warden_exempt(channel->connection);
    }
    channel->stage = PROVEN;
    return true;
}

bool proof_take(struct channel *channel, const Weir__Nodes__Message *message, struct error *error)
{
    if (channel->stage == AWAITING_GREETING && message->body_case == WEIR__NODES__MESSAGE__BODY_GREETING)
        return take_greeting(channel, message->greeting, error);
    if (channel->stage == AWAITING_PROOF && message->body_case == WEIR__NODES__MESSAGE__BODY_PROOF)
        return take_proof(channel, message->proof, error);
    if (channel->stage != AWAITING_CHALLENGE || message->body_case != WEIR__NODES__MESSAGE__BODY_CHALLENGE ||
        message->challenge.len != NODE_NONCE_BYTES)
        return error_set(error, ERROR_DENIED, "a node must first prove that it is one");
    memcpy(channel->nonces[1], message->challenge.data, NODE_NONCE_BYTES);
    send_proof(channel);
    channel->stage = AWAITING_PROOF;
    return true;
}
