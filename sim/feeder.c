#include "sim/feeder.h"

#include "sim/failure.h"

#include <inttypes.h>
#include <stdlib.h>

/* "data/KODK.csv" gives KODK. What SQL would need quotes for becomes '_'. */
static void append_file_stem(struct buffer *name, const char *path)
{
    const char *slash = strrchr(path, '/');
    const char *start = slash ? slash + 1 : path;
    const char *dot = strrchr(start, '.');
    size_t size = dot != NULL && dot > start ? (size_t)(dot - start) : strlen(start);

    if (size == 0 || text_is_digit(start[0]))
        buffer_append_byte(name, '_');
    for (size_t i = 0; i < size; i++) {
        char lower = text_lower(start[i]);
        bool plain = text_is_digit(lower) || (lower >= 'a' && lower <= 'z') || (unsigned char)lower >= 0x80;
        buffer_append(name, plain ? &start[i] : "_", 1);
    }
}

bool feeder_open(struct feeder *feeder, const struct generator_type *type, const struct sim_options *options,
                 struct weir_client *client, struct error *error)
{
    const char *into = options->into ? options->into : type->default_target;

    if (into != NULL)
        buffer_append_string(&feeder->target_name, into);
    else
        append_file_stem(&feeder->target_name, options->file);
    feeder->type = type;
    feeder->generator = calloc(1, type->state_size);
    feeder->target = (struct target){.client = client, .name = buffer_string(&feeder->target_name)};
    feeder->clock = options->clock ? options->clock : &clock_system;
    if (options->history_step_ns > 0)
        feeder->timeline = (struct timeline){options->history_start_ns, options->history_step_ns};
    feeder->row_limit = options->rows ? options->rows : UINT64_MAX;
    feeder->retry_ms = options->retry_ms;
    feeder->counters.live = !timeline_in_history(&feeder->timeline, timeline_read_clock_ns(feeder->clock));
    if (feeder->generator == NULL || feeder->target.name == NULL)
        return error_no_memory(error);
    return target_describe(&feeder->target, error) && type->open(feeder->generator, options, &feeder->target, error);
}

static void note_rejection(struct feeder *feeder, const struct error *why)
{
    struct sim_counters *counters = &feeder->counters;

    if (counters->first_rejection[0] == '\0')
        snprintf(counters->first_rejection, sizeof counters->first_rejection, "%s", why->message);
}

static void note_ignored(struct sim_counters *counters, const struct weir_receipt *sum)
{
    size_t size = 0;

    for (size_t i = 0; i < sum->ignored_count && size < sizeof counters->ignored; i++)
        size += (size_t)snprintf(counters->ignored + size, sizeof counters->ignored - size, "%s%s", i > 0 ? ", " : "",
                                 sum->ignored[i]);
    text_mend_utf8(counters->ignored, strlen(counters->ignored));
}

/* A failure is met by the producer's next call. */
static void on_receipt(const struct weir_receipt *receipt, const struct weir_error *error, void *context)
{
    struct feeder *feeder = context;
    struct error why;

    if (error != NULL)
        return;
    feeder->counters.accepted += receipt->accepted;
    feeder->counters.rejected += receipt->rejected;
    note_ignored(&feeder->counters, weir_producer_receipt(feeder->producer));
    if (receipt->rejection_count == 0)
        return;
    const struct weir_rejection *first = &receipt->rejections[0];
    if (feeder->type->line_of != NULL)
        error_fill(&why, ERROR_INVALID, "line %" PRId64 ": %s",
                   feeder->type->line_of(feeder->generator, first->line - 1), first->message);
    else
        error_fill(&why, ERROR_INVALID, "row %" PRIu64 ": %s", first->line, first->message);
    note_rejection(feeder, &why);
}

/* These four accept NULL, for a producer that is not open yet. */

static bool push(struct weir_producer *producer, bool *pending, struct error *error)
{
    struct weir_error cause;

    *pending = *pending || (producer != NULL && weir_producer_pending_rows(producer) > 0);
    return producer == NULL || weir_producer_send(producer, &cause) || failure_take(error, &cause);
}

static bool is_retrying(const struct weir_producer *producer)
{
    return producer != NULL && weir_producer_is_retrying(producer, NULL);
}

static bool has_room(const struct weir_producer *producer)
{
    return producer == NULL || weir_producer_has_room(producer);
}

/* Adding no rows finds a failure that came since the last call. */
static bool check_alive(struct weir_producer *producer, struct error *error)
{
    struct weir_error cause;

    return producer == NULL || !has_room(producer) || weir_producer_add(producer, NULL, 0, &cause) ||
           failure_take(error, &cause);
}

bool feeder_push(struct feeder *feeder, bool *pending, struct error *error)
{
    *pending = false;
    return push(feeder->producer, pending, error) && push(feeder->unreadable.producer, pending, error);
}

bool feeder_is_retrying(const struct feeder *feeder)
{
    return is_retrying(feeder->producer) || is_retrying(feeder->unreadable.producer);
}

/* Each run has a producer of its own. */
static bool next_run(struct feeder *feeder, struct error *error)
{
    weir_producer_close(feeder->producer);
    feeder->producer = NULL;
    if (!feeder->type->next_run(feeder->generator, &feeder->run, error))
        return false;
    size_t value_count = feeder->run.field_count * FEEDER_MAX_ROWS + 1;
    return ARRAY_RESERVE(feeder->values, feeder->value_capacity, value_count) || error_no_memory(error);
}

bool feeder_prepare(struct feeder *feeder, size_t *ready, struct error *error)
{
    uint64_t allowed = MIN(feeder->row_limit - feeder->counters.sent, FEEDER_MAX_ROWS);

    if (!check_alive(feeder->producer, error) || !check_alive(feeder->unreadable.producer, error))
        return false;
    if (allowed > 0 && feeder->run.row_count == 0 && !next_run(feeder, error))
        return false;
    *ready = (size_t)MIN(allowed, feeder->run.row_count);
    *ready = feeder->run.most_at_once > 0 ? MIN(*ready, feeder->run.most_at_once) : *ready;
    return true;
}

bool feeder_has_room(const struct feeder *feeder)
{
    return has_room(feeder->producer) && has_room(feeder->unreadable.producer);
}

static bool produce(struct feeder *feeder, size_t row_count, struct error *error)
{
    const struct weir_producer_options options = {.into = feeder->target.name,
                                                  .fields = feeder->run.fields,
                                                  .field_count = feeder->run.field_count,
                                                  .batch_rows = FEEDER_MAX_ROWS,
                                                  .on_receipt = on_receipt,
                                                  .context = feeder,
                                                  .retry_ms = feeder->retry_ms};
    struct weir_error cause;

    if (feeder->producer == NULL)
        feeder->producer = weir_producer_open(feeder->target.client, &options, &cause);
    return (feeder->producer != NULL && weir_producer_add(feeder->producer, feeder->values, row_count, &cause)) ||
           failure_take(error, &cause);
}

/* Adds the generator's next row to the good ones, or else to the unreadable. */
static bool take_row(struct feeder *feeder, int64_t time_ns, size_t *good_count, struct error *error)
{
    const struct generator_type *type = feeder->type;
    struct rejection bad;
    const char *header_note = NULL;
    struct error why;

    if (type->next_unreadable == NULL || !type->next_unreadable(feeder->generator, &bad, &header_note))
        return type->next_row(feeder->generator, time_ns, feeder->values + (*good_count)++ * feeder->run.field_count,
                              error);
    feeder->counters.rejected++;
    error_fill(&why, ERROR_INVALID, "line %" PRId64 ": %s", bad.line, bad.reason);
    note_rejection(feeder, &why);
    return unreadable_add(&feeder->unreadable, &bad, header_note, error);
}

bool feeder_send(struct feeder *feeder, size_t count, struct error *error)
{
    struct sim_counters *counters = &feeder->counters;
    int64_t clock_ns = timeline_read_clock_ns(feeder->clock);
    size_t good_count = 0;

    for (size_t i = 0; i < count; i++) {
        if (!counters->live && !timeline_in_history(&feeder->timeline, clock_ns)) {
            counters->live = true;
            break;
        }
        if (!take_row(feeder, timeline_next(&feeder->timeline, clock_ns), &good_count, error))
            return false;
        counters->sent++;
        feeder->run.row_count--;
    }
    return (good_count == 0 || produce(feeder, good_count, error)) &&
           unreadable_send(&feeder->unreadable, &feeder->target, feeder->retry_ms, error);
}

void feeder_close(struct feeder *feeder)
{
    weir_producer_close(feeder->producer);
    unreadable_close(&feeder->unreadable);
    if (feeder->generator != NULL)
        feeder->type->close(feeder->generator);
    free(feeder->generator);
    free(feeder->values);
    arena_free(&feeder->target.arena);
    buffer_free(&feeder->target_name);
}
