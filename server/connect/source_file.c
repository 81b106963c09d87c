/* Stores a file that comes in parts, a commit for each. One that was stored in part before is decoded from its start
 * again, since the decoder needs its header, and the records that are stored already are left out. */
#include "server/connect/source.h"
#include "server/query/upload.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

struct source_file {
    struct source *source;
    struct upload *upload; /* NULL once it has proved bad; its later parts are passed over */
    uint64_t count, skip;  /* of records: decoded so far, and stored before */
    bool bad;
    struct task failing;
};

void source_drop_file(struct source *source)
{
    if (source->file != NULL)
        upload_free(source->file->upload);
    free(source->file);
    source->file = NULL;
}

static uint32_t row_count(const struct records *records)
{
    return records->rows ? records->rows->row_count : 0;
}

/* Takes out the first `count` of the rows and rejections, by their lines. */
static bool leave_out(struct records *records, uint64_t count)
{
    uint32_t row = 0;
    size_t rejection = 0;

    for (; count > 0 && (row < row_count(records) || rejection < records->rejection_count); count--) {
        if (rejection == records->rejection_count ||
            (row < row_count(records) && records->rows->ids[row] < records->rejections[rejection].line))
            row++;
        else
            rejection++;
    }
    records->unkept_count -= MIN(count, records->unkept_count);
    records->rejection_count -= rejection;
    if (rejection > 0)
        memmove(records->rejections, records->rejections + rejection,
                records->rejection_count * sizeof *records->rejections);
    if (row == 0)
        return true;
    struct batch *rest = batch_new(records->rows->column_count);
    for (; rest != NULL && row < records->rows->row_count; row++)
        batch_copy_row(rest, records->rows, row);
    batch_release(records->rows);
    records->rows = rest;
    return rest != NULL && !rest->failed;
}

/* What is wrong with the file as a whole is one dead letter, which holds the start of the part. */
static void reject_file(struct ingest *ingest, const struct message *part)
{
    struct error why = ingest->error;

    if (why.hint[0] != '\0')
        error_fill(&why, why.code, "%s; %s", ingest->error.message, ingest->error.hint);
    records_free(&ingest->records);
    records_reject(&ingest->records, 0, why.message, part->body.bytes ? part->body : text_of(""));
    ingest->error = (struct error){0};
}

static void name_rejections(struct records *records, struct text name)
{
    struct error reason;

    for (size_t i = 0; name.size > 0 && i < records->rejection_count; i++) {
        struct rejection *rejection = &records->rejections[i];
        if (rejection->line > 0)
            error_fill(&reason, ERROR_INVALID, "%.*s, line %" PRId64 ": %s", TEXT_SHOWN(name), rejection->line,
                       rejection->reason);
        else
            error_fill(&reason, ERROR_INVALID, "%.*s: %s", TEXT_SHOWN(name), rejection->reason);
        const char *named = arena_copy(&records->arena, text_of(reason.message));
        rejection->reason = named ? named : rejection->reason;
    }
}

static bool count_records(struct source_file *file, struct records *records)
{
    uint64_t before = file->count;

    file->count += row_count(records) + records->rejection_count + records->unkept_count;
    return before >= file->skip || leave_out(records, file->skip - before);
}

static bool prepare(void *context, struct ingest *ingest)
{
    struct source *source = context;
    struct source_file *file = source->file;
    const struct parcel *part = &source_entry_of(source->round.next)->parcel;
    char suffix[32] = "";

    turn_end(source->turns, &source->turn);
    if (ingest->error.code == ERROR_UNAVAILABLE)
        return false;
    if ((file->bad = ingest->error.code != ERROR_NONE))
        reject_file(ingest, &part->message);
    else if (!count_records(file, &ingest->records))
        return error_no_memory(&ingest->error);
    if (ingest->unfinished && !file->bad && file->count <= file->skip)
        return false;
    name_rejections(&ingest->records, part->message.topic);
    ingest->into = file->bad ? NULL : ingest->into;
    ingest->complete = ingest->complete && !file->bad;
    ingest->reject_refused = true;
    ingest->update = &source->update;
    if (part->counted)
        (void)snprintf(suffix, sizeof suffix, " %" PRIu64 " %s", MAX(file->count, file->skip),
                       ingest->unfinished && !file->bad ? "begun" : "whole");
    return (!part->counted && upload_has_more(file->upload) && !file->bad) ||
           source_attach_position(source, ingest, text_of(suffix), &ingest->error);
}

static void end_part(struct source *source, const struct error *failure)
{
    if (failure != NULL || !source_entry_of(source->round.next)->parcel.more)
        source_drop_file(source);
    source_end_round(source, failure, false);
}

static void turn_begun(struct turn *turn);

static void part_done(void *context, const struct ingest *ingest)
{
    struct source *source = context;
    struct source_file *file = source->file;

    if (ingest->error.code != ERROR_NONE) {
        end_part(source, &ingest->error);
        return;
    }
    source_count(source, ingest);
    if (source_entry_of(source->round.next)->parcel.counted)
        source_keep_position(source);
    if (file->bad) {
        upload_free(file->upload);
        file->upload = NULL;
    }
    if (file->upload != NULL && upload_has_more(file->upload))
        turn_ask(source->turns, &source->turn, turn_begun);
    else
        end_part(source, NULL);
}

static void run_failed(struct task *task)
{
    struct source *source = CONTAINER_OF(task, struct source_file, failing)->source;
    struct error error;

    turn_end(source->turns, &source->turn);
    error_no_memory(&error);
    end_part(source, &error);
}

static void turn_begun(struct turn *turn)
{
    struct source *source = CONTAINER_OF(turn, struct source, turn);
    struct source_file *file = source->file;

    if (upload_run(file->upload, !source_entry_of(source->round.next)->parcel.more, NULL, part_done, source))
        return;
    file->failing.done = run_failed;
    workers_defer(store_options(source->store)->workers, &file->failing);
}

static bool begin_file(struct source *source, const struct parcel *first, struct error *error)
{
    struct source_file *file = source->file = calloc(1, sizeof *file);

    if (file == NULL)
        return error_no_memory(error);
    *file = (struct source_file){.source = source, .skip = first->skip};
    file->upload = upload_new(source->store, source->connector->definition->spec.into, source->options,
                              source->option_count, error);
    if (file->upload == NULL)
        return false;
    upload_set_prepare(file->upload, prepare, source);
    upload_allow_parts(file->upload);
    return true;
}

void source_start_part(struct source *source)
{
    struct source_entry *entry = source_entry_of(source->queue.next);
    struct text bytes = entry->parcel.message.body;
    struct error error;

    list_append(&source->round, list_shift(&source->queue));
    source_wake(source); /* there may be room for the next */
    if (source->file == NULL && !begin_file(source, &entry->parcel, &error)) {
        end_part(source, &error);
    } else if (source->file->upload != NULL) {
        buffer_append(upload_bytes(source->file->upload), bytes.bytes, bytes.size);
        turn_ask(source->turns, &source->turn, turn_begun);
    } else if (entry->parcel.counted || entry->parcel.more) {
        end_part(source, NULL);
    } else { /* the last part of a bad file may bring the position */
        source_drop_file(source);
        entry->kind = ENTRY_POSITION;
        source_requeue_round(source);
        source_wake(source);
    }
}
