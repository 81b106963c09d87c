/*   gathering  ->  decoding (a worker)  ->  waiting  ->  storing (the writer)
 *
 * Past gathering there are at most two parts. A part waits only while the one before may still be refused. */
#include "server/query/bulk.h"

#include "base/bounds.h"
#include "server/query/part_reader.h"

#include <inttypes.h>
#include <stdlib.h>

#define MAX_STORING_PARTS 2

struct bulk {
    struct part_reader reader;
    bulk_advanced_fn *advanced; /* NULL once the load is to be freed */
    void *context;

    char *producer; /* or NULL */
    uint64_t part_count;
    uint64_t seen_rows;           /* good and bad, in those parts */
    struct producer_mark counted; /* in the outcomes so far */

    struct buffer gathered;
    bool ended;          /* no more bytes come */
    bool has_last_bytes; /* the reader has */

    struct ingest *waiting;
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
    return part_reader_is_reading(&bulk->reader) || bulk->storing_count > 0;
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

static void decoded(struct part_reader *reader, struct ingest *ingest)
{
    struct bulk *bulk = CONTAINER_OF(reader, struct bulk, reader);
    bool empty = ingest->unfinished && ingest->records.rows == NULL && ingest->records.rejection_count == 0;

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
    bulk->reshaping = ingest_reshapes(part_reader_target(&bulk->reader), records);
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
    if (bulk->failure.code != ERROR_NONE || part_reader_is_reading(&bulk->reader) || bulk->waiting != NULL ||
        bulk->reshaping || bulk->decoded_all || bulk->storing_count == MAX_STORING_PARTS)
        return false;
    return bulk->ended || bulk->gathered.size >= DECODER_PART_BYTES || decoder_has_more(bulk->reader.decoder);
}

static bool start_decoding(struct bulk *bulk, struct error *error)
{
    if (!decoder_has_more(bulk->reader.decoder)) {
        if (bulk->reader.bytes.size > MAX_FRAME_BYTES)
            return error_too_large(error, "a record or document is over the limit of %zu MiB", MAX_FRAME_BYTES / MIB);
        /* Numbered parts must not depend on how the bytes came. */
        bool cuts = bulk->producer != NULL && bulk->gathered.size >= DECODER_PART_BYTES;
        size_t size = cuts ? DECODER_PART_BYTES : bulk->gathered.size;
        buffer_append(&bulk->reader.bytes, bulk->gathered.bytes, size);
        buffer_consume(&bulk->gathered, size);
        bulk->has_last_bytes = bulk->ended && !cuts;
    }
    return part_reader_start(&bulk->reader, bulk->has_last_bytes, MIN(bulk->reader.bytes.size, DECODER_PART_BYTES)) ||
           error_no_memory(error);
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

    if (bulk == NULL) {
        error_no_memory(error);
    } else if (part_reader_init(&bulk->reader, store, into, options, option_count, decoded, error)) {
        decoder_allow_parts(bulk->reader.decoder);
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
    part_reader_free(&bulk->reader);
    buffer_free(&bulk->gathered);
    free(bulk->producer);
    free(bulk);
}
