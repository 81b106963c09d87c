/* One epoch as the writer, from the entry that begins it to the resignation. */
#include "base/log.h"
#include "server/cluster/election.h"
#include "server/cluster/registry.h"

#include <sodium.h>

struct term {
    struct cluster *cluster;
    uint64_t epoch;
    struct error reason; /* why the node's thread ends it */
    bool over;           /* the store follows again; guarded by the node's mutex */
};

static bool append_commit(void *context, struct transcript *transcript, uint64_t seq, struct log_place *place,
                          struct error *error)
{
    struct term *term = context;

    return log_writer_commit(&term->cluster->writer, transcript, seq, place, error);
}

static void note_resigned(void *context, const struct error *reason)
{
    struct term *term = context;
    struct cluster *cluster = term->cluster;

    if (!cluster->stopping)
        log_warning("node_resigned", NULL, "this node is no longer the writer: %s", reason->message);
    cluster->leading = false;
    node_amend(cluster)->heard_ms = cluster->writer.confirmed_ms;
    term->over = true;
    node_publish(cluster);
    if (!cluster->stopping)
        standing_refresh(cluster);
}

static void take_office(struct cluster *cluster, void *argument)
{
    struct term *term = argument;

    if (cluster->retiring) {
        term->over = true;
        return;
    }
    struct findings *findings = node_amend(cluster);
    /* As a follower it will have to find its place in the log first. */
    *findings = (struct findings){.round = findings->round + 1,
                                  .goal = UINT64_MAX,
                                  .epoch = term->epoch,
                                  .writer_run = registry_own(cluster->registry)->run,
                                  .takeover_ms = cluster->timing.takeover_ms};
    node_publish(cluster);
    cluster->leading = true;
    replica_lead(cluster->hub->store, (struct replica_log){append_commit, note_resigned, term});
    standing_refresh(cluster);
}

static void leave_office(struct cluster *cluster, void *argument)
{
    struct term *term = argument;

    replica_resign(cluster->hub->store, &term->reason);
}

static bool await_end(struct term *term, int64_t ms)
{
    struct cluster *cluster = term->cluster;

    pthread_mutex_lock(&cluster->mutex);
    if (!term->over)
        node_wait(cluster, ms);
    bool over = term->over;
    pthread_mutex_unlock(&cluster->mutex);
    return over;
}

static void lead(struct cluster *cluster, uint64_t epoch)
{
    struct term term = {.cluster = cluster, .epoch = epoch};
    int64_t slice_ms = MAX(cluster->timing.heartbeat_ms / 5, 1);

    error_fill(&term.reason, ERROR_UNAVAILABLE, "the node is stopping");
    node_call(cluster, take_office, &term);
    while (!cluster->stopping && log_writer_beat(&cluster->writer, &term.reason)) {
        if (await_end(&term, slice_ms))
            return;
    }
    node_call(cluster, leave_office, &term);
    while (!await_end(&term, slice_ms)) {
    }
}

static struct entry draft_epoch(const struct outlook *own, uint64_t number)
{
    struct entry epoch = {.epoch = number, .run = own->run, .seat = own->seat};
    unsigned char id[CLUSTER_ID_BYTES / 2];

    if (own->standing == FILE_MEMBER) {
        memcpy(epoch.cluster, own->place.cluster, sizeof epoch.cluster);
        return epoch;
    }
    randombytes_buf(id, sizeof id);
    sodium_bin2hex(epoch.cluster, sizeof epoch.cluster, id, sizeof id);
    epoch.flags = own->standing == FILE_EMPTY ? ENTRY_FROM_EMPTY : 0;
    return epoch;
}

/* The file must hold the epoch's entry before any commit of that epoch. */
static bool apply_epoch(struct cluster *cluster, const struct log_place *place)
{
    struct error error;
    bool alive = true;

    backlog_add(cluster, NULL, place, timing_now_ms());
    while (alive && !backlog_await(cluster, RETRY_MS))
        alive = log_writer_beat(&cluster->writer, &error);
    bool applied = backlog_finish(cluster, &error);
    cluster->must_copy = !applied && error.code != ERROR_UNAVAILABLE;
    return applied && alive;
}

void leader_run(struct cluster *cluster, const struct chain *chain, uint64_t epoch)
{
    struct outlook own;
    struct log_place place;
    struct error error;

    election_look(cluster, &own);
    struct entry draft = draft_epoch(&own, epoch + 1);
    cluster->has_stood = true;
    if (!log_writer_begin(&cluster->writer, chain, &draft, &place, &error)) {
        log_info("election_lost", NULL, "this node did not become the writer: %s", error.message);
        return;
    }
    bool applied = apply_epoch(cluster, &place);
    if (applied)
        lead(cluster, place.epoch);
    log_writer_resign(&cluster->writer);
    if (!applied)
        node_pause(cluster, cluster->timing.probe_ms);
}
