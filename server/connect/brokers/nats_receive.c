#include "base/clock.h"
#include "server/connect/brokers/nats_consumer.h"
#include "server/connect/brokers/nats_mailbox.h"
#include "server/net/timer.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define POSITION_KEY "nats/position"
#define OVERDUE_MS (NATS_PULL_MS + 1000)
#define MIN_SILENCE_MS 1000
#define MAX_OVERDUE_PULLS 3

struct reader {
    struct pool_user user;
    struct source *source;
    struct nats_mailbox mailbox;
    struct event *silence; /* JetStream has not ended a pull */
    bool ready, lost;
    uint64_t taken; /* from the consumer */
    int owed;       /* by the pull that is under way */
    int64_t pulled_ns;
    int overdue_pulls; /* since the last message */

    /* The jobs'. */
    char subject[NATS_MAX_SUBJECT_BYTES + 1], queue[NATS_MAX_SUBJECT_BYTES + 1];
    enum nats_mode mode;
    bool starts_now;
    int64_t asked_ns;
    struct nats_consumer consumer;
    struct error error;
};

static struct reader *reader_of(struct pool_user *user)
{
    return CONTAINER_OF(user, struct reader, user);
}

static void lose(struct reader *reader, const char *why)
{
    struct error error;

    error_fill(&error, ERROR_UNAVAILABLE, "%s", why);
    if (!reader->lost)
        source_lost(reader->source, &error, 0);
    reader->lost = true;
}

static void offer(struct reader *reader, natsMsg *delivered, struct parcel parcel)
{
    struct message_header headers[BROKER_MAX_HEADERS];
    const char *value = NULL;
    const char **names = NULL;
    int count = 0;

    parcel.message = (struct message){
        .body = nats_body(delivered), .topic = text_of(natsMsg_GetSubject(delivered)), .headers = headers};
    natsMsgHeader_Keys(delivered, &names, &count);
    for (int i = 0; i < MIN(count, BROKER_MAX_HEADERS); i++) {
        if (natsMsgHeader_Get(delivered, names[i], &value) == NATS_OK)
            headers[parcel.message.header_count++] = (struct message_header){text_of(names[i]), text_of(value)};
    }
    reader->lost |= source_offer(reader->source, &parcel) == 0;
    free((void *)names);
}

static int64_t pull_age_ms(const struct reader *reader)
{
    return (clock_steady_ns() - reader->pulled_ns) / NS_PER_MS;
}

static void take_status(struct reader *reader, natsMsg *message)
{
    const char *status = "", *description = "";

    natsMsgHeader_Get(message, "Status", &status);
    natsMsgHeader_Get(message, "Description", &description);
    if (strcmp(status, "408") == 0 && pull_age_ms(reader) < NATS_PULL_MS / 2)
        return; /* the late end of an overdue pull, which has its successor already */
    reader->owed = 0;
    if (!text_in(text_of(status), "404 408") && strstr(description, "Exceeds MaxBytes") == NULL)
        lose(reader, "the JetStream consumer is gone");
}

static void take_from_stream(struct reader *reader, natsMsg *message)
{
    struct nats_position *position = &reader->consumer.position;
    jsMsgMetaData *about = NULL;
    char text[NATS_POSITION_BYTES];

    reader->overdue_pulls = 0;
    if (natsMsg_GetReply(message) == NULL) {
        take_status(reader, message);
    } else if (natsMsg_GetMetaData(&about, message) != NATS_OK || about->Sequence.Consumer != ++reader->taken ||
               about->Sequence.Stream <= (uint64_t)position->sequence) {
        lose(reader, "a message from JetStream went missing on the way, and is asked for again");
    } else {
        position->sequence = (int64_t)about->Sequence.Stream;
        position->time_ns = about->Timestamp;
        reader->owed--;
        offer(reader, message,
              (struct parcel){.key = text_of(POSITION_KEY), .value = text_of(nats_position_write(position, text))});
        source_set_lag(reader->source, (int64_t)about->NumPending);
    }
    jsMsgMetaData_Destroy(about);
}

static void pull(struct pool_user *user)
{
    nats_consumer_pull(&reader_of(user)->consumer, nats_client_of(user), &reader_of(user)->error);
}

static void go_on(struct pool_user *user)
{
    struct reader *reader = reader_of(user);

    if (reader->error.code != ERROR_NONE && !reader->lost) {
        reader->lost = true;
        source_lost(reader->source, &reader->error, 0);
    }
    bell_ring(&reader->mailbox.bell);
}

/* Returns how many wait. */
static int64_t count_dropped(struct reader *reader)
{
    int64_t waiting = 0, dropped = nats_mailbox_count_dropped(&reader->mailbox, &waiting);
    struct error why;

    source_set_lag(reader->source, waiting);
    if (dropped == 0)
        return waiting;
    error_fill(&why, ERROR_LIMIT, "%" PRId64 " NATS messages came faster than they could be stored, and are lost",
               dropped);
    error_fill_hint(&why, "a JetStream stream on the subject would keep them");
    source_complain(reader->source, &why, text_of(""));
    return waiting;
}

/* Returns false if there was none. */
static bool take_message(struct reader *reader, bool *ended)
{
    natsMsg *message = nats_mailbox_take(&reader->mailbox, ended);

    if (message != NULL && reader->mode == NATS_MODE_JETSTREAM)
        take_from_stream(reader, message);
    else if (message != NULL)
        offer(reader, message, (struct parcel){0});
    natsMsg_Destroy(message);
    return message != NULL;
}

static void take_messages(void *context)
{
    struct reader *reader = context;
    bool more = true, ended = false;
    int taken = 0;

    if (!reader->ready)
        return;
    for (; more && taken < BROKER_TURN_MESSAGES && !reader->lost && source_has_room(reader->source); taken++)
        more = take_message(reader, &ended);
    event_del(reader->silence);
    if (reader->mode == NATS_MODE_CORE)
        count_dropped(reader);
    if (taken == BROKER_TURN_MESSAGES)
        bell_ring(&reader->mailbox.bell);
    if (!more && ended)
        lose(reader, "the connection to the NATS server was lost");
    if (more || reader->lost || reader->mode == NATS_MODE_CORE)
        return;
    if (reader->owed <= 0 && !reader->user.busy) {
        reader->owed = NATS_PULL_MESSAGES;
        reader->pulled_ns = clock_steady_ns();
        pool_run(&reader->user, pull, go_on);
    }
    timer_set(reader->silence, MAX(OVERDUE_MS - pull_age_ms(reader), MIN_SILENCE_MS));
}

/* nats-server 2.9.10 drops a pull without a word if a message arrives just as it expires. */
static void pull_again(evutil_socket_t fd, short events, void *context)
{
    struct reader *reader = context;

    (void)fd, (void)events;
    if (++reader->overdue_pulls == MAX_OVERDUE_PULLS) {
        lose(reader, "JetStream does not answer");
        return;
    }
    reader->owed = 0;
    reader->pulled_ns = clock_steady_ns(); /* also if the last one has yet to be sent */
    take_messages(reader);
}

static void subscribe(struct pool_user *user)
{
    struct reader *reader = reader_of(user);
    struct nats_client *client = nats_client_of(user);
    struct error *error = &reader->error;
    jsStreamInfo *stream = NULL;

    if (!nats_connect(client, reader->asked_ns, error) ||
        !nats_find_stream(client, reader->subject, reader->mode, &stream, error))
        return;
    reader->mode = stream != NULL ? NATS_MODE_JETSTREAM : NATS_MODE_CORE;
    if (stream == NULL)
        nats_mailbox_subscribe(&reader->mailbox, client, reader->subject, *reader->queue ? reader->queue : NULL, error);
    else if (nats_consumer_open(&reader->consumer, client, stream, reader->subject, reader->starts_now, error))
        nats_mailbox_subscribe(&reader->mailbox, client, reader->consumer.inbox, NULL, error);
    jsStreamInfo_Destroy(stream);
}

static void subscribed(struct pool_user *user)
{
    struct reader *reader = reader_of(user);
    char text[NATS_POSITION_BYTES];

    go_on(user);
    if (reader->lost)
        return;
    reader->ready = true;
    source_connected(reader->source);
    if (reader->consumer.gap.code != ERROR_NONE)
        source_complain(reader->source, &reader->consumer.gap, text_of(""));
    if (reader->mode == NATS_MODE_JETSTREAM) {
        broker_remember(reader->source, POSITION_KEY, nats_position_write(&reader->consumer.position, text));
        source_set_lag(reader->source, 0);
    }
}

static void end_reader(struct pool_user *user)
{
    nats_mailbox_unsubscribe(&reader_of(user)->mailbox);
    nats_consumer_close(&reader_of(user)->consumer, nats_client_of(user));
}

static void free_reader(struct pool_user *user)
{
    struct reader *reader = reader_of(user);

    nats_mailbox_free(&reader->mailbox);
    if (reader->silence != NULL)
        event_free(reader->silence);
    free(reader);
}

static bool read_options(struct reader *reader, const struct destination *destination, struct error *error)
{
    const char *queue = connector_option(destination->spec, "queue");

    snprintf(reader->subject, sizeof reader->subject, "%s", destination->address->path);
    snprintf(reader->queue, sizeof reader->queue, "%s", queue != NULL ? queue : "");
    nats_position_read(source_recall(reader->source, text_of(POSITION_KEY)), &reader->consumer.position);
    if (!nats_read_mode(destination->spec, &reader->mode, error))
        return false;
    if (reader->mode == NATS_MODE_EITHER && reader->consumer.position.stream[0] != '\0')
        reader->mode = NATS_MODE_JETSTREAM; /* a stream that is away for a while must not weaken the guarantee */
    return broker_starts_now(destination->spec, &reader->starts_now, error);
}

static void *open_reader(const struct destination *destination, struct source *source, struct error *error)
{
    struct reader *reader = malloc(sizeof *reader);
    struct event_base *base = destination->site->hub->base;

    if (reader == NULL) {
        error_no_memory(error);
        return NULL;
    }
    *reader = (struct reader){.user = {.end = end_reader, .free = free_reader},
                              .source = source,
                              .silence = evtimer_new(base, pull_again, reader),
                              .asked_ns = clock_steady_ns()};
    if (nats_mailbox_init(&reader->mailbox, base, take_messages, reader, error) &&
        (reader->silence != NULL || error_no_memory(error)) && read_options(reader, destination, error) &&
        pool_join(&reader->user, &nats_client_type, destination, error)) {
        pool_run(&reader->user, subscribe, subscribed);
        return reader;
    }
    free_reader(&reader->user);
    return NULL;
}

static void resume(void *opened)
{
    bell_ring(&((struct reader *)opened)->mailbox.bell);
}

/* Nobody would send a core subject's messages again, so those that wait are handed over. */
static void close_reader(void *opened)
{
    struct reader *reader = opened;
    int64_t waiting = reader->ready && reader->mode == NATS_MODE_CORE ? count_dropped(reader) : 0;
    bool ended = false;

    while (waiting-- > 0 && !reader->lost)
        take_message(reader, &ended);
    event_del(reader->silence);
    bell_mute(&reader->mailbox.bell);
    pool_leave(&reader->user);
}

const struct receiver_type nats_receiver = {"user password ca tls jetstream queue start", open_reader, resume, NULL,
                                            close_reader};
