/* Compares the file with the log, and decides what the node does next: follow, copy, found, carry on or give up. */
#include "base/log.h"
#include "server/cluster/election.h"
#include "server/cluster/survey.h"

static void report_unreachable(struct cluster *cluster, const struct error *error)
{
    struct findings *findings = node_amend(cluster);

    findings->unreachable = findings->unreachable || findings->trouble.code == ERROR_NONE || findings->round == 0;
    findings->trouble = *error;
    node_publish(cluster);
    if (nats_link_check(cluster->link, &(struct error){0}))
        node_pause(cluster, cluster->timing.heartbeat_ms / 2);
}

/* Requests wait for a joining node again, as soon as it has found the log. */
static void note_reached(struct cluster *cluster)
{
    struct findings *findings = node_amend(cluster);

    if (findings->round == 0 && findings->unreachable) {
        findings->trouble.code = ERROR_NONE;
        findings->unreachable = false;
    }
    node_publish(cluster);
}

/* A log that went back has copies that differ. NATS 2.9 never mends that: each copy then refuses what another takes, so
 * an acknowledgement stands for one, and the log goes back again at each election. Returns whether this one can stay.
 */
static bool keep_or_renew_log(struct cluster *cluster)
{
    struct error error;
    enum log_answer answer = log_stream_renew(&cluster->stream, &error);

    if (answer == LOG_YES)
        log_warning("log_renewed", NULL, "NATS had lost the end of the log, so the stream %s was made again",
                    cluster->stream.name);
    else if (answer != LOG_NO)
        report_unreachable(cluster, &error);
    return answer == LOG_NO;
}

/* Founds the cluster with this file, or carries it on from this file, unless another is better. */
static void offer_file(struct cluster *cluster, const struct survey *survey, const struct outlook *own)
{
    struct chain chain = {.place = own->place, .position = survey->span.last, .checksum = survey->last_checksum};
    struct error trouble;

    if (own->standing == FILE_EMPTY && (cluster->has_seen_data || survey->span.first > 1)) {
        error_fill(&trouble, ERROR_UNAVAILABLE, "the log is lost, and it waits for a node that has the cluster's data");
        error_fill_hint(&trouble,
                        "start such a node; or, to begin an empty cluster, give this one another name in --cluster");
        node_report(cluster, &trouble);
        node_pause(cluster, cluster->timing.heartbeat_ms);
    } else if (election_contest(cluster, survey->span.last) &&
               (!survey->has_head || own->standing != FILE_MEMBER || keep_or_renew_log(cluster))) {
        leader_run(cluster, &chain, own->place.epoch);
    }
}

/* The founding is in the log, but the node was stopped before its file had it. */
static bool is_own_founding(const struct entry *head, const struct outlook *own)
{
    return own->standing == FILE_ALONE && head->seat == own->seat && head->epoch == 1 && head->seq == own->place.seq &&
           head->kind != ENTRY_COMMIT && head->base_position <= head->epoch_position;
}

static bool check_belongs(const struct cluster *cluster, const struct entry *head, const struct outlook *own,
                          struct error *error)
{
    if (own->standing == FILE_ALONE) {
        error_fill(error, ERROR_INVALID, "%s has data of its own, and the cluster \"%s\" exists already", cluster->path,
                   own->place.name);
        return error_hint(error, "join with a new file, or give another name in --cluster to found a cluster with "
                                 "this data");
    }
    if (own->standing == FILE_MEMBER && strcmp(own->place.cluster, head->cluster) != 0) {
        error_fill(error, ERROR_INVALID, "%s belongs to another cluster that was also named \"%s\"", cluster->path,
                   own->place.name);
        return error_hint(error, "check the address in --cluster, or join with a new file");
    }
    return true;
}

static bool is_ahead(const struct log_place *place, const struct entry *head)
{
    return place->epoch > head->epoch || (place->epoch == head->epoch && place->position > head->position);
}

/* A later epoch may have begun on a log that had lost this file's last commits. Once that is trimmed, nobody can tell.
 */
static enum old_file judge_file(const struct survey *survey, const struct outlook *own)
{
    if (own->standing != FILE_MEMBER)
        return OLD_FILE_BEHIND;
    if (own->place.position >= survey->span.first || own->place.seq > survey->head.seq)
        return OLD_FILE_DIVERGED;
    return own->place.epoch == survey->head.epoch ? OLD_FILE_BEHIND : OLD_FILE_DOUBTFUL;
}

/* For a file that the log does not go on from. */
static void mend(struct cluster *cluster, struct survey *survey, const struct outlook *own, int64_t ahead_ms)
{
    if (is_ahead(&own->place, &survey->head)) {
        cluster->ahead_ms = ahead_ms ? ahead_ms : timing_now_ms();
        /* If others have carried on without this file, their writes are not to be undone for it. */
        if (!own->has_writer || timing_now_ms() - cluster->ahead_ms < cluster->timing.takeover_ms) {
            offer_file(cluster, survey, own);
            return;
        }
    }
    copying_run(cluster, survey, judge_file(survey, own));
}

static void join(struct cluster *cluster, struct survey *survey, const struct outlook *own)
{
    int64_t ahead_ms = cluster->ahead_ms;
    struct chain chain;
    struct error error;

    cluster->ahead_ms = 0;
    cluster->has_seen_data = true;
    if (cluster->must_copy) { /* a commit that fails on every copy must not fill the disk with them */
        copying_run(cluster, survey, cluster->has_kept_file ? OLD_FILE_DOUBTFUL : OLD_FILE_DIVERGED);
        return;
    }
    enum log_answer answer = survey_find(survey, &own->place, &chain, &error);
    bool broke_again = cluster->broke_again;
    cluster->broke_again = false;
    if (answer == LOG_NO || broke_again)
        mend(cluster, survey, own, ahead_ms);
    else if (answer == LOG_YES)
        follower_run(cluster, chain, survey->span.last);
    else
        report_unreachable(cluster, &error);
}

void joining_run(struct cluster *cluster)
{
    struct survey survey;
    struct outlook own;
    struct error error;

    if (!survey_take(&survey, &cluster->stream, &error)) {
        report_unreachable(cluster, &error);
        return;
    }
    note_reached(cluster);
    election_look(cluster, &own);
    if (survey.too_new)
        node_refuse_version(cluster);
    else if (!survey.has_head || is_own_founding(&survey.head, &own))
        offer_file(cluster, &survey, &own);
    else if (!check_belongs(cluster, &survey.head, &own, &error))
        node_refuse(cluster, &error);
    else
        join(cluster, &survey, &own);
}
