#include "server/connect/brokers/nats_consumer.h"

#include "base/bounds.h"
#include "base/number.h"

#include <inttypes.h>
#include <stdio.h>

#define PULL_BYTES ((int64_t)(8 * MIB))
#define UNUSED_NS (60 * NS_PER_SECOND) /* then the server removes the consumer */

static bool take_number(struct text *text, int64_t *number)
{
    const char *space = text->size > 0 ? memchr(text->bytes, ' ', text->size) : NULL;
    size_t size = space != NULL ? (size_t)(space - text->bytes) : 0;

    if (space == NULL || !number_parse_integer((struct text){text->bytes, size}, number))
        return false;
    *text = (struct text){space + 1, text->size - size - 1};
    return true;
}

void nats_position_read(struct text text, struct nats_position *position)
{
    struct nats_position read = {0};

    if (take_number(&text, &read.sequence) && take_number(&text, &read.time_ns)) {
        snprintf(read.stream, sizeof read.stream, "%.*s", (int)text.size, text.bytes);
        *position = read;
    }
}

const char *nats_position_write(const struct nats_position *position, char text[NATS_POSITION_BYTES])
{
    snprintf(text, NATS_POSITION_BYTES, "%" PRId64 " %" PRId64 " %s", position->sequence, position->time_ns,
             position->stream);
    return text;
}

static bool is_same_stream(const struct nats_position *position, struct nats_client *client, const jsStreamInfo *stream)
{
    natsMsg *last = NULL;

    if (strcmp(position->stream, stream->Config->Name) != 0 || (uint64_t)position->sequence > stream->State.LastSeq)
        return false;
    bool same = position->time_ns == 0 ||
                js_GetMsg(&last, client->jetstream, position->stream, (uint64_t)position->sequence, NULL, NULL) ||
                natsMsg_GetTime(last) == position->time_ns;
    natsMsg_Destroy(last);
    return same;
}

static void find_start(struct nats_consumer *consumer, struct nats_client *client, const jsStreamInfo *stream, bool now)
{
    struct nats_position *position = &consumer->position;
    const char *name = stream->Config->Name;
    int64_t start = MAX((int64_t)stream->State.FirstSeq - 1, 0);

    if (position->stream[0] == '\0')
        start = now ? (int64_t)stream->State.LastSeq : start;
    else if (!is_same_stream(position, client, stream))
        error_fill(&consumer->gap, ERROR_NOT_FOUND,
                   "the JetStream stream \"%s\" is not the one that was being read, so it is read from its start",
                   name);
    else if (position->sequence < start)
        error_fill(&consumer->gap, ERROR_NOT_FOUND,
                   "the JetStream stream \"%s\" no longer has messages %" PRId64 " to %" PRId64
                   "; any of them on this subject are lost",
                   name, position->sequence + 1, start);
    else
        return;
    *position = (struct nats_position){.sequence = start};
    snprintf(position->stream, sizeof position->stream, "%s", name);
}

bool nats_consumer_open(struct nats_consumer *consumer, struct nats_client *client, const jsStreamInfo *stream,
                        const char *subject, bool now, struct error *error)
{
    jsConsumerInfo *made = NULL;
    jsConsumerConfig config;

    if (stream->Config->Retention != js_LimitsPolicy) {
        error_fill(error, ERROR_INVALID, "the JetStream stream \"%s\" drops what is consumed", stream->Config->Name);
        return error_hint(error, "use a stream whose retention is `limits`, or set jetstream = false");
    }
    find_start(consumer, client, stream, now);
    jsConsumerConfig_Init(&config);
    config.Description = "weir";
    config.FilterSubject = subject;
    config.DeliverPolicy = js_DeliverByStartSequence;
    config.OptStartSeq = (uint64_t)consumer->position.sequence + 1;
    config.AckPolicy = js_AckNone;
    config.InactiveThreshold = UNUSED_NS;
    config.MemoryStorage = true;
    config.Replicas = 1;
    consumer->pull_bytes = MAX(PULL_BYTES, 2 * natsConnection_GetMaxPayload(client->connection));
    natsStatus status = natsInbox_Create(&consumer->inbox);
    if (status == NATS_OK)
        status = js_AddConsumer(&made, client->jetstream, stream->Config->Name, &config, NULL, NULL);
    if (status == NATS_OK)
        snprintf(consumer->name, sizeof consumer->name, "%s.%s", stream->Config->Name, made->Name);
    jsConsumerInfo_Destroy(made);
    return nats_check(status, "make a JetStream consumer", error);
}

/* The library's own calls would wait for the answer, and keep the others from the client's thread. */
static natsStatus ask(const struct nats_consumer *consumer, struct nats_client *client, const char *verb,
                      const char *body)
{
    char subject[sizeof consumer->name + 32];

    snprintf(subject, sizeof subject, "$JS.API.CONSUMER.%s.%s", verb, consumer->name);
    return natsConnection_PublishRequestString(client->connection, subject, consumer->inbox, body);
}

bool nats_consumer_pull(const struct nats_consumer *consumer, struct nats_client *client, struct error *error)
{
    char request[128];

    snprintf(request, sizeof request, "{\"batch\":%d,\"max_bytes\":%" PRId64 ",\"expires\":%d000000}",
             NATS_PULL_MESSAGES, consumer->pull_bytes, NATS_PULL_MS);
    return nats_check(ask(consumer, client, "MSG.NEXT", request), "ask JetStream for messages", error);
}

void nats_consumer_close(struct nats_consumer *consumer, struct nats_client *client)
{
    if (consumer->name[0] != '\0' && client->connection != NULL)
        ask(consumer, client, "DELETE", "");
    natsInbox_Destroy(consumer->inbox);
}
