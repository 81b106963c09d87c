/*   gathering  ->  decoding (a worker)  ->  waiting  ->  storing (the writer)
 *
 * Past gathering there are at most two parts. A part waits only while the one before may still be refused. */
#include "server/query/bulk.h"

#include "base/bounds.h"

#include <inttypes.h>
#include <stdlib.h>

#define MAX_STORING_PARTS 2

struct bulk {
    struct store *store;
    char *into;
    bulk_advanced_fn *advanced; /* NULL once the load is to be freed */
    void *context;

    char *producer; /* or NULL */
    uint64_t part_count;
    uint64_t seen_rows;           /* good and bad, in those parts */
    struct producer_mark counted; /* in the outcomes so far */

    struct buffer gathered;
    bool ended; /* no more bytes come */

    /* A worker's while `decoding` is set. */
    struct decoder *decoder;
    struct buffer bytes;
    bool has_last_bytes;
    struct table *target; /* NULL if there is none yet */
    struct task task;

    struct ingest *decoding, *waiting;
    size_t storing_count;
    bool appended;  /* the newest part being stored is in memory, and only the disk can fail it */
    bool reshaping; /* the part being stored may change the target, so the next cannot be decoded yet */
    bool decoded_all;
    struct instant newest;
    uint64_t stored_rows;
    struct error failure; /* told once the parts before it are stored */
    struct ingest outcome;
};

static bool is_running(const struct bulk *bulk)
{
    return bulk->decoding != NULL || bulk->storing_count > 0;
}

static struct table *find_target(const struct bulk *bulk)
{
    return catalog_find_target(store_catalog(bulk->store), text_of(bulk->into));
}

static void add_outcome(struct ingest *sum, const struct ingest *part)
{
    struct records *records = &sum->records;

    sum->accepted += part->accepted;
    sum->late += part->late;
    sum->expired += part->expired;
    sum->seq = part->seq;
    size_t kept = MIN(part->records.rejection_count, MAX_LISTED_REJECTIONS - records->rejection_count);
    for (size_t i = 0; i < kept; i++)
        records_reject(records, part->records.rejections[i].line, part->records.rejections[i].reason, text_of(""));
    records->unkept_count += part->records.unkept_count + part->records.rejection_count - kept;
    if (sum->ignored == NULL && part->ignored_count > 0)
        sum->ignored = ARENA_NEW(&records->arena, const char *, MAX_COLUMNS);
    for (size_t i = 0; i < part->ignored_count && !records->arena.failed && sum->ignored_count < MAX_COLUMNS; i++) {
        size_t at = 0;
        while (at < sum->ignored_count && strcmp(sum->ignored[at], part->ignored[i]) != 0)
            at++;
        if (at == sum->ignored_count)
            sum->ignored[sum->ignored_count++] = arena_copy(&records->arena, text_of(part->ignored[i]));
    }
}

/* A part that was stored before has only the totals of all that were. At the last of those they are counted, and must
 * be this file's too, or it has been cut differently and rows would be skipped or stored twice. */
static void count_duplicate(struct bulk *bulk, const struct ingest *part)
{
    bulk->outcome.seq = part->seq;
    if (part->number < part->mark.number && part->unfinished)
        return;
    if (part->number < part->mark.number || part->mark.accepted + part->mark.rejected != bulk->seen_rows) {
        error_fill(&bulk->failure, ERROR_INVALID,
                   "an earlier load with this id stored %" PRIu64 " rows, in other parts", part->mark.accepted);
        error_fill_hint(&bulk->failure, "they stay, and this load has added none; give another file another id");
        return;
    }
    bulk->outcome.accepted += part->mark.accepted - bulk->counted.accepted;
    bulk->outcome.records.unkept_count += part->mark.rejected - bulk->counted.rejected;
    bulk->stored_rows = part->mark.accepted;
    bulk->counted = part->mark;
}

static void decode(struct task *task)
{
    struct bulk *bulk = CONTAINER_OF(task, struct bulk, task);
    struct ingest *ingest = bulk->decoding;
    struct input_target target = ingest_target(bulk->target);
    struct error error;
    size_t consumed = 0;

    target.name = bulk->into;
    if (!decoder_read(bulk->decoder, buffer_text(&bulk->bytes), bulk->has_last_bytes, &target, &ingest->records,
                      &consumed, &error))
        ingest->error = error;
    buffer_consume(&bulk->bytes, consumed);
    ingest->unfinished = !bulk->has_last_bytes || decoder_has_more(bulk->decoder);
    ingest->complete = !ingest->unfinished && decoder_is_complete(bulk->decoder);
}

static void advance(struct bulk *bulk);

static void advance_and_tell(struct bulk *bulk)
{
    if (bulk->advanced == NULL) {
        bulk_free(bulk);
        return;
    }
    advance(bulk);
    bulk->advanced(bulk->context);
}

static void decoded(struct task *task)
{
    struct bulk *bulk = CONTAINER_OF(task, struct bulk, task);
    struct ingest *ingest = bulk->decoding;
    bool empty = ingest->unfinished && ingest->records.rows == NULL && ingest->records.rejection_count == 0;

    table_release(bulk->target);
    bulk->decoding = NULL;
    bulk->decoded_all = !ingest->unfinished;
    if (bulk->failure.code == ERROR_NONE)
        bulk->failure = ingest->error;
    if (empty || bulk->failure.code != ERROR_NONE)
        ingest_free(ingest);
    else
        bulk->waiting = ingest;
    advance_and_tell(bulk);
}

static void stored(struct ingest *ingest)
{
    struct bulk *bulk = ingest->context;

    bulk->storing_count--;
    bulk->reshaping = bulk->reshaping && bulk->storing_count > 0;
    bulk->newest = instant_later(bulk->newest, ingest->newest);
    if (ingest->error.code == ERROR_NONE && ingest->duplicate) {
        count_duplicate(bulk, ingest);
    } else if (ingest->error.code == ERROR_NONE) {
        bulk->counted = ingest->mark;
        bulk->stored_rows += ingest->accepted;
        add_outcome(&bulk->outcome, ingest);
    } else if (bulk->failure.code == ERROR_NONE) {
        bulk->failure = ingest->error;
    }
    if (bulk->outcome.records.arena.failed)
        (void)error_no_memory(&bulk->failure);
    ingest_free(ingest);
    advance_and_tell(bulk);
}

static void start_storing(struct bulk *bulk)
{
    struct ingest *ingest = bulk->waiting;
    const struct records *records = &ingest->records;

    bulk->storing_count++;
    bulk->waiting = NULL;
    bulk->reshaping = ingest_reshapes(find_target(bulk), records);
    ingest->into = bulk->into;
    ingest->producer = bulk->producer;
    ingest->number = bulk->producer ? ++bulk->part_count : 0;
    bulk->seen_rows +=
        (records->rows ? records->rows->row_count : 0) + records->rejection_count + records->unkept_count;
    ingest->newest = bulk->newest;
    ingest->origin = ingest->context = bulk;
    ingest->done = stored;
    ingest_start(ingest);
    /* No other thread has it yet, unless it is appended, and then these two are final. */
    bulk->appended = ingest->accepted > 0;
    bulk->newest = ingest->newest;
}

static bool can_decode(const struct bulk *bulk)
{
    if (bulk->failure.code != ERROR_NONE || bulk->decoding != NULL || bulk->waiting != NULL || bulk->reshaping ||
        bulk->decoded_all || bulk->storing_count == MAX_STORING_PARTS)
        return false;
    return bulk->ended || bulk->gathered.size >= DECODER_PART_BYTES || decoder_has_more(bulk->decoder);
}

static bool start_decoding(struct bulk *bulk, struct error *error)
{
    if (!decoder_has_more(bulk->decoder)) {
        if (bulk->bytes.size > MAX_FRAME_BYTES)
            return error_too_large(error, "a record or document is over the limit of %zu MiB", MAX_FRAME_BYTES / MIB);
        /* Numbered parts must not depend on how the bytes came. */
        bool cuts = bulk->producer != NULL && bulk->gathered.size >= DECODER_PART_BYTES;
        size_t size = cuts ? DECODER_PART_BYTES : bulk->gathered.size;
        buffer_append(&bulk->bytes, bulk->gathered.bytes, size);
        buffer_consume(&bulk->gathered, size);
        bulk->has_last_bytes = bulk->ended && !cuts;
    }
    if (bulk->bytes.failed || (bulk->decoding = ingest_new(bulk->store)) == NULL)
        return error_no_memory(error);
    ingest_reserve(bulk->decoding, MIN(bulk->bytes.size, DECODER_PART_BYTES));
    bulk->target = find_target(bulk);
    if (bulk->target != NULL)
        table_retain(bulk->target);
    bulk->task = (struct task){.run = decode, .done = decoded};
    workers_submit(store_options(bulk->store)->workers, &bulk->task);
    return true;
}

static void advance(struct bulk *bulk)
{
    if (bulk->waiting != NULL && (bulk->storing_count == 0 || bulk->appended) && bulk->failure.code == ERROR_NONE)
        start_storing(bulk);
    if (can_decode(bulk))
        (void)start_decoding(bulk, &bulk->failure);
    if (bulk->failure.code == ERROR_NONE || bulk->storing_count > 0)
        return;
    bulk->outcome.error = bulk->failure;
    if (bulk->stored_rows == 0)
        return;
    error_withdraw_not_applied(&bulk->outcome.error);
    error_fill_context(&bulk->outcome.error, "after %" PRIu64 " rows were stored", bulk->stored_rows);
}

struct bulk *bulk_new(struct store *store, const char *into, const struct input_option *options, size_t option_count,
                      bulk_advanced_fn *advanced, void *context, struct error *error)
{
    struct bulk *bulk = calloc(1, sizeof *bulk);

    if (bulk == NULL || (bulk->into = strdup(into)) == NULL) {
        error_no_memory(error);
    } else if ((bulk->decoder = decoder_new(options, option_count, error)) != NULL) {
        decoder_allow_parts(bulk->decoder);
        bulk->store = store;
        bulk->advanced = advanced;
        bulk->context = context;
        bulk->newest = INSTANT_NEVER;
        bulk->outcome.seq = store_seq(store);
        return bulk;
    }
    bulk_free(bulk);
    return NULL;
}

bool bulk_number_parts(struct bulk *bulk, const char *producer, struct error *error)
{
    return (bulk->producer = strdup(producer)) != NULL || error_no_memory(error);
}

void bulk_write(struct bulk *bulk, struct text bytes, bool last)
{
    buffer_append(&bulk->gathered, bytes.bytes, bytes.size);
    if (bulk->gathered.failed)
        (void)error_no_memory(&bulk->failure);
    bulk->ended = last;
    advance(bulk);
}

bool bulk_is_busy(const struct bulk *bulk)
{
    if (bulk->failure.code != ERROR_NONE)
        return bulk->storing_count > 0;
    return bulk->ended ? is_running(bulk) : bulk->gathered.size >= DECODER_PART_BYTES;
}

const struct ingest *bulk_outcome(const struct bulk *bulk)
{
    return &bulk->outcome;
}

void bulk_forget_outcome(struct bulk *bulk)
{
    records_free(&bulk->outcome.records);
    bulk->outcome = (struct ingest){.seq = bulk->outcome.seq};
}

void bulk_free(struct bulk *bulk)
{
    if (bulk == NULL)
        return;
    bulk->advanced = NULL;
    if (is_running(bulk))
        return;
    ingest_free(bulk->waiting);
    records_free(&bulk->outcome.records);
    decoder_free(bulk->decoder);
    buffer_free(&bulk->gathered);
    buffer_free(&bulk->bytes);
    free(bulk->into);
    free(bulk->producer);
    free(bulk);
}
