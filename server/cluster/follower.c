/* Reads the log, puts commits together for the store, and stands for election when the writer falls silent. */
#include "server/cluster/election.h"
#include "server/cluster/log_reader.h"

#define MAX_READ_WAIT_MS 100

struct follower {
    struct cluster *cluster;
    struct outlook own;
    struct log_reader reader;
    struct chain chain;
    uint64_t goal;
    struct transcript *transcript; /* of the unfinished commit */
    int64_t at_end_ms;             /* when it last had read all there was, or 0 */
    int64_t stand_at_ms;
    bool elected; /* it is time to stand */
};

/* After a failure the trouble lasts until the file is past it, so that the node does not flicker. Needs the mutex. */
static bool is_trouble_over(const struct follower *follower)
{
    const struct cluster *cluster = follower->cluster;
    uint64_t unapplied = follower->chain.position + 1;
    int64_t written_ms;

    backlog_oldest(&cluster->backlog, &unapplied, &written_ms);
    return cluster->backlog.failure.code == ERROR_NONE && (!cluster->is_retrying || unapplied > follower->goal);
}

static void publish_progress(struct follower *follower, int64_t behind_ms)
{
    struct cluster *cluster = follower->cluster;
    const struct chain *chain = &follower->chain;
    struct findings *findings = node_amend(cluster);

    findings->read = chain->position;
    findings->epoch = chain->place.epoch;
    findings->writer_run = chain->resigned ? 0 : chain->run;
    findings->takeover_ms = chain->takeover_ms;
    findings->behind_ms = behind_ms;
    if (chain->checksum != cluster->heard_checksum && chain->position >= follower->goal) {
        findings->heard_ms = timing_now_ms();
        cluster->heard_checksum = chain->checksum;
    }
    if (is_trouble_over(follower)) {
        findings->trouble.code = ERROR_NONE;
        findings->unreachable = cluster->is_retrying = false;
    }
    node_publish(cluster);
    follower->stand_at_ms = timing_now_ms() + election_patience_ms(cluster, &follower->own, chain);
}

static bool keep_part(struct follower *follower, const struct entry *entry, struct error *error)
{
    if (entry->part == 0) {
        transcript_free(follower->transcript);
        follower->transcript = NULL;
    }
    if (entry->kind != ENTRY_COMMIT)
        return true;
    if (entry->part == 0 && (follower->transcript = transcript_new(follower->cluster->path)) == NULL)
        return error_no_memory(error);
    return transcript_append(follower->transcript, entry->payload, error);
}

static bool take_entry(struct follower *follower, const struct entry *entry, int64_t written_ms)
{
    struct cluster *cluster = follower->cluster;
    struct error error;

    if (!keep_part(follower, entry, &error)) {
        cluster->is_retrying = true;
        node_report(cluster, &error);
        node_pause(cluster, cluster->timing.probe_ms);
        return false;
    }
    if (!entry_is_complete(entry))
        return true;
    struct transcript *whole = follower->transcript;
    follower->transcript = NULL;
    return backlog_add(cluster, whole, &follower->chain.place, written_ms);
}

static bool take_message(struct follower *follower, const struct log_delivery *delivery)
{
    struct cluster *cluster = follower->cluster;
    int64_t now_ms = timing_now_ms();
    int64_t written_ms = MAX(now_ms - delivery->age_ms, MAX(follower->at_end_ms, 1)); /* whatever the clocks say */
    struct entry entry;

    if (entry_decode(nats_body(delivery->message), &entry) == ENTRY_TOO_NEW) {
        node_refuse_version(cluster);
        return false;
    }
    enum chain_step step = chain_take(&follower->chain, &entry);
    if (step == CHAIN_BROKEN) {
        cluster->broke_again =
            cluster->broken_entry == entry.checksum && cluster->broken_hash == follower->chain.place.hash;
        cluster->broken_entry = entry.checksum;
        cluster->broken_hash = follower->chain.place.hash;
        return false;
    }
    if (step == CHAIN_STRAY && follower->chain.position > follower->goal)
        return false; /* or it is the log that has changed under this reader, which a fresh look tells */
    if (step == CHAIN_TAKEN && !take_entry(follower, &entry, written_ms))
        return false;
    if (delivery->age_ms == 0)
        follower->at_end_ms = now_ms;
    publish_progress(follower, delivery->age_ms == 0 ? 0 : written_ms);
    return true;
}

/* A node that still has commits to apply waits, which leaves the election to one that has not. */
static bool is_ready_to_stand(struct follower *follower)
{
    struct cluster *cluster = follower->cluster;

    if (timing_now_ms() < follower->stand_at_ms)
        return false;
    if (backlog_await(cluster, RETRY_MS) && election_is_open(cluster))
        return true;
    follower->stand_at_ms = timing_now_ms() + RETRY_MS;
    return false;
}

static bool read_on(struct follower *follower)
{
    struct cluster *cluster = follower->cluster;
    int64_t left_ms = follower->stand_at_ms - timing_now_ms();
    struct log_delivery delivery;
    struct error error;

    switch (
        log_reader_next(&follower->reader, MIN(MAX(left_ms, 1), MAX_READ_WAIT_MS), left_ms <= 0, &delivery, &error)) {
    case READER_MESSAGE: {
        bool taken = take_message(follower, &delivery);
        natsMsg_Destroy(delivery.message);
        return taken;
    }
    case READER_AT_END:
        follower->elected = is_ready_to_stand(follower);
        return !follower->elected;
    case READER_CUT_OFF: /* the writer may have been cut off too, and gets a moment to speak first */
        follower->stand_at_ms = MAX(follower->stand_at_ms,
                                    timing_now_ms() + election_patience_ms(cluster, &follower->own, &follower->chain));
        return true;
    case READER_NOTHING:
        return true;
    case READER_DISPLACED:
        break;
    }
    return false;
}

static void begin_round(struct follower *follower)
{
    struct findings *findings = node_amend(follower->cluster);

    findings->round++;
    findings->goal = follower->goal;
    findings->read = 0;
    node_publish(follower->cluster);
    publish_progress(follower, 0);
}

void follower_run(struct cluster *cluster, struct chain chain, uint64_t goal)
{
    struct follower follower = {
        .cluster = cluster,
        .reader = {.stream = &cluster->stream, .next = chain.position + 1, .probe_ms = cluster->timing.probe_ms},
        .chain = chain,
        .goal = goal};
    struct error failure;

    election_look(cluster, &follower.own);
    begin_round(&follower);
    while (!cluster->retiring && !backlog_has_failed(cluster) && read_on(&follower)) {
    }
    log_reader_close(&follower.reader);
    transcript_free(follower.transcript);
    if (!backlog_finish(cluster, &failure)) {
        cluster->is_retrying = true;
        /* A full disk may pass. Any other failure means that the file is not what the commit was made on. */
        cluster->must_copy = failure.code != ERROR_UNAVAILABLE;
        node_pause(cluster, cluster->timing.probe_ms);
    } else if (follower.elected && !cluster->retiring) {
        leader_run(cluster, &follower.chain, follower.chain.place.epoch);
    }
}
