#include "protocol/formats/convert.h"

#include <stdlib.h>

#define MAX_ROUNDS 4
#define MAX_NOTED_HEADER_BYTES 1024    /* each dead letter repeats it */
#define MAX_DECODED_BYTES (1024 * MIB) /* in one call. Only a long constant makes so much of an input */

static bool check_constants(struct plan *plan, struct error *error)
{
    struct value value;

    for (uint32_t i = 0; i < plan->field_count; i++) {
        const struct plan_field *field = &plan->fields[i];
        if (field->key == NULL && field->role != FIELD_IGNORED &&
            !cell_read(&plan->reader, field->constant, &field->rule, &value, error))
            return error_context(error, "option \"set.%.80s\"", field->name);
    }
    return true;
}

static bool holds_times(struct plan *plan, struct plan_field *field)
{
    plan_tally(plan, field, TALLY_ALL);
    if (tally_has_times(&field->tally))
        return true;
    for (size_t i = 0; i < plan->sheet->row_count && plan_is_time_name(field->name); i++) {
        struct cell cell = plan_cell(plan, field, &plan->sheet->rows[i]);
        struct instant instant;
        if (cell.kind >= CELL_PLAIN && cell.kind <= CELL_NUMBER &&
            instant_from_number(text_trim(cell_text(cell)), 0, &instant) && instant.seconds >= FIRST_LIKELY_TIME)
            return true;
    }
    return false;
}

static const struct plan_field *find_ignored_times(struct plan *plan)
{
    for (uint32_t i = 0; i < plan->field_count; i++) {
        if (plan->fields[i].role == FIELD_IGNORED && holds_times(plan, &plan->fields[i]))
            return &plan->fields[i];
    }
    return NULL;
}

/* The first row from `at` that would get its arrival time, or the row count. */
static size_t find_untimed(const struct plan *plan, const struct plan_field *time, size_t at)
{
    while (time != NULL && at < plan->sheet->row_count && !cell_is_blank(plan_cell(plan, time, &plan->sheet->rows[at])))
        at++;
    return at;
}

/* A row must not get its arrival time while its real time is thrown away. */
static bool guard_arrival_times(struct plan *plan, struct error *error)
{
    const char *column = plan->target->time_column;
    const struct plan_field *time = NULL;
    struct sheet *sheet = plan->sheet;

    for (uint32_t i = 0; i < plan->field_count; i++) {
        if (text_is(text_of(plan->fields[i].name), column))
            time = &plan->fields[i];
    }
    size_t at = find_untimed(plan, time, 0);
    const struct plan_field *other = at < sheet->row_count ? find_ignored_times(plan) : NULL;
    if (other == NULL)
        return true;
    error_fill(error, ERROR_INVALID,
               "the %s gives no \"%.60s\", and the times in \"%.60s\" would be ignored: set field.%.60s=%.60s",
               time ? "row" : "file", column, other->name, column, other->name);
    if (time == NULL)
        return false;
    for (; at < sheet->row_count && sheet_check(sheet, error); at = find_untimed(plan, time, at + 1))
        sheet_reject_row(sheet, &sheet->rows[at], error);
    return sheet_check(sheet, error);
}

static bool put_cells(struct plan *plan, const struct sheet_row *row, struct batch *batch, struct error *why)
{
    for (uint32_t i = 0; i < plan->field_count; i++) {
        const struct plan_field *field = &plan->fields[i];
        if (!field->used)
            continue;
        struct cell cell = plan_cell(plan, field, row);
        struct value value = cell.kind == CELL_ABSENT ? value_absent() : value_null();
        if (field->role != FIELD_IGNORED && !cell_read(&plan->reader, cell, &field->rule, &value, why))
            return error_context(why, "column \"%.80s\"", field->name);
        batch_put(batch, value);
    }
    return sheet_check_row_size(batch->heap.size - batch->finished_heap_size, why);
}

static bool put_rows(struct plan *plan, struct batch *batch, struct error *error)
{
    struct sheet *sheet = plan->sheet;
    struct error why;

    for (size_t i = 0; i < sheet->row_count && !batch->failed; i++) {
        struct sheet_row *row = &sheet->rows[i];
        if (row->rejected)
            continue;
        if (put_cells(plan, row, batch, &why)) {
            batch_end_row(batch, row->line, 1);
        } else {
            batch_cancel_row(batch);
            sheet_reject_row(sheet, row, &why);
            if (!sheet_check(sheet, error))
                return false;
        }
        if (batch->heap.size > MAX_DECODED_BYTES)
            return error_too_large(error, "the rows are over the limit of %zu MiB at a time", MAX_DECODED_BYTES / MIB);
    }
    return !batch->failed || error_no_memory(error);
}

static bool fill_records(struct plan *plan, struct error *error)
{
    struct records *records = plan->sheet->records;

    records->field_count = 0;
    records->fields = ARENA_NEW(&records->arena, struct field, plan->field_count);
    for (uint32_t i = 0; i < plan->field_count && records->fields != NULL; i++) {
        struct plan_field *field = &plan->fields[i];
        field->clock = field->key ? field->key->clock : (struct wall_clock){0};
        if (field->used)
            records->fields[records->field_count++] =
                (struct field){arena_copy(&records->arena, text_of(field->name)), field->rule.type};
    }
    batch_release(records->rows);
    records->rows = batch_new(records->field_count);
    if (records->arena.failed || records->rows == NULL)
        return error_no_memory(error);
    if (plan->sheet->row_count * records->field_count > MAX_SHEET_CELLS)
        return error_too_large(error, "the rows and their constants are over the limit of %d cells at a time",
                               MAX_SHEET_CELLS);
    batch_reserve(records->rows, plan->sheet->row_count, 0);
    return put_rows(plan, records->rows, error);
}

/* A rejected row must not add a column or decide a type. So after a round that rejects rows the types are inferred
 * again without them, and if that changes anything the other rows are read again. */
static bool convert_rows(struct plan *plan, struct error *error)
{
    const struct records *records = plan->sheet->records;

    for (int round = 0; round < MAX_ROUNDS; round++) {
        size_t rejected_before = records->rejection_count;
        bool changed = round == 0;
        if (!plan_infer(plan, round > 0 || !plan->is_file, &changed, error) || !check_constants(plan, error))
            return false;
        if (changed && !fill_records(plan, error))
            return false;
        if (records->rejection_count == rejected_before)
            break;
    }
    for (uint32_t i = 0; i < plan->field_count; i++) {
        if (plan->fields[i].key != NULL)
            plan->fields[i].key->clock = plan->fields[i].clock;
    }
    return true;
}

static void copy_key(const struct options *options, struct records *records)
{
    records->key = options->key_count > 0 ? ARENA_NEW(&records->arena, const char *, options->key_count) : NULL;
    records->key_count = records->key ? options->key_count : 0;
    for (uint32_t i = 0; i < records->key_count; i++)
        records->key[i] = arena_copy(&records->arena, text_of(options->key[i]));
}

static int compare_lines(const void *a, const void *b)
{
    int64_t a_line = ((const struct rejection *)a)->line;
    int64_t b_line = ((const struct rejection *)b)->line;

    return (a_line > b_line) - (a_line < b_line);
}

static void note_header(const struct plan *plan, struct records *records)
{
    const struct options *options = plan->reader.options;
    const struct sheet *sheet = plan->sheet;
    struct buffer note = {0};

    if (records->rejection_count == 0 || sheet->header.size == 0 || sheet->header.size > MAX_NOTED_HEADER_BYTES)
        return;
    /* Alone, a line would read 1.234 with a decimal point. */
    for (uint32_t i = 0; i < sheet->key_count && sheet->delimiter != ';' && options->decimal == 0; i++) {
        if (sheet->keys[i]->notation.decimal == ',')
            return;
    }
    bool has_options = options->binding_count > 0 || options->time_zone != NULL || options->decimal != 0 ||
                       options->null != NULL || options->date_format != NULL || options->precision_ns != 0;
    buffer_append_string(&note, has_options ? HEADER_NOTE_WITH_OPTIONS : HEADER_NOTE);
    buffer_append(&note, sheet->header.bytes, sheet->header.size);
    records->header_note = buffer_keep(&note, &records->arena);
}

bool convert_sheet(struct plan *plan, bool last, struct error *error)
{
    struct records *records = plan->sheet->records;
    bool timed_file = plan->is_file && plan->target->time_column != NULL;

    if (!plan_match(plan, last, error))
        return false;
    if (plan->sheet->row_count > 0 && ((timed_file && !guard_arrival_times(plan, error)) || !convert_rows(plan, error)))
        return false;
    copy_key(plan->reader.options, records);
    note_header(plan, records);
    if (records->rejection_count > 1)
        qsort(records->rejections, records->rejection_count, sizeof *records->rejections, compare_lines);
    return sheet_check(plan->sheet, error);
}
