#include "store/file.h"
#include "store/flow_file.h"
#include "store/internal.h"
#include "store/library.h"
#include "store/replica_place.h"

#include <stdlib.h>
#include <unistd.h>

#define MAX_KNOWN_PRODUCERS 1000

static bool check_encoding(const struct store *store, struct error *error)
{
    if (!store->options.clustered || !store->describer->utf16)
        return true;
    error_fill(error, ERROR_INVALID, "a cluster needs a data file whose text is UTF-8");
    return error_hint(error, "convert it: sqlite3 OLD .dump | sqlite3 NEW");
}

static bool open_parts(struct store *store, struct error *error)
{
    const struct store_options *options = &store->options;

    if (!library_check(sqlite3_libversion_number(), sqlite3_compileoption_used, error) ||
        (store->lock_fd = file_lock(options->path, error)) < 0 ||
        (store->mirror = mirror_new(options->memory_bytes, options->clock, error)) == NULL ||
        (store->census = census_new(options->workers, &store->inspector, error)) == NULL)
        return false;
    if (options->clustered)
        replica_remove_spare(options->path);
    store->writer = writer_open(options, store->mirror, store->census, &store->catalog, &store->seq, error);
    store->durable_seq = store->seq;
    return store->writer != NULL && ((store->evaluator = evaluator_new(true)) != NULL || error_no_memory(error)) &&
           (store->readers = readers_new(options->path, options->clock, store->mirror, store->census, error)) != NULL &&
           (store->describer = readers_take(store->readers, error)) != NULL &&
           flow_file_last_ordinal(store->describer, &store->ordinal, error) && check_encoding(store, error) &&
           (options->clustered || place_holds(store->describer, &store->replica.unwritten, error));
}

struct store *store_open(const struct store_options *options, struct error *error)
{
    struct store *store = calloc(1, sizeof *store);
    char *path = store ? file_name(options->path, error) : NULL;

    if (path == NULL) {
        free(store);
        error_no_memory(error);
        return NULL;
    }
    store->options = *options;
    store->options.path = path;
    reads_init(&store->reads);
    store_order_init(store);
    gate_init(store);
    replica_init(store);
    if (open_parts(store, error))
        return store;
    error_context(error, "cannot serve %s", options->path);
    store_close(store);
    return NULL;
}

void store_listen(struct store *store, struct store_listener listener)
{
    store->listener = listener;
}

void store_inspect(struct store *store, struct store_inspector inspector)
{
    store->inspector = inspector;
}

void flows_attach(struct store *store, struct flow_listener listener, struct flow_hooks hooks)
{
    store->flow_listener = listener;
    store->flow_hooks = hooks;
}

uint64_t flows_ordinal(const struct store *store)
{
    return store->ordinal;
}

bool flows_stream_position(struct store *store, const struct table *stream, struct stream_position *position)
{
    struct instant now = store->options.clock->now(store->options.clock);
    struct stream_state state;

    if (store->exclusive || store->announcing || store->diverged || !mirror_stream_state(store->mirror, stream, &state))
        return false;
    *position = (struct stream_position){store->ordinal, state.next_rowid,
                                         watermark_at(&state.watermark, &stream->options, now)};
    return true;
}

void store_inspect_flows(struct store *store, struct census_lister lister)
{
    census_inspect(store->census, CENSUS_FLOWS, lister);
}

void store_inspect_nodes(struct store *store, struct census_lister lister)
{
    census_inspect(store->census, CENSUS_NODES, lister);
}

struct batch *store_list_rows(struct store *store, enum census_subject subject)
{
    return census_list(store->census, subject);
}

void store_amend_rows(struct store *store, struct census_amender amender)
{
    census_amend(store->census, amender);
}

uint64_t store_seq(const struct store *store)
{
    return store->seq;
}

uint64_t store_durable_seq(const struct store *store)
{
    return store->durable_seq;
}

void store_note_durable_watcher(struct store *store, bool came)
{
    if (came)
        store->handover.durable_watchers++;
    else
        store->handover.durable_watchers--;
}

struct catalog *store_catalog(const struct store *store)
{
    return store->catalog;
}

const struct store_options *store_options(const struct store *store)
{
    return &store->options;
}

struct evaluator *store_evaluator(const struct store *store)
{
    return store->evaluator;
}

void store_tick(struct store *store)
{
    struct error reason;

    if (!store->exclusive && writer_is_overtaken(store->writer, &reason))
        store_diverge(store, &reason);
    store_expire_writes(store);
    reads_tick(store);
    gate_review(store);
    if (store->durable_seq == store->seq && store->ledger.entries.count > MAX_KNOWN_PRODUCERS)
        ledger_forget(&store->ledger);
    if (store->diverged)
        store_schedule(store);
    else
        retention_check(store);
}

bool store_drain(struct store *store, struct error *error)
{
    store->draining = true;
    store->lost.code = ERROR_NONE;
    gate_review(store);
    while (store->unfinished > 0 || list_linked(&store->pump.link) || list_linked(&store->handover.task.link) ||
           list_linked(&store->gate.review.link))
        workers_wait(store->options.workers);
    store->draining = false;
    *error = store->lost;
    return error->code == ERROR_NONE || error_context(error, "streamed rows could not be written");
}

void store_close(struct store *store)
{
    struct error ignored;

    if (store == NULL)
        return;
    store_drain(store, &ignored);
    ledger_forget(&store->ledger);
    evaluator_free(store->evaluator);
    db_close(store->describer);
    readers_free(store->readers);
    writer_close(store->writer);
    census_free(store->census);
    mirror_free(store->mirror);
    catalog_release(store->catalog);
    if (store->lock_fd >= 0)
        close(store->lock_fd);
    pthread_mutex_destroy(&store->replica.describer_mutex);
    free((char *)store->options.path);
    free(store);
}
