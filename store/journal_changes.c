#include "store/journal_changes.h"

#include <stdlib.h>

struct followed_stream {
    struct touched *touched;
    struct batch *appended; /* or NULL */
};

static struct followed_stream *find(const struct journal_changes *changes, const struct touched *touched)
{
    for (size_t i = 0; i < changes->count; i++) {
        if (changes->streams[i].touched == touched)
            return &changes->streams[i];
    }
    return NULL;
}

/* NULL when memory runs out. */
static struct followed_stream *follow(struct journal_changes *changes, const struct table *stream)
{
    struct touched *touched = capture_touch(&changes->session->capture, stream->name);
    struct followed_stream *followed = find(changes, touched);

    if (followed != NULL || touched == NULL || !ARRAY_RESERVE(changes->streams, changes->capacity, changes->count + 1))
        return followed;
    changes->streams[changes->count] = (struct followed_stream){.touched = touched};
    return &changes->streams[changes->count++];
}

void journal_changes_start(struct journal_changes *changes)
{
    struct session *session = changes->session;

    session->schema_touched = false;
    session->write_number++;
    session->capture.replays = true;
    capture_start(&session->capture, session->catalog);
}

void journal_changes_stop(struct journal_changes *changes)
{
    for (size_t i = 0; i < changes->count; i++)
        batch_release(changes->streams[i].appended);
    free(changes->streams);
    capture_stop(&changes->session->capture);
}

bool journal_changes_append(struct journal_changes *changes, const struct table *stream, struct batch *rows,
                            struct error *error)
{
    struct followed_stream *followed = follow(changes, stream);

    if (followed == NULL)
        return error_no_memory(error);
    struct touched *touched = followed->touched;
    if (touched->reshaped_by != 0 || touched->overflowed)
        return true;
    if (followed->appended == NULL) {
        followed->appended = batch_retain(rows);
        return true;
    }
    for (uint32_t row = 0; row < rows->row_count; row++)
        batch_copy_row(followed->appended, rows, row);
    touched->overflowed = followed->appended->failed || batch_bytes(followed->appended) > MAX_CHANGE_BYTES;
    return true;
}

/* Appended rows are a change as they are. If other work touched the stream too, they are looked up with its rows. */
static struct batch *changed_rows(struct journal_changes *changes, struct touched *touched, struct db *before)
{
    const struct followed_stream *followed = find(changes, touched);
    struct batch *appended = followed ? followed->appended : NULL;

    if (touched->reshaped_by != 0 || touched->overflowed)
        return NULL;
    if (appended != NULL && touched->keys->row_count == 0)
        return batch_retain(appended);
    for (uint32_t row = 0; appended != NULL && row < appended->row_count; row++)
        batch_end_row(touched->keys, appended->ids[row], KEY_INSERTED);
    return touched->keys->failed ? NULL : capture_rows(&changes->session->capture, touched, before);
}

bool journal_changes_collect(struct journal_changes *changes, struct db *before, struct group *group,
                             struct error *error)
{
    struct session *session = changes->session;
    size_t count = session->capture.count;

    group->commit.schema_changed = session->schema_touched;
    group->commit.changes = group->changes = calloc(count + 1, sizeof *group->changes);
    if (group->changes == NULL || session->capture.fault.code != ERROR_NONE)
        return error_no_memory(error);
    for (size_t i = 0; i < count; i++) {
        struct touched *touched = session->capture.tables[i];
        if (text_in(text_of(touched->name), "weir_users weir_credentials"))
            group->commit.accounts_changed = true;
        if (touched->table == NULL)
            continue;
        struct change *change = &group->changes[group->commit.change_count++];
        *change = (struct change){table_retain(touched->table), changed_rows(changes, touched, before)};
        if (session_lost(session))
            return error_set(error, ERROR_UNAVAILABLE, "the changed rows could not be read back");
    }
    return true;
}
