#include "server/cluster/log_stream.h"

#include "base/bounds.h"
#include "base/log.h"

#include <inttypes.h>
#include <stdio.h>

/* No power of two, so that it never takes quite all of a round amount of storage, which NATS then finds exceeded. */
#define DEFAULT_LOG_BYTES 1000000000
#define LEAST_DEFAULT_LOG_BYTES 3000000
#define DEFAULT_LOG_AGE_MS (24 * 3600 * 1000)
#define DEFAULT_REPLICAS 3
#define MAX_MESSAGE_BYTES MIB
#define MIN_MESSAGE_BYTES KIB
#define MIN_MESSAGES_KEPT 8
/* NATS's servers hear each other every second, and elect another leader after four at the soonest. */
#define MAX_REPLICA_SILENCE_NS (3 * NS_PER_SECOND)
#define NATS_HEADER_BYTES 128 /* they count towards the limits on a message */

static enum log_answer explain(natsStatus status, jsErrCode code, struct error *error)
{
    if (status == NATS_OK)
        return LOG_YES;
    if (code == JSStreamNotFoundErr) {
        error_fill(error, ERROR_UNAVAILABLE, "the log's stream is gone from NATS");
        return LOG_GONE;
    }
    error_fill(error, ERROR_UNAVAILABLE, "JetStream is not ready: %s",
               code != 0 ? nats_explain(status) : natsStatus_GetText(status));
    if (code == JSStreamWrongLastSequenceErr || code == JSNoMessageFoundErr)
        return LOG_NO;
    if (status == NATS_NO_RESPONDERS || code == JSNotEnabledErr || code == JSNotEnabledForAccountErr)
        error_fill_hint(error, "nats-server needs -js, and most servers of its cluster running");
    return status == NATS_NO_RESPONDERS ? LOG_UNHEARD : LOG_UNKNOWN;
}

/* Releases the session. */
static enum log_answer conclude(struct nats_session *session, enum nats_request kind, enum log_answer answer)
{
    nats_session_note(session, kind, answer != LOG_UNHEARD && answer != LOG_UNKNOWN);
    nats_session_release(session);
    return answer;
}

static bool lacks_storage(jsErrCode code)
{
    return code == JSStorageResourcesExceededErr || code == JSInsufficientResourcesErr || code == JSClusterNoPeersErr ||
           code == JSAccountResourcesExceededErr || code == JSStreamMaxStreamBytesExceededErr;
}

static bool create(struct log_stream *stream, jsCtx *jetstream, struct error *error)
{
    const struct cluster_options *options = stream->options;
    const char *subjects[] = {stream->subject};
    jsStreamConfig config;

    jsStreamConfig_Init(&config);
    config.Name = stream->name;
    config.Subjects = subjects;
    config.SubjectsLen = 1;
    config.Storage = js_FileStorage;
    config.Replicas = options->replicas ? options->replicas : DEFAULT_REPLICAS;
    config.MaxBytes = options->log_bytes ? (int64_t)options->log_bytes : DEFAULT_LOG_BYTES;
    config.MaxAge = (options->log_age_ms ? options->log_age_ms : DEFAULT_LOG_AGE_MS) * NS_PER_MS;
    for (;;) {
        jsErrCode code = 0;
        natsStatus status = js_AddStream(NULL, jetstream, &config, NULL, &code);

        if (status == NATS_OK || code == JSStreamNameExistErr)
            return true;
        if (code == JSStreamReplicasNotSupportedErr && options->replicas == 0 && config.Replicas > 1) {
            config.Replicas = 1;
        } else if (lacks_storage(code) && options->log_bytes == 0 && config.MaxBytes / 4 >= LEAST_DEFAULT_LOG_BYTES) {
            config.MaxBytes /= 4;
        } else {
            explain(status, code, error);
            if (lacks_storage(code) || code == JSStreamReplicasNotSupportedErr)
                error_fill_hint(error,
                                "it needs %d NATS servers with room; see --cluster-replicas and --cluster-log-size",
                                (int)config.Replicas);
            return error_context(error, "cannot make the stream %s", stream->name);
        }
    }
}

static const char *find_flaw(const struct log_stream *stream, const jsStreamConfig *config)
{
    if (config->SubjectsLen != 1 || strcmp(config->Subjects[0], stream->subject) != 0)
        return "has other subjects";
    if (config->Storage != js_FileStorage)
        return "is kept in memory";
    if (config->Retention != js_LimitsPolicy)
        return "drops messages once they are read";
    if (config->Discard != js_DiscardOld)
        return "refuses new messages when it is full";
    if (config->NoAck)
        return "acknowledges nothing";
    if (config->Sealed)
        return "is sealed";
    if (config->Mirror != NULL || config->SourcesLen > 0)
        return "takes messages from another stream";
    return stream->message_bytes < MIN_MESSAGE_BYTES ? "allows too few bytes" : NULL;
}

static bool check_settings(struct log_stream *stream, const jsStreamConfig *config, struct error *error)
{
    stream->message_bytes = MAX_MESSAGE_BYTES;
    if (config->MaxMsgSize > 0)
        stream->message_bytes = MIN(stream->message_bytes, (size_t)config->MaxMsgSize);
    if (config->MaxBytes > 0)
        stream->message_bytes = MIN(stream->message_bytes, (size_t)config->MaxBytes / MIN_MESSAGES_KEPT);
    const char *flaw = find_flaw(stream, config);
    if (flaw == NULL)
        return true;
    error_fill(error, ERROR_UNAVAILABLE, "the stream %s cannot hold the log, because it %s", stream->name, flaw);
    return error_hint(error, "change or delete it in NATS, or give the cluster another name");
}

/* A leader that is cut off goes on answering for ten seconds or more, while another takes new entries. */
static bool has_leader(const jsStreamInfo *info)
{
    const jsClusterInfo *group = info->Cluster;
    int64_t in_touch = 1;

    if (info->Config->Replicas <= 1)
        return true;
    if (group == NULL || group->Leader == NULL || group->Leader[0] == '\0')
        return false;
    for (int i = 0; i < group->ReplicasLen; i++) {
        const jsPeerInfo *replica = group->Replicas[i];
        in_touch += (replica->Active > 0 || replica->Current) && replica->Active < MAX_REPLICA_SILENCE_NS;
    }
    return in_touch > info->Config->Replicas / 2;
}

static enum log_answer describe(struct log_stream *stream, jsStreamInfo **info, struct log_span *span,
                                struct error *error)
{
    struct nats_session *session = nats_link_hold(stream->link, error);
    jsErrCode code = 0;

    if (session == NULL)
        return LOG_UNHEARD;
    natsStatus status = js_GetStreamInfo(info, session->jetstream, stream->name, NULL, &code);
    if (status != NATS_OK)
        return conclude(session, NATS_QUESTION, explain(status, code, error));
    if (!has_leader(*info)) {
        error_fill(error, ERROR_UNAVAILABLE, "JetStream is not ready: the log's stream has no leader");
        return conclude(session, NATS_QUESTION, LOG_UNKNOWN);
    }
    const jsStreamState *state = &(*info)->State;
    *span = (struct log_span){state->Msgs > 0 ? state->FirstSeq : state->LastSeq + 1, state->LastSeq};
    return conclude(session, NATS_QUESTION, LOG_YES);
}

void log_stream_init(struct log_stream *stream, struct nats_link *link, const struct cluster_options *options)
{
    *stream = (struct log_stream){.link = link, .options = options};
    snprintf(stream->name, sizeof stream->name, "WEIR_%s", nats_link_name(link));
    snprintf(stream->subject, sizeof stream->subject, "weir.%s.log", nats_link_name(link));
}

bool log_stream_open(struct log_stream *stream, struct log_span *span, struct error *error)
{
    jsStreamInfo *info = NULL;
    struct nats_session *session = nats_link_hold(stream->link, error);

    if (session == NULL)
        return false;
    enum log_answer answer = describe(stream, &info, span, error);
    if (answer == LOG_GONE && create(stream, session->jetstream, error) &&
        (answer = describe(stream, &info, span, error)) == LOG_YES)
        log_info("log_made", NULL, "the log is the new stream %s: replicas %d, at most %" PRId64 " bytes", stream->name,
                 (int)info->Config->Replicas, info->Config->MaxBytes);
    nats_session_release(session);
    bool usable = answer == LOG_YES && check_settings(stream, info->Config, error);
    jsStreamInfo_Destroy(info);
    return usable;
}

size_t log_stream_payload_bytes(struct log_stream *stream)
{
    size_t allowed = nats_link_payload_bytes(stream->link);

    return MAX(MIN(allowed, stream->message_bytes), MIN_MESSAGE_BYTES) - NATS_HEADER_BYTES - ENTRY_HEADER_BYTES;
}

enum log_answer log_stream_span(struct log_stream *stream, struct log_span *span, struct error *error)
{
    jsStreamInfo *info = NULL;
    enum log_answer answer = describe(stream, &info, span, error);

    jsStreamInfo_Destroy(info);
    return answer;
}

static enum log_answer replace(struct log_stream *stream, jsStreamConfig *config, struct error *error)
{
    struct nats_session *session = nats_link_hold(stream->link, error);
    jsErrCode code = 0;

    if (session == NULL)
        return LOG_UNHEARD;
    natsStatus status = js_DeleteStream(session->jetstream, stream->name, NULL, &code);
    if (status == NATS_OK)
        status = js_AddStream(NULL, session->jetstream, config, NULL, &code);
    nats_session_release(session);
    return code == JSStreamNameExistErr ? LOG_YES : explain(status, code, error); /* another node was quicker */
}

enum log_answer log_stream_renew(struct log_stream *stream, struct error *error)
{
    jsStreamInfo *info = NULL;
    struct log_span span;
    enum log_answer answer = describe(stream, &info, &span, error);

    if (answer == LOG_YES && info->Config->Replicas > 1) {
        answer = replace(stream, info->Config, error);
    } else if (answer == LOG_YES) {
        error_fill(error, ERROR_INVALID, "the stream %s has one copy", stream->name);
        answer = LOG_NO;
    }
    jsStreamInfo_Destroy(info);
    return answer;
}

enum log_answer log_stream_get(struct log_stream *stream, uint64_t position, natsMsg **message, struct error *error)
{
    struct nats_session *session = nats_link_hold(stream->link, error);
    jsErrCode code = 0;

    if (session == NULL)
        return LOG_UNHEARD;
    natsStatus status = js_GetMsg(message, session->jetstream, stream->name, position, NULL, &code);
    nats_session_release(session);
    return explain(status, code, error);
}

enum log_answer log_stream_peek(struct log_stream *stream, uint64_t position, struct entry *entry,
                                enum entry_reading *reading, struct error *error)
{
    natsMsg *message = NULL;
    enum log_answer answer = log_stream_get(stream, position, &message, error);

    if (answer != LOG_YES)
        return answer;
    enum entry_reading found = entry_decode(nats_body(message), entry);
    if (reading != NULL)
        *reading = found;
    entry->payload = (struct text){0};
    natsMsg_Destroy(message);
    return LOG_YES;
}

enum log_answer log_stream_put(struct log_stream *stream, uint64_t position, struct text bytes, struct error *error)
{
    natsMsg *message = NULL;
    jsErrCode code = 0;
    char expected[24];
    struct nats_session *session = nats_link_hold(stream->link, error);

    if (session == NULL)
        return LOG_UNHEARD;
    /* A raw header, because the library's own option leaves out an expected 0. */
    snprintf(expected, sizeof expected, "%" PRIu64, position - 1);
    natsStatus status = natsMsg_Create(&message, stream->subject, NULL, bytes.bytes, (int)bytes.size);
    if (status == NATS_OK)
        status = natsMsgHeader_Set(message, "Nats-Expected-Last-Sequence", expected);
    jsPubAck *ack = NULL;
    if (status == NATS_OK)
        status = js_PublishMsg(&ack, session->jetstream, message, NULL, &code);
    if (status == NATS_OK && ack->Sequence != position)
        status = NATS_MISMATCH;
    jsPubAck_Destroy(ack);
    natsMsg_Destroy(message);
    return conclude(session, NATS_APPEND, explain(status, code, error));
}
