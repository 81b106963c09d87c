#include "server/cluster/log_reader.h"

#include "base/bounds.h"
#include "server/cluster/timing.h"

#include <inttypes.h>
#include <stdio.h>

#define MAX_PULL_MESSAGES 512
#define MAX_PULL_BYTES (8 * MIB)
#define ABANDONED_CONSUMER_NS (10 * NS_PER_SECOND)

static natsStatus ask_consumer(struct log_reader *reader, const char *verb, const char *body)
{
    char subject[256];

    snprintf(subject, sizeof subject, "$JS.API.CONSUMER.%s.%s.%s", verb, reader->stream->name, reader->consumer);
    return natsConnection_PublishRequestString(reader->session->connection, subject,
                                               natsSubscription_GetSubject(reader->inbox), body);
}

void log_reader_close(struct log_reader *reader)
{
    if (reader->inbox == NULL)
        return;
    ask_consumer(reader, "DELETE", "");
    nats_session_unsubscribe(reader->session, reader->inbox);
    nats_session_release(reader->session);
    reader->inbox = NULL;
    reader->owed = 0;
}

static void subscribe(struct log_reader *reader)
{
    struct log_stream *stream = reader->stream;
    jsConsumerConfig config;
    jsConsumerInfo *info = NULL;
    natsInbox *subject = NULL;
    struct error ignored;

    jsConsumerConfig_Init(&config);
    config.DeliverPolicy = js_DeliverByStartSequence;
    config.OptStartSeq = reader->next;
    config.AckPolicy = js_AckNone;
    config.InactiveThreshold = ABANDONED_CONSUMER_NS;
    config.Replicas = 1;
    config.MemoryStorage = true;
    if ((reader->session = nats_link_hold(stream->link, &ignored)) != NULL &&
        js_AddConsumer(&info, reader->session->jetstream, stream->name, &config, NULL, NULL) == NATS_OK &&
        natsInbox_Create(&subject) == NATS_OK) {
        snprintf(reader->consumer, sizeof reader->consumer, "%s", info->Name);
        natsConnection_SubscribeSync(&reader->inbox, reader->session->connection, subject);
    }
    if (reader->inbox == NULL)
        nats_session_release(reader->session);
    natsInbox_Destroy(subject);
    jsConsumerInfo_Destroy(info);
    reader->subscribe_at_ms = timing_now_ms() + reader->probe_ms;
}

static bool keep_pulling(struct log_reader *reader)
{
    char request[128];
    int64_t now_ms = timing_now_ms();

    if (reader->session->is_over)
        return false;
    if (reader->owed > 0 && now_ms < reader->pull_ends_ms)
        return true;
    snprintf(request, sizeof request, "{\"batch\":%d,\"max_bytes\":%zu,\"expires\":%" PRId64 "}", MAX_PULL_MESSAGES,
             MAX_PULL_BYTES, (int64_t)(reader->probe_ms * NS_PER_MS));
    reader->owed = MAX_PULL_MESSAGES;
    reader->pull_ends_ms = now_ms + 2 * reader->probe_ms;
    return ask_consumer(reader, "MSG.NEXT", request) == NATS_OK;
}

static int64_t age_of(int64_t stored_ns)
{
    return MAX(nats_Now() - stored_ns / NS_PER_MS, 1);
}

/* Whether the message is the next. Any other tells how the consumer is doing. */
static bool examine(struct log_reader *reader, struct log_delivery *delivery)
{
    jsMsgMetaData *about = NULL;
    const char *reply = natsMsg_GetReply(delivery->message);

    if (reply == NULL || reply[0] == '\0') { /* a status, which ends the pull */
        const char *reason = "";
        natsMsgHeader_Get(delivery->message, "Description", &reason);
        reader->owed = 0;
        if (reason == NULL || (strstr(reason, "Timeout") == NULL && strstr(reason, "MaxBytes") == NULL))
            log_reader_close(reader);
        return false;
    }
    reader->owed--;
    bool known = natsMsg_GetMetaData(&about, delivery->message) == NATS_OK;
    bool next = known && about->Sequence.Stream == reader->next;
    if (next)
        delivery->age_ms = about->NumPending == 0 ? 0 : age_of(about->Timestamp);
    else if (!known || about->Sequence.Stream > reader->next)
        log_reader_close(reader);
    jsMsgMetaData_Destroy(about);
    return next;
}

static bool receive(struct log_reader *reader, int64_t wait_ms, struct log_delivery *delivery)
{
    for (int64_t end_ms = timing_now_ms() + wait_ms; reader->inbox != NULL;) {
        natsStatus status = keep_pulling(reader) ? natsSubscription_NextMsg(&delivery->message, reader->inbox,
                                                                            MAX(end_ms - timing_now_ms(), 1))
                                                 : NATS_ERR;
        if (status != NATS_OK) {
            if (status != NATS_TIMEOUT)
                log_reader_close(reader);
            return false;
        }
        if (examine(reader, delivery))
            return true;
        natsMsg_Destroy(delivery->message);
    }
    return false;
}

static enum log_news ask_leader(struct log_reader *reader, struct log_delivery *delivery, struct error *error)
{
    enum log_answer answer = LOG_YES;

    if (reader->known_last < reader->next) {
        struct log_span span = {0};
        if ((answer = log_stream_span(reader->stream, &span, error)) == LOG_YES && span.last < reader->next)
            return span.last + 1 == reader->next ? READER_AT_END : READER_DISPLACED;
        reader->known_last = span.last;
    }
    if (answer == LOG_YES && receive(reader, reader->probe_ms / 10, delivery)) /* it was on its way */
        return READER_MESSAGE;
    if (answer == LOG_YES)
        answer = log_stream_get(reader->stream, reader->next, &delivery->message, error);
    if (answer != LOG_YES)
        return answer == LOG_NO || answer == LOG_GONE ? READER_DISPLACED : READER_CUT_OFF;
    log_reader_close(reader);
    delivery->age_ms = reader->next == reader->known_last ? 0 : age_of(natsMsg_GetTime(delivery->message));
    return READER_MESSAGE;
}

enum log_news log_reader_next(struct log_reader *reader, int64_t wait_ms, bool probe, struct log_delivery *delivery,
                              struct error *error)
{
    enum log_news news = READER_MESSAGE;

    if (reader->inbox == NULL && timing_now_ms() >= reader->subscribe_at_ms)
        subscribe(reader);
    if (reader->inbox == NULL && reader->known_last < reader->next)
        nats_Sleep(wait_ms);
    if (!receive(reader, wait_ms, delivery)) {
        if (!probe && reader->inbox != NULL && timing_now_ms() - reader->heard_ms < reader->probe_ms)
            return READER_NOTHING;
        news = ask_leader(reader, delivery, error);
    }
    if (news != READER_CUT_OFF)
        reader->heard_ms = timing_now_ms();
    reader->next += news == READER_MESSAGE;
    return news;
}
