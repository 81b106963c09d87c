/* The two ways by which an account_change reaches the file. */
#include "store/account_change.h"
#include "store/file.h"
#include "store/forward.h"
#include "store/internal.h"
#include "store/replica_place.h"

#include <stdlib.h>
#include <unistd.h>

struct account_write {
    struct write write;
    struct store *store;
    struct account_change change;
    struct accounts *after;
    account_change_fn *done;
    void *context;
    struct forward forward;
};

static bool run(struct write *write, struct session *session, struct error *error)
{
    struct account_write *own = CONTAINER_OF(write, struct account_write, write);

    accounts_free(own->after);
    own->after = account_change_apply(session->db, &own->change, false, error);
    return own->after != NULL;
}

static void finish(struct write *write)
{
    struct account_write *own = CONTAINER_OF(write, struct account_write, write);
    bool failed = write->error.code != ERROR_NONE;

    own->store->unfinished--;
    if (failed)
        accounts_free(own->after);
    own->done(own->context, failed ? NULL : own->after, &write->error);
    free(own);
}

static void forwarded(struct forward *forward)
{
    struct account_write *own = CONTAINER_OF(forward, struct account_write, forward);
    struct error *error = forward->error;

    if (error->code == ERROR_NONE && forward->settled_seq > own->store->seq) {
        error_fill(error, ERROR_UNAVAILABLE, "this node lost touch with its cluster before it saw the change");
        error_fill_outcome(error, false);
    }
    own->done(own->context, NULL, error);
    free(own);
}

static bool start(struct store *store, const struct account_change *change, bool is_forwarded, account_change_fn *done,
                  void *context, struct error *error)
{
    struct account_write *own = malloc(sizeof *own);

    if (own == NULL)
        return error_no_memory(error);
    *own = (struct account_write){
        {.run = run, .done = finish, .origin = own}, store, *change, .done = done, .context = context};
    if (is_forwarded) {
        own->forward = (struct forward){.change = &own->change, .error = &own->write.error, .done = forwarded};
        forward_start(store, &own->forward);
    } else {
        store->unfinished++;
        store_queue_write(store, &own->write);
    }
    return true;
}

bool account_change_start(struct store *store, const struct account_change *change, account_change_fn *done,
                          void *context, struct error *error)
{
    return start(store, change, forward_is_needed(store, false), done, context, error);
}

bool account_change_start_here(struct store *store, const struct account_change *change, account_change_fn *done,
                               void *context, struct error *error)
{
    return start(store, change, false, done, context, error);
}

static struct accounts *change_locked(const char *path, const struct account_change *change, struct error *error)
{
    struct db *db = file_open_writer(path, &clock_system, error);
    struct accounts *after = NULL;

    if (db != NULL && db_exec(db, error, "BEGIN IMMEDIATE"))
        after = change ? account_change_apply(db, change, true, error) : accounts_load(db, error);
    if (after != NULL && !((change == NULL || place_forget(db, error)) && db_exec(db, error, "COMMIT"))) {
        accounts_free(after);
        after = NULL;
    }
    db_close(db);
    return after;
}

struct accounts *account_change_file(const char *path, const struct account_change *change, struct error *error)
{
    char *name = file_name(path, error);
    int lock_fd = name ? file_lock(name, error) : -1;
    struct accounts *after = NULL;

    if (lock_fd >= 0) {
        after = change_locked(name, change, error);
        close(lock_fd);
    } else {
        error_fill_context(error, "cannot open %s", path);
    }
    free(name);
    return after;
}
