/* A node that starts or copies a file lacks the earlier rows of streams with `persist = false`, while the stored counts
 * are the writer's. If it becomes the writer, the other nodes must lose those rows too, or nothing would ever delete
 * them. */
#include "store/flow_file.h"
#include "store/internal.h"
#include "store/journal.h"

static bool is_transient(const struct table *table)
{
    return table->kind == TABLE_STREAM && !table->options.persists;
}

/* A count of 0 proves nothing, since serving the file alone stores that. */
static bool level(struct session *session, const struct table *stream, bool *leveled, struct error *error)
{
    struct stream_state state;
    struct instant oldest;
    int64_t rows = 0;

    if (!stream_state_load(session->db, stream, &state, error) ||
        !db_query_integer(session->db, &rows, error, "SELECT count(*) FROM %s", stream->qualified))
        return false;
    if (state.next_rowid == 1 || (rows > 0 && rows == state.rows))
        return true;
    *leveled = true;
    journal_note_remade(session->capture.journal, stream->name);
    bool lost = rows < state.rows;
    if (!stream_time_bound(session->db, stream, false, &oldest, error) ||
        !stream_state_recount(session->db, stream, &state, error) ||
        !session_save_state(session, stream, &state, error))
        return false;
    struct instant cut = rows > 0 ? oldest : instant_later(state.watermark.reached, state.watermark.newest);
    return !lost || flow_file_note_dropped(session->db, stream, cut, error);
}

static bool run(struct write *write, struct session *session, struct error *error)
{
    bool leveled = false;

    (void)write;
    for (size_t i = 0; i < session->catalog->count; i++) {
        if (is_transient(session->catalog->tables[i]) && !level(session, session->catalog->tables[i], &leveled, error))
            return false;
    }
    return leveled || error_set(error, ERROR_CONFLICT, "no row is missing"); /* failing spares a commit */
}

static void done(struct write *write)
{
    CONTAINER_OF(write, struct store, replica.leveling)->unfinished--;
}

void replica_level_streams(struct store *store)
{
    struct write *write = &store->replica.leveling;
    bool any = false;

    for (size_t i = 0; i < store->catalog->count; i++)
        any = any || is_transient(store->catalog->tables[i]);
    if (!any)
        return;
    /* Alone, since a stream's counts are brought up to date only at the end of a group. */
    *write = (struct write){.run = run, .done = done, .origin = write, .alone = true, .queue = &store->writes};
    store->unfinished++;
    list_prepend(write->queue, &write->link);
}
