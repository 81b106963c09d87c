#include "base/clock.h"
#include "server/connect/brokers/nats.h"
#include "server/connect/web/credentials.h"

#include <stdio.h>
#include <stdlib.h>
#include <yajl/yajl_tree.h>

#define ID_HEADER "Nats-Msg-Id"
#define ID_BYTES 80
#define HEADER_OVERHEAD_BYTES 32 /* headers count towards the server's limit on a payload */
#define DETECT_EVERY_NS (10 * NS_PER_SECOND)

/* A copy, since the shipment may be gone while the client's thread is at work. */
struct letter {
    struct text subject, body;
};

struct sender {
    struct pool_user user;
    const struct destination *destination;
    struct shipment *shipment;

    /* The job's. */
    enum nats_mode mode;
    char pattern[NATS_MAX_SUBJECT_BYTES + 1]; /* matches each subject that it may send to */
    int64_t asked_ns, detect_due_ns;
    struct arena arena;
    struct letter *letters;
    size_t letter_count;
    struct connector_option *headers; /* by their own names */
    size_t header_count, header_bytes;
    const char *id;
    struct error error;
    bool refused;
};

static struct sender *sender_of(struct pool_user *user)
{
    return CONTAINER_OF(user, struct sender, user);
}

/* Once a stream has been found, it stays with JetStream. */
static bool detect_stream(struct sender *sender, struct nats_client *client)
{
    jsStreamInfo *stream = NULL;

    if (sender->mode != NATS_MODE_EITHER || sender->asked_ns < sender->detect_due_ns)
        return true;
    if (!nats_find_stream(client, sender->pattern, sender->mode, &stream, &sender->error))
        return false;
    if (stream != NULL)
        sender->mode = NATS_MODE_JETSTREAM;
    sender->detect_due_ns = clock_steady_ns() + DETECT_EVERY_NS;
    jsStreamInfo_Destroy(stream);
    return true;
}

static bool check_letters(struct sender *sender, struct nats_client *client)
{
    int64_t limit = natsConnection_GetMaxPayload(client->connection) - (int64_t)sender->header_bytes -
                    (sender->mode == NATS_MODE_JETSTREAM ? ID_BYTES + HEADER_OVERHEAD_BYTES : 0);

    for (size_t i = 0; i < sender->letter_count && !sender->refused; i++) {
        const struct letter *letter = &sender->letters[i];
        sender->refused = !nats_check_subject(letter->subject, false, &sender->error);
        if ((int64_t)letter->body.size > limit)
            sender->refused = !error_too_large(
                &sender->error, "a message of %zu bytes is over the NATS server's max_payload", letter->body.size);
    }
    return !sender->refused;
}

/* With an inbox, it asks JetStream for an acknowledgement. */
static bool publish(struct sender *sender, struct nats_client *client, size_t index, const char *inbox)
{
    const struct letter *letter = &sender->letters[index];
    natsMsg *message = NULL;
    char id[ID_BYTES];
    natsStatus status =
        natsMsg_Create(&message, letter->subject.bytes, inbox, letter->body.bytes, (int)letter->body.size);

    snprintf(id, sizeof id, "%.56s/%zu", sender->id, index);
    for (size_t i = 0; status == NATS_OK && i < sender->header_count; i++)
        status = natsMsgHeader_Set(message, sender->headers[i].name, sender->headers[i].value);
    if (status == NATS_OK && inbox != NULL)
        status = natsMsgHeader_Set(message, ID_HEADER, id);
    if (status == NATS_OK)
        status = natsConnection_PublishMsg(client->connection, message);
    natsMsg_Destroy(message);
    return nats_check(status, "publish to NATS", &sender->error);
}

static bool publish_all(struct sender *sender, struct nats_client *client, const char *inbox)
{
    struct nats_attempt attempt = nats_attempt_begin(client);
    bool ok = true;

    for (size_t i = 0; ok && i < sender->letter_count; i++)
        ok = publish(sender, client, i, inbox);
    ok = ok && nats_flush(client, &sender->error);
    for (size_t i = 0; ok && i < sender->letter_count; i++)
        ok = nats_attempt_allowed(client, &attempt, "Publish", sender->letters[i].subject.bytes, &sender->error);
    return ok;
}

/* Other subscribers of the subject may answer too. What is no word of JetStream's does not count. */
static bool read_acknowledgement(struct sender *sender, const natsMsg *reply, size_t *count)
{
    const char *json = natsMsg_GetData(reply);
    yajl_val answer = json != NULL ? yajl_tree_parse(json, NULL, 0) : NULL;
    yajl_val why = yajl_tree_get(answer, (const char *[]){"error", "description", NULL}, yajl_t_string);
    yajl_val code = yajl_tree_get(answer, (const char *[]){"error", "err_code", NULL}, yajl_t_number);
    bool ok = why == NULL ||
              error_set(&sender->error, ERROR_UNAVAILABLE, "JetStream did not take a message: %s", why->u.string);

    *count += yajl_tree_get(answer, (const char *[]){"stream", NULL}, yajl_t_string) != NULL;
    sender->refused = !ok && code != NULL && YAJL_GET_INTEGER(code) == JSStreamMessageExceedsMaximumErr;
    yajl_tree_free(answer);
    return ok;
}

static bool take_acknowledgement(struct sender *sender, natsSubscription *replies, size_t *count)
{
    natsMsg *reply = NULL;
    natsStatus status = natsSubscription_NextMsg(&reply, replies, NATS_ANSWER_MS);

    if (status == NATS_NO_RESPONDERS || (status == NATS_OK && natsMsg_IsNoResponders(reply))) {
        natsMsg_Destroy(reply);
        return error_set(&sender->error, ERROR_UNAVAILABLE, "no JetStream stream holds the subject \"%.100s\"",
                         sender->pattern);
    }
    bool ok = nats_check(status, "get JetStream's acknowledgement", &sender->error) &&
              read_acknowledgement(sender, reply, count);
    natsMsg_Destroy(reply);
    return ok;
}

static void publish_to_stream(struct sender *sender, struct nats_client *client)
{
    natsSubscription *replies = NULL;
    natsInbox *inbox = NULL;
    natsStatus status = natsInbox_Create(&inbox);

    if (status == NATS_OK)
        status = natsConnection_SubscribeSync(&replies, client->connection, inbox);
    bool ok = nats_check(status, "subscribe to NATS", &sender->error) && publish_all(sender, client, inbox);
    for (size_t count = 0; ok && count < sender->letter_count && !sender->user.left;)
        ok = take_acknowledgement(sender, replies, &count);
    natsSubscription_Destroy(replies);
    natsInbox_Destroy(inbox);
}

static void deliver(struct pool_user *user)
{
    struct sender *sender = sender_of(user);
    struct nats_client *client = nats_client_of(user);

    if (!nats_connect(client, sender->asked_ns, &sender->error) || !detect_stream(sender, client) ||
        !check_letters(sender, client))
        return;
    if (sender->mode == NATS_MODE_JETSTREAM)
        publish_to_stream(sender, client);
    else
        publish_all(sender, client, NULL);
}

static void delivered(struct pool_user *user)
{
    struct sender *sender = sender_of(user);

    arena_reset(&sender->arena);
    broker_finish(&sender->shipment, &sender->error, sender->refused);
}

static void copy_headers(struct sender *sender)
{
    const struct connector_spec *spec = sender->destination->spec;
    struct arena *arena = &sender->arena;

    sender->headers = ARENA_NEW(arena, struct connector_option, spec->option_count + 1);
    sender->header_count = sender->header_bytes = 0;
    for (size_t i = 0; !arena->failed && i < spec->option_count; i++) {
        const char *name = credentials_header_name(&spec->options[i]), *value = spec->options[i].value;
        if (name == NULL)
            continue;
        sender->headers[sender->header_count++] = (struct connector_option){.name = arena_copy(arena, text_of(name)),
                                                                            .value = arena_copy(arena, text_of(value))};
        sender->header_bytes += strlen(name) + strlen(value) + HEADER_OVERHEAD_BYTES;
    }
}

static bool send_shipment(void *opened, struct shipment *shipment, struct error *error)
{
    struct sender *sender = opened;
    struct arena *arena = &sender->arena;

    copy_headers(sender);
    sender->id = arena_copy(arena, text_of(shipment->idempotency_key));
    sender->letters = ARENA_NEW(arena, struct letter, shipment->message_count + 1);
    for (size_t i = 0; !arena->failed && i < shipment->message_count; i++) {
        struct text subject = broker_topic(sender->destination, &shipment->messages[i]);
        struct text body = shipment->messages[i].body;
        sender->letters[i] =
            (struct letter){{arena_copy(arena, subject), subject.size}, {arena_copy(arena, body), body.size}};
    }
    if (arena->failed) {
        arena_free(arena);
        return error_no_memory(error);
    }
    sender->shipment = shipment;
    sender->letter_count = shipment->message_count;
    sender->error = (struct error){0};
    sender->refused = false;
    sender->asked_ns = clock_steady_ns();
    pool_run(&sender->user, deliver, delivered);
    return true;
}

/* Each word that holds a `{column}` becomes a wildcard. */
static void make_pattern(const char *subject, char *pattern)
{
    while (*subject != '\0') {
        size_t size = strcspn(subject, ".");
        bool filled = memchr(subject, '{', size) != NULL;
        pattern = mempcpy(pattern, filled ? "*" : subject, filled ? 1 : size);
        subject += size;
        if (*subject == '.')
            *pattern++ = *subject++;
    }
    *pattern = '\0';
}

static void free_sender(struct pool_user *user)
{
    arena_free(&sender_of(user)->arena);
    free(sender_of(user));
}

static void *open_sender(const struct destination *destination, struct error *error)
{
    struct sender *sender = malloc(sizeof *sender);

    if (sender == NULL) {
        error_no_memory(error);
        return NULL;
    }
    *sender = (struct sender){.user.free = free_sender, .destination = destination};
    if (nats_transport.check(destination, error) && nats_read_mode(destination->spec, &sender->mode, error) &&
        pool_join(&sender->user, &nats_client_type, destination, error)) {
        make_pattern(destination->address->path, sender->pattern);
        return sender;
    }
    free(sender);
    return NULL;
}

static void close_sender(void *opened)
{
    pool_leave(&((struct sender *)opened)->user);
}

const struct sender_type nats_sender = {.options = "user password ca header. tls jetstream",
                                        .framing = FRAMING_ROW,
                                        .open = open_sender,
                                        .send = send_shipment,
                                        .close = close_sender};
