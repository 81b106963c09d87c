#include "server/cluster/log_writer.h"

/* One message on its way into the log. */
struct attempt {
    struct entry entry;
    int64_t deadline_ms;
    int64_t sent_ms; /* the first time that may have stored it */
    bool in_doubt;   /* the log may have it, now or later */
    bool troubled;
};

/* An election in NATS is worth waiting for. With no server to reach, clients are better told soon. */
static bool may_retry(struct log_writer *writer, const struct attempt *attempt)
{
    int64_t now_ms = timing_now_ms();

    if (writer->hurried || now_ms >= attempt->deadline_ms ||
        (now_ms - writer->confirmed_ms >= writer->timing->takeover_ms && nats_link_is_cut_off(writer->stream->link)))
        return false;
    nats_Sleep(RETRY_MS);
    return true;
}

static enum log_answer look_at(struct log_writer *writer, const struct attempt *attempt, uint64_t position,
                               struct entry *found, struct error *error)
{
    enum log_answer answer;

    do
        answer = log_stream_peek(writer->stream, position, found, NULL, error);
    while ((answer == LOG_UNHEARD || answer == LOG_UNKNOWN) && may_retry(writer, attempt));
    return answer;
}

/* Sending the same bytes again is harmless: only one copy can find the log ending where it expects. */
static bool store(struct log_writer *writer, struct attempt *attempt, struct error *error)
{
    const struct entry *entry = &attempt->entry;

    do {
        struct entry found;
        struct error unread;

        if (!attempt->in_doubt)
            attempt->sent_ms = timing_now_ms();
        enum log_answer put = log_stream_put(writer->stream, entry->position, buffer_text(&writer->bytes), error);
        if (put == LOG_YES)
            return true;
        attempt->troubled = true;
        attempt->in_doubt |= put == LOG_UNKNOWN;
        enum log_answer seen = look_at(writer, attempt, entry->position, &found, &unread);
        if (seen == LOG_YES) {
            attempt->in_doubt = false;
            return found.checksum == entry->checksum ||
                   error_set(error, ERROR_UNAVAILABLE, "another node has written to the log");
        }
        if (seen != LOG_NO) {
            *error = unread;
            return false;
        }
        if (put == LOG_NO)
            return error_set(error, ERROR_UNAVAILABLE, "the log no longer ends with this node's last entry");
    } while (may_retry(writer, attempt));
    return false;
}

/* Within the lease nobody else can have written. After it, the entry might be a stray: see chain.h. */
static bool confirm(struct log_writer *writer, struct attempt *attempt, struct error *error)
{
    const struct entry *entry = &attempt->entry;
    struct entry before;

    if (entry->previous == 0 ||
        (!attempt->troubled && timing_now_ms() - writer->confirmed_ms < writer->timing->lease_ms))
        return true;
    attempt->in_doubt = true;
    attempt->deadline_ms = MAX(attempt->deadline_ms, timing_now_ms() + writer->timing->request_ms);
    enum log_answer seen = look_at(writer, attempt, entry->position - 1, &before, error);
    if (seen == LOG_NO || (seen == LOG_YES && before.checksum != entry->previous))
        return error_set(error, ERROR_UNAVAILABLE, "the log has lost the entry before this node's last");
    return seen == LOG_YES;
}

static struct attempt next_attempt(const struct log_writer *writer, enum entry_kind kind)
{
    struct attempt attempt = {.entry = writer->last, .deadline_ms = timing_now_ms() + writer->timing->append_ms};
    struct entry *entry = &attempt.entry;

    entry->kind = kind;
    entry->flags = 0;
    entry->part = 0;
    entry->payload = (struct text){0};
    entry->position = writer->last.position + 1;
    entry->previous = writer->last.checksum;
    entry->base_position = writer->place.position;
    entry->base_hash = writer->place.hash;
    entry->seq = writer->place.seq;
    return attempt;
}

static bool end(struct log_writer *writer, const struct error *reason)
{
    writer->failure = *reason;
    writer->ended = true;
    return false;
}

static bool append(struct log_writer *writer, struct attempt *attempt, struct error *error)
{
    size_t size = ENTRY_HEADER_BYTES + attempt->entry.payload.size;

    if (writer->ended) {
        *error = writer->failure;
        return false;
    }
    buffer_clear(&writer->bytes);
    if (buffer_reserve(&writer->bytes, size) == NULL)
        return error_no_memory(error) || end(writer, error);
    entry_encode(&attempt->entry, writer->bytes.bytes);
    writer->bytes.size = size;
    if (!store(writer, attempt, error) || !confirm(writer, attempt, error))
        return end(writer, error);
    writer->last = attempt->entry;
    if (entry_is_complete(&writer->last))
        entry_move_place(&writer->last, &writer->place);
    writer->confirmed_ms = attempt->sent_ms;
    return true;
}

bool log_writer_begin(struct log_writer *writer, const struct chain *chain, const struct entry *epoch,
                      struct log_place *place, struct error *error)
{
    pthread_mutex_lock(&writer->mutex);
    writer->ended = false;
    error_fill(&writer->failure, ERROR_UNAVAILABLE, "this node is no longer the writer");
    writer->place = chain->place;
    writer->last = *epoch;
    writer->last.takeover_ms = (uint64_t)writer->timing->takeover_ms;
    writer->last.position = chain->position;
    writer->last.checksum = chain->checksum;
    writer->last.epoch_position = chain->position + 1;
    struct attempt attempt = next_attempt(writer, ENTRY_EPOCH);
    attempt.entry.flags = epoch->flags;
    attempt.troubled = true; /* there is no lease yet */
    bool begun = append(writer, &attempt, error);
    *place = writer->place;
    pthread_mutex_unlock(&writer->mutex);
    return begun;
}

bool log_writer_commit(struct log_writer *writer, struct transcript *transcript, uint64_t seq, struct log_place *place,
                       struct error *error)
{
    uint64_t size = transcript_size(transcript), offset = 0;
    size_t most = log_stream_payload_bytes(writer->stream);
    bool appended = true, last = false, in_doubt = false;

    pthread_mutex_lock(&writer->mutex);
    for (uint64_t part = 0; appended && !last; part++, offset += most) {
        struct attempt attempt = next_attempt(writer, ENTRY_COMMIT);

        last = size - offset <= most;
        attempt.entry.seq = seq;
        attempt.entry.part = part;
        attempt.entry.flags = last ? ENTRY_LAST_PART : 0;
        appended = transcript_read(transcript, offset, MIN(size - offset, most), &attempt.entry.payload, error)
                       ? append(writer, &attempt, error)
                       : end(writer, error);
        in_doubt = last && attempt.in_doubt;
    }
    *place = writer->place;
    pthread_mutex_unlock(&writer->mutex);
    if (appended)
        return true;
    error_fill_hint(error, in_doubt ? "look whether it is there before you send it again" : "send it again");
    error_fill_outcome(error, !in_doubt);
    return false;
}

bool log_writer_beat(struct log_writer *writer, struct error *error)
{
    pthread_mutex_lock(&writer->mutex);
    struct attempt attempt = next_attempt(writer, ENTRY_HEARTBEAT);
    bool due = writer->ended || timing_now_ms() - writer->confirmed_ms >= writer->timing->heartbeat_ms;
    bool alive = !due || append(writer, &attempt, error);
    pthread_mutex_unlock(&writer->mutex);
    return alive;
}

void log_writer_resign(struct log_writer *writer)
{
    struct error ignored;

    pthread_mutex_lock(&writer->mutex);
    struct attempt attempt = next_attempt(writer, ENTRY_RESIGNATION);
    attempt.deadline_ms = 0;
    append(writer, &attempt, &ignored);
    writer->ended = true;
    buffer_free(&writer->bytes);
    pthread_mutex_unlock(&writer->mutex);
}
