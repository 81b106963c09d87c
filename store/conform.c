#include "store/conform.h"

#include "base/bounds.h"
#include "base/json.h"
#include "base/stored_time.h"
#include "store/coerce.h"
#include "store/stream_state.h"

#include <stdlib.h>

#define NO_FIELD UINT32_MAX
#define DEAD_LETTER_COLUMNS 4
#define MAX_ORIGIN_BYTES 1000
#define MAX_INGEST_CELLS 100000000

struct conformer {
    const struct table *table;
    const struct batch *input;
    const uint32_t *fields; /* for each column */
    bool complete;
    struct value now;
    struct batch *output;
    struct buffer scratch;
};

void conform_reject(struct ingest *ingest, uint32_t row, const char *reason)
{
    struct records *records = &ingest->records;
    struct buffer json = {0};
    struct error why;

    buffer_append_byte(&json, '{');
    for (uint32_t i = 0; i < records->field_count; i++) {
        struct value value = batch_get(records->rows, row, i);
        if (value.kind == VALUE_ABSENT)
            continue;
        buffer_append_string(&json, json.size > 1 ? "," : "");
        json_append_string(&json, text_of(records->fields[i].name));
        buffer_append_byte(&json, ':');
        json_append_value(&json, value, records->fields[i].type);
    }
    buffer_append_byte(&json, '}');
    error_set(&why, ERROR_INVALID, "%s%s", ingest->remove ? "cannot delete: " : "", reason);
    records_reject(records, records->rows->ids[row], why.message, buffer_text(&json));
    records->arena.failed = records->arena.failed || json.failed;
    buffer_free(&json);
}

static bool match_fields(struct ingest *ingest, const struct table *table, uint32_t *fields, struct error *error)
{
    struct records *records = &ingest->records;

    ingest->ignored_count = 0;
    ingest->ignored = ARENA_NEW(&records->arena, const char *, records->field_count);
    if (ingest->ignored == NULL)
        return error_no_memory(error);
    for (uint32_t column = 0; column < table->column_count; column++)
        fields[column] = NO_FIELD;
    for (uint32_t field = 0; field < records->field_count; field++) {
        int column = table_find_column(table, text_of(records->fields[field].name));
        if (column < 0 || table->columns[column].generated || fields[column] != NO_FIELD)
            ingest->ignored[ingest->ignored_count++] = records->fields[field].name;
        else
            fields[column] = field;
    }
    return true;
}

static bool conform_cell(struct conformer *conformer, uint32_t row, uint32_t index, struct error *error)
{
    const struct table *table = conformer->table;
    const struct column *column = &table->columns[index];
    uint32_t field = conformer->fields[index];
    struct value value = field == NO_FIELD ? value_absent() : batch_get(conformer->input, row, field);

    if (coerce_keeps(value, column->type)) {
        batch_put(conformer->output, value);
        return true;
    }
    if (!coerce_value(&value, column->type, &conformer->scratch, error))
        return error_context(error, COLUMN_PLACE, column->name, table->name);
    if (value_is_missing(value)) {
        bool takes_default = value.kind == VALUE_ABSENT && column->has_default;
        if (value.kind == VALUE_ABSENT && conformer->complete)
            value = column->default_value;
        if (table->kind == TABLE_STREAM && index == table->time_column && (!takes_default || value.kind == VALUE_NULL))
            value = conformer->now;
        if (conformer->complete && column->not_null && value.kind == VALUE_NULL)
            return error_set(error, ERROR_CONSTRAINT, "NOT NULL constraint failed: %s.%s", table->name, column->name);
    }
    batch_put(conformer->output, value);
    return true;
}

static bool conform_row(struct conformer *conformer, uint32_t row, struct error *error)
{
    struct batch *output = conformer->output;

    for (uint32_t index = 0; index < output->column_count; index++) {
        if (!conform_cell(conformer, row, index, error))
            return false;
    }
    if (output->heap.size - output->finished_heap_size > MAX_ROW_BYTES)
        return error_too_large(error, "the row is over the limit of 16 MiB");
    batch_end_row(output, row, 1);
    return true;
}

/* Stored times sort as text, so only the latest is parsed. */
static struct instant newest_time(const struct table *stream, const struct batch *rows, struct instant now)
{
    char text[INSTANT_TEXT_BYTES];
    struct value horizon = value_text(instant_format(watermark_horizon(now), text));
    struct value newest = value_null();

    for (uint32_t row = rows->row_count; row-- > 0;) {
        struct value time = batch_get(rows, row, stream->time_column);
        if (time.kind == VALUE_TEXT && value_compare(time, newest, COLLATION_BINARY) > 0 &&
            value_compare(time, horizon, COLLATION_BINARY) <= 0)
            newest = time;
    }
    return stored_time_of(newest);
}

static bool conform_all(struct conformer *conformer, struct ingest *ingest, struct error *error)
{
    const struct batch *input = conformer->input;
    size_t time_bytes = conformer->table->kind == TABLE_STREAM ? input->row_count * (size_t)INSTANT_TEXT_BYTES : 0;

    if ((size_t)input->row_count * conformer->table->column_count > MAX_INGEST_CELLS)
        return error_too_large(error, "%u rows of %u columns are over the limit of %d values in one commit",
                               input->row_count, conformer->table->column_count, MAX_INGEST_CELLS);
    batch_reserve(conformer->output, input->row_count, input->heap.size + time_bytes);
    for (uint32_t row = 0; row < input->row_count && !conformer->output->failed; row++) {
        if (conform_row(conformer, row, error))
            continue;
        if (error->code == ERROR_UNAVAILABLE)
            return false;
        batch_cancel_row(conformer->output);
        conform_reject(ingest, row, error->message);
    }
    batch_trim(conformer->output);
    return (!conformer->output->failed && !ingest->records.arena.failed) || error_no_memory(error);
}

struct batch *conform_rows(struct ingest *ingest, const struct table *table, bool complete, struct instant now,
                           struct instant *newest, struct error *error)
{
    char now_text[INSTANT_TEXT_BYTES];
    uint32_t *fields = calloc(table->column_count, sizeof *fields);
    struct conformer conformer = {table,
                                  ingest->records.rows,
                                  fields,
                                  complete,
                                  value_text(instant_format(now, now_text)),
                                  .output = batch_new(table->column_count)};
    bool ok = fields != NULL && conformer.output != NULL
                  ? match_fields(ingest, table, fields, error) &&
                        (conformer.input == NULL || conform_all(&conformer, ingest, error))
                  : error_no_memory(error);

    free(fields);
    buffer_free(&conformer.scratch);
    if (!ok) {
        batch_release(conformer.output);
        return NULL;
    }
    if (table->kind == TABLE_STREAM)
        *newest = instant_later(*newest, newest_time(table, conformer.output, now));
    return conformer.output;
}

static void put_mended(struct batch *rows, struct text text)
{
    batch_put(rows, value_text(text));
    if (!rows->failed)
        text_mend_utf8(rows->heap.bytes + rows->heap.size - text.size, text.size);
}

static void put_reason(struct batch *rows, const struct rejection *rejection, const char *header_note)
{
    struct buffer reason = {0};

    if (header_note == NULL || text_starts_with(rejection->payload, "{")) {
        put_mended(rows, text_of(rejection->reason));
        return;
    }
    buffer_printf(&reason, "%s%s", rejection->reason, header_note);
    put_mended(rows, reason.failed ? text_of(rejection->reason) : buffer_text(&reason));
    buffer_free(&reason);
}

struct batch *conform_dead_letters(const struct ingest *ingest, struct instant now, struct error *error)
{
    const struct records *records = &ingest->records;
    struct batch *rows = batch_new(DEAD_LETTER_COLUMNS);
    const char *source = ingest->update ? ingest->update->name : ingest->flow ? ingest->flow : ingest->into;
    struct text origin = text_of(source ? source : "data port");
    char text[INSTANT_TEXT_BYTES];
    struct value time = value_text(instant_format(now, text));

    origin.size = MIN(origin.size, MAX_ORIGIN_BYTES);
    for (size_t i = 0; rows != NULL && !ingest->only_counts_letters && i < records->rejection_count; i++) {
        batch_put(rows, time);
        put_mended(rows, origin);
        put_reason(rows, &records->rejections[i], records->header_note);
        put_mended(rows, records->rejections[i].payload);
        batch_end_row(rows, 0, 1);
    }
    if (rows != NULL && !rows->failed && !records->arena.failed)
        return rows;
    batch_release(rows);
    error_no_memory(error);
    return NULL;
}

int64_t conform_unkept_letters(const struct ingest *ingest, const struct batch *letters)
{
    return (int64_t)(ingest->records.unkept_count + ingest->records.rejection_count - letters->row_count);
}
