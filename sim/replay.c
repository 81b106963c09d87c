/* A file's rows, decoded here a chunk at a time so that they can be paced. Each chunk is one run. */
#include "base/bounds.h"
#include "protocol/formats/decoder.h"
#include "sim/generator.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

/* Large, because the first chunk settles the types and the order of day and month. */
#define CHUNK_BYTES (8 * MIB)

struct replay {
    struct target *target;
    FILE *file;
    struct decoder *decoder;
    struct buffer input;
    bool at_end;

    struct records records;
    uint32_t next_row;
    size_t next_rejection;
};

static struct decoder *new_decoder(const struct sim_options *options, struct error *error)
{
    struct input_option *list = calloc(options->input_option_count + 1, sizeof *list);

    if (list == NULL) {
        error_no_memory(error);
        return NULL;
    }
    for (size_t i = 0; i < options->input_option_count; i++)
        list[i] = (struct input_option){options->input_options[i].name, options->input_options[i].value};
    struct decoder *decoder = decoder_new(list, options->input_option_count, error);
    free(list);
    return decoder;
}

static bool replay_check(const struct sim_options *options, struct error *error)
{
    if (options->file == NULL)
        return error_set(error, ERROR_INVALID, "replay needs a file");
    for (size_t i = 0; i < options->input_option_count; i++) {
        if (text_is(text_of(options->input_options[i].name), "key"))
            return error_set(error, ERROR_INVALID,
                             "replay makes no keyed table: create the table first, without --key");
    }
    struct decoder *decoder = new_decoder(options, error);
    bool valid = decoder != NULL;
    decoder_free(decoder);
    return valid;
}

static bool replay_open(void *state, const struct sim_options *options, struct target *target, struct error *error)
{
    struct replay *replay = state;

    replay->target = target;
    replay->file = fopen(options->file, "rbe");
    if (replay->file == NULL)
        return error_set(error, ERROR_NOT_FOUND, "cannot open %s: %s", options->file, strerror(errno));
    replay->decoder = new_decoder(options, error);
    if (replay->decoder != NULL)
        decoder_allow_parts(replay->decoder);
    return replay->decoder != NULL;
}

static bool read_chunk(struct replay *replay, struct error *error)
{
    if (decoder_has_more(replay->decoder))
        return true;
    if (replay->input.size > MAX_FRAME_BYTES)
        return error_too_large(error, "the file has a record of over 64 MiB");
    char *room = buffer_reserve(&replay->input, CHUNK_BYTES);
    if (room == NULL)
        return error_no_memory(error);
    size_t size = fread(room, 1, CHUNK_BYTES, replay->file);
    replay->input.size += size;
    replay->at_end = size < CHUNK_BYTES;
    return !ferror(replay->file) || error_set(error, ERROR_UNAVAILABLE, "cannot read the file: %s", strerror(errno));
}

static bool decode_chunk(struct replay *replay, struct error *error)
{
    const struct target *target = replay->target;
    const struct input_target wanted = {target->columns, target->column_count, target->time_column, target->grows,
                                        .name = NULL};
    size_t consumed = 0;

    if (!decoder_read(replay->decoder, buffer_text(&replay->input), replay->at_end, &wanted, &replay->records,
                      &consumed, error))
        return false;
    buffer_consume(&replay->input, consumed);
    return true;
}

static uint32_t good_rows(const struct replay *replay)
{
    return replay->records.rows ? replay->records.rows->row_count : 0;
}

static bool replay_next_run(void *state, struct run *run, struct error *error)
{
    struct replay *replay = state;
    struct records *records = &replay->records;

    *run = (struct run){0};
    while (run->row_count == 0 && (!replay->at_end || decoder_has_more(replay->decoder))) {
        records_free(records);
        replay->next_row = 0;
        replay->next_rejection = 0;
        /* The rows so far may have made the target, or changed its columns. */
        if (!read_chunk(replay, error) || !target_describe(replay->target, error) || !decode_chunk(replay, error))
            return false;
        run->row_count = good_rows(replay) + records->rejection_count + records->unkept_count;
    }
    if (run->row_count == 0)
        return !decoder_is_complete(replay->decoder) || target_complete(replay->target, error);
    struct weir_field *fields = ARENA_NEW(&records->arena, struct weir_field, records->field_count);
    if (fields == NULL || records->arena.failed)
        return error_no_memory(error);
    for (uint32_t i = 0; i < records->field_count; i++)
        fields[i] = (struct weir_field){records->fields[i].name, (enum weir_type)records->fields[i].type};
    run->fields = fields;
    run->field_count = records->field_count;
    return true;
}

static int64_t replay_line_of(const void *state, uint64_t nth)
{
    const struct replay *replay = state;

    return nth < good_rows(replay) ? replay->records.rows->ids[nth] : INT64_MAX;
}

/* Good and bad rows come in the file's order, so that a limit on rows means the first lines. */
static bool replay_next_unreadable(void *state, struct rejection *bad, const char **header_note)
{
    struct replay *replay = state;
    const struct records *records = &replay->records;

    *header_note = records->header_note;
    if (replay->next_rejection < records->rejection_count &&
        records->rejections[replay->next_rejection].line < replay_line_of(replay, replay->next_row)) {
        *bad = records->rejections[replay->next_rejection++];
        return true;
    }
    /* After the good rows, what is left of the run are the bad rows that the decoder only counted. */
    *bad = (struct rejection){.reason = "one of too many bad lines to keep", .payload.bytes = ""};
    return replay->next_row == good_rows(replay);
}

static bool replay_next_row(void *state, int64_t time_ns, struct weir_value *row, struct error *error)
{
    struct replay *replay = state;
    const struct records *records = &replay->records;

    (void)time_ns, (void)error;
    for (uint32_t column = 0; column < records->field_count; column++)
        row[column] = value_to_client(batch_get(records->rows, replay->next_row, column));
    replay->next_row++;
    return true;
}

static void replay_close(void *state)
{
    struct replay *replay = state;

    if (replay->file != NULL)
        fclose(replay->file);
    decoder_free(replay->decoder);
    buffer_free(&replay->input);
    records_free(&replay->records);
}

const struct generator_type replay_generator = {
    .name = "replay",
    .takes = TAKES_FILE,
    .check = replay_check,
    .state_size = sizeof(struct replay),
    .open = replay_open,
    .next_run = replay_next_run,
    .next_row = replay_next_row,
    .next_unreadable = replay_next_unreadable,
    .line_of = replay_line_of,
    .close = replay_close,
};
