#include "server/cluster/election.h"

#include "base/hash.h"
#include "server/cluster/muster.h"
#include "server/cluster/registry.h"

#include <stdio.h>
#include <sys/stat.h>

#define MAX_GLANCE_MS 250 /* for what does not have to outwait a lease, however long that is */

#define MAX_ABSENCE_MS 60000 /* for which a silent node's better file is waited for */

/* A file is locked by the one process that serves it, so whoever wrote from this seat before has stopped. */
static uint64_t find_seat(const char *path, uint64_t run)
{
    char boot[64] = "";
    struct stat about;
    FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");

    if (file == NULL)
        return run;
    bool known = fgets(boot, sizeof boot, file) != NULL && stat(path, &about) == 0;
    fclose(file);
    return known ? hash_integer(hash_integer(hash_text(text_of(boot)) ^ about.st_dev) ^ about.st_ino) : run;
}

static int compare_files(const struct node_status *other, const struct outlook *own)
{
    const uint64_t theirs[] = {other->standing, other->place.epoch, other->place.seq, other->place.position};
    const uint64_t ours[] = {own->standing, own->place.epoch, own->place.seq, own->place.position};

    for (size_t i = 0; i < COUNT_OF(ours); i++) {
        if (theirs[i] != ours[i])
            return theirs[i] > ours[i] ? 1 : -1;
    }
    return 0;
}

/* Whatever made NATS lose the log's tail may also keep the node that has it from being heard. */
static bool counts(const struct sighting *node)
{
    return !node->replaced && (!node->lost || (node->card.status.standing == FILE_MEMBER &&
                                               timing_now_ms() - node->heard_ms < MAX_ABSENCE_MS));
}

static void look(struct cluster *cluster, void *argument)
{
    struct outlook *outlook = argument;
    const struct muster *muster = registry_muster(cluster->registry);

    *outlook = (struct outlook){.run = registry_own(cluster->registry)->run,
                                .listened_ms = registry_listened_ms(cluster->registry)};
    outlook->standing = replica_standing(cluster->hub->store, &outlook->place);
    snprintf(outlook->place.name, sizeof outlook->place.name, "%s", nats_link_name(cluster->link));
    for (const struct sighting *node = muster->nodes + 1; node < muster->nodes + muster->count; node++) {
        const struct node_card *peer = &node->card;
        if (!counts(node) ||
            (outlook->standing == FILE_MEMBER && strcmp(peer->status.place.cluster, outlook->place.cluster) != 0))
            continue;
        int order = compare_files(&peer->status, outlook);
        if (order > 0)
            memcpy(outlook->better, peer->name, sizeof outlook->better);
        if (node->lost)
            continue;
        outlook->rank += order == 0 && peer->run < outlook->run;
        outlook->has_writer |= peer->status.role == NODE_WRITER && !peer->status.stale;
    }
}

void election_look(struct cluster *cluster, struct outlook *outlook)
{
    node_call(cluster, look, outlook);
    outlook->seat = find_seat(cluster->path, outlook->run);
}

int64_t election_patience_ms(const struct cluster *cluster, const struct outlook *own, const struct chain *chain)
{
    struct timing writers = timing_of(chain->takeover_ms);
    int64_t jitter_ms = (int64_t)(hash_integer(own->run ^ chain->checksum) % (uint64_t)(writers.heartbeat_ms + 1));

    if (chain->run == own->run) /* it gave up for a fault of its own, or only lost the log for a while */
        return chain->resigned ? writers.probe_ms : 0;
    if (chain->resigned)
        return jitter_ms / 4 % MAX_GLANCE_MS;
    return chain->seat == own->seat && !cluster->has_stood ? 0 : writers.takeover_ms + jitter_ms;
}

static void report_better(struct cluster *cluster, const struct outlook *outlook)
{
    struct error trouble;

    error_fill(&trouble, ERROR_UNAVAILABLE, "it waits for the node %s, whose file has more than the log",
               outlook->better);
    node_report(cluster, &trouble);
}

/* A file can have more than the end of the log only if the log has lost its tail. That file must carry on. */
bool election_is_open(struct cluster *cluster)
{
    struct outlook outlook;

    election_look(cluster, &outlook);
    return outlook.better[0] == '\0' && outlook.listened_ms >= MIN(cluster->timing.heartbeat_ms / 2, MAX_GLANCE_MS);
}

/* A member outwaits the lease of any writer. An empty file gives one with data time to show itself. */
static int64_t contest_ms(const struct timing *timing, const struct outlook *outlook)
{
    int64_t wait_ms = outlook->standing == FILE_MEMBER  ? timing->takeover_ms
                      : outlook->standing == FILE_ALONE ? timing->heartbeat_ms
                                                        : timing->takeover_ms / 2;

    return wait_ms + (int64_t)outlook->rank * timing->heartbeat_ms;
}

bool election_contest(struct cluster *cluster, uint64_t last)
{
    int64_t began_ms = timing_now_ms();
    struct outlook outlook;
    struct log_span span;
    struct error trouble;

    error_fill(&trouble, ERROR_UNAVAILABLE, "the log is empty or behind this file, so it listens for other nodes");
    while (node_pause(cluster, RETRY_MS)) {
        struct error ignored;

        if (log_stream_span(&cluster->stream, &span, &ignored) != LOG_YES || span.last != last)
            return false;
        election_look(cluster, &outlook);
        if (outlook.better[0] != '\0')
            report_better(cluster, &outlook);
        else if (MIN(timing_now_ms() - began_ms, outlook.listened_ms) >= contest_ms(&cluster->timing, &outlook))
            return true;
        else
            node_report(cluster, &trouble);
    }
    return false;
}
