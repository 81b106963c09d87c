/* What the writer's thread does in a cluster. */
#include "store/flow_file.h"
#include "store/internal.h"
#include "store/journal.h"
#include "store/replica_place.h"
#include "store/writer_state.h"

#include <assert.h>

static bool tells_outcome(const struct error *error)
{
    return error->not_applied || error_is_in_doubt(error);
}

void replica_tell_unapplied(struct error *error)
{
    if (error->code == ERROR_UNAVAILABLE && !tells_outcome(error))
        error_fill_outcome(error, true);
}

static bool commit_at(struct writer *writer, const struct log_place *place, struct error *error)
{
    if (!writer_check_open(writer, error) || !place_write(writer->session.db, place, error))
        return false;
    if (!writer_commit(writer, place->seq, error)) {
        writer->doubts_file = true;
        writer->divergence = *error;
        return false;
    }
    pthread_mutex_lock(&writer->mutex);
    writer->place = *place;
    writer->standing = FILE_MEMBER;
    pthread_mutex_unlock(&writer->mutex);
    return true;
}

/* Has every job refused from now on. */
static bool stop_leading(struct writer *writer)
{
    return error_set(&writer->divergence, ERROR_UNAVAILABLE, "this node is no longer the writer");
}

bool replica_commit(struct writer *writer, uint64_t seq, struct error *error)
{
    struct log_place place;

    assert(writer->journal != NULL);
    if (seq == writer->place.seq) /* just batches that were sent twice */
        return true;
    struct transcript *transcript = journal_finish(writer->journal, error);
    if (transcript == NULL || !writer_check_open(writer, error))
        return false;
    if (atomic_load(&writer->deposed)) {
        stop_leading(writer);
        *error = writer->divergence;
        return false;
    }
    bool appended = writer->log.append(writer->log.context, transcript, seq, &place, error);
    place.seq = seq;
    if (appended && commit_at(writer, &place, error)) {
        error->code = ERROR_NONE;
        return true;
    }
    if (!tells_outcome(error))
        error_fill_outcome(error, false);
    return stop_leading(writer);
}

static bool check_owned(const struct writer *writer, struct error *error)
{
    return !writer->disowned || error_set(error, ERROR_CONFLICT, "another program has written the data file");
}

static bool replay(struct writer *writer, struct store *store, struct error *error)
{
    struct transcript *transcripts[MAX_APPLIED_COMMITS];
    size_t count = 0;

    LIST_EACH(link, &store->replica.applying) {
        transcripts[count] = CONTAINER_OF(link, struct logged_commit, link)->transcript;
        count += transcripts[count] != NULL;
    }
    if (count > 0 &&
        !journal_replay(&writer->session, writer->before, &writer->appender, transcripts, count, &store->group, error))
        return false;
    return !store->group.commit.accounts_changed ||
           (store->replica.accounts = accounts_load(writer->session.db, error)) != NULL;
}

bool replica_run_apply(struct writer *writer, struct store *store, struct error *error)
{
    const struct log_place *place = &CONTAINER_OF(store->replica.applying.previous, struct logged_commit, link)->place;
    struct session *session = &writer->session;
    struct catalog *committed = catalog_retain(session->catalog);
    bool ok = check_owned(writer, error) && writer_begin_in_step(writer, error) &&
              (place->seq >= writer->place.seq ||
               error_set(error, ERROR_CONFLICT, "the file has later commits than the log")) &&
              replay(writer, store, error) && commit_at(writer, place, error);

    if (ok) {
        store->group.commit.seq = place->seq;
        mirror_update(writer->mirror, session->db, session->catalog, &store->group.commit);
        store->job.catalog = catalog_retain(session->catalog);
        catalog_release(committed);
        return true;
    }
    if (session->db != NULL && session->db->damaged)
        error->code = ERROR_INVALID; /* it will not pass, as a full disk may */
    if (session->db != NULL)
        db_roll_back(session->db);
    catalog_release(session->catalog);
    session->catalog = committed;
    accounts_free(store->replica.accounts);
    store->replica.accounts = NULL;
    writer->data_version = 0; /* see run_group */
    return false;
}

/* A follower's catalog has the flows' watermarks and errors only as of the last change of the schema. */
bool replica_run_take_over(struct writer *writer, struct store *store, struct error *error)
{
    struct session *session = &writer->session;
    bool ok = check_owned(writer, error) && writer_begin_in_step(writer, error) &&
              flow_file_last_ordinal(session->db, &store->group.ordinal, error) && session_refresh(session, error);

    if (!ok)
        return false;
    capture_stop(&session->capture);
    mirror_update(writer->mirror, session->db, session->catalog, &store->group.commit);
    mirror_load_states(writer->mirror, session->db);
    store->job.catalog = catalog_retain(session->catalog);
    writer->log = store->replica.log;
    return (writer->journal = journal_open(session, writer->options->path, error)) != NULL;
}

/* A hash that the log does not have makes the node copy a peer, also after a restart. */
static bool disown(struct writer *writer, struct error *error)
{
    struct log_place place = writer->place;

    if (writer->disowned || writer->standing != FILE_MEMBER)
        return true;
    place.hash = ~place.hash;
    return writer->disowned = place_write(writer->session.db, &place, error);
}

bool replica_run_recovery(struct writer *writer, struct store *store, struct error *error)
{
    bool overtaken = atomic_load(&writer->overtaken);

    if (writer->session.db != NULL)
        db_roll_back(writer->session.db);
    journal_close(writer->journal);
    writer->journal = NULL;
    if (writer->session.db == NULL || writer->doubts_file || overtaken ||
        store->group.commit.seq != writer->place.seq) {
        bool ok = (!overtaken || disown(writer, error)) && replica_reload(writer, store, error);
        if (!ok)
            writer->divergence = *error;
        writer->doubts_file = !ok;
        return ok;
    }
    writer->divergence.code = ERROR_NONE;
    return true;
}
