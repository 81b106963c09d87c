#include "protocol/formats/messages.h"

#include "protocol/formats/convert.h"
#include "protocol/formats/input_target.h"
#include "protocol/formats/message_fields.h"
#include "protocol/formats/named_row.h"

struct gathering {
    struct message_scanner *scanner;
    const struct options *options;
    const struct input_target *target;
    struct sheet sheet;
    struct named_row row;
    struct options for_body;
};

/* The scanner's own text is gone with the next message. */
static struct text keep(struct gathering *gathering, const struct message *message, struct text text)
{
    if (text.size == 0)
        return text_of("");
    if ((uintptr_t)text.bytes - (uintptr_t)message->body.bytes >= message->body.size)
        text.bytes = arena_copy(&gathering->sheet.cell_arena, text);
    return text;
}

static bool is_wanted(const struct input_target *target, struct text name)
{
    return target->grows || input_target_has(target, name);
}

/* Puts what the options field.NAME take, and marks those cells absent. Returns whether the body gave any of it. */
static bool put_bound(struct gathering *gathering, const struct message *message, const struct sheet_row *row)
{
    const struct sheet *own = &gathering->scanner->sheet;
    struct cell *taken[MAX_COLUMNS];
    size_t count = 0;

    for (size_t i = 0; i < gathering->options->binding_count; i++) {
        const struct binding *binding = &gathering->options->bindings[i];
        const struct sheet_key *key = binding->constant ? NULL : plan_find_source(own, binding);
        struct cell *cell = key != NULL && key->index < row->width ? &own->cells[row->first_cell + key->index] : NULL;
        struct text value;
        if (!binding->constant && message_field_find(message, binding->value, &value))
            named_row_put(&gathering->row, binding->key, value, CELL_PLAIN);
        else if (cell != NULL && cell->kind != CELL_ABSENT)
            named_row_put(&gathering->row, binding->key, keep(gathering, message, cell_text(*cell)), cell->kind);
        if (cell != NULL && cell->kind != CELL_ABSENT)
            taken[count++] = cell;
    }
    for (size_t i = 0; i < count; i++)
        taken[i]->kind = CELL_ABSENT;
    return count > 0;
}

static bool gather_row(struct gathering *gathering, const struct message *message, int64_t number,
                       const struct sheet_row *row, struct error *error)
{
    const struct sheet *own = &gathering->scanner->sheet;
    struct text raw = keep(gathering, message, (struct text){row->bytes, row->size});
    bool wanted = put_bound(gathering, message, row);
    size_t bound_count = gathering->row.count;

    for (uint32_t i = 0; i < row->width; i++) {
        struct cell cell = own->cells[row->first_cell + i];
        if (cell.kind == CELL_ABSENT || (own->keys[i]->unnamed && cell.size == 0))
            continue;
        wanted = wanted || is_wanted(gathering->target, own->keys[i]->name);
        named_row_put(&gathering->row, own->keys[i]->name, keep(gathering, message, cell_text(cell)), cell.kind);
    }
    if (wanted || gathering->row.count == bound_count)
        return named_row_add(&gathering->row, &gathering->sheet, number, raw, error);
    gathering->row.count = 0;
    records_reject(gathering->sheet.records, number, "the target has a column for none of the message's fields", raw);
    return true;
}

static void reject(struct sheet *sheet, int64_t number, struct text raw, struct error *why)
{
    if (why->hint[0] != '\0') {
        struct error bare = *why;
        error_fill(why, bare.code, "%s; %s", bare.message, bare.hint);
    }
    sheet_reject(sheet, number, raw, why);
}

/* To the body's format, a column that the topic, key or a header fills is as good as a constant. */
static bool scan_body(struct gathering *gathering, const struct message *message, struct error *why)
{
    struct text value;

    for (size_t i = 0; i < gathering->options->binding_count; i++) {
        struct binding *binding = &gathering->for_body.bindings[i];
        *binding = gathering->options->bindings[i];
        binding->constant = binding->constant || message_field_find(message, binding->value, &value);
    }
    gathering->scanner->options = &gathering->for_body;
    bool ok = message_scan(gathering->scanner, message->body, gathering->target, why);
    gathering->scanner->options = gathering->options;
    return ok;
}

static void gather(struct gathering *gathering, const struct message *message, int64_t number)
{
    const struct message_scanner *scanner = gathering->scanner;
    struct sheet *sheet = &gathering->sheet;
    size_t rows_before = sheet->row_count;
    struct text first_line;
    struct error why;

    if (message_field_find(message, "header." MESSAGE_FIRST_LINE, &first_line))
        message_scan_follow(gathering->scanner, first_line, gathering->target);
    bool ok = scan_body(gathering, message, &why);

    for (size_t i = 0; ok && i < scanner->sheet.row_count; i++)
        ok = scanner->sheet.rows[i].rejected || gather_row(gathering, message, number, &scanner->sheet.rows[i], &why);
    if (!ok) {
        sheet->row_count = rows_before;
        reject(sheet, number, message->body, &why);
        return;
    }
    for (size_t i = 0; i < scanner->rejected.rejection_count; i++)
        records_reject(sheet->records, number, scanner->rejected.rejections[i].reason,
                       scanner->rejected.rejections[i].payload);
    sheet->strings_are_text = scanner->sheet.strings_are_text && (rows_before == 0 || sheet->strings_are_text);
    if (rows_before == 0)
        sheet->delimiter = scanner->sheet.delimiter;
    else if (sheet->row_count > rows_before && sheet->delimiter != scanner->sheet.delimiter)
        sheet->delimiter = 0;
}

/* Converts the rows of `sheet` into `records`. When that fails, the rows and records are as they were. */
static bool try_converting(const struct gathering *gathering, struct sheet *sheet, bool is_file, struct error *error)
{
    struct plan plan = {
        .sheet = sheet, .target = gathering->target, .reader.options = gathering->options, .is_file = is_file};
    size_t rejections_before = sheet->records->rejection_count;
    bool ok = convert_sheet(&plan, true, error);

    plan_free(&plan);
    for (uint32_t i = 0; i < sheet->key_count; i++)
        sheet->keys[i]->notation = (struct notation){0};
    if (ok)
        return true;
    sheet->records->rejection_count = rejections_before;
    for (size_t i = 0; i < sheet->row_count; i++)
        sheet->rows[i].rejected = false;
    return false;
}

/* Rejects each message that would be refused as a file of its own, and takes its rows off the sheet. */
static void reject_refused(struct gathering *gathering)
{
    struct sheet *sheet = &gathering->sheet;
    size_t kept = 0;

    for (size_t first = 0, end = 0; first < sheet->row_count; first = end) {
        struct records trial = {0};
        struct sheet view = *sheet;
        struct error why;
        while (end < sheet->row_count && sheet->rows[end].line == sheet->rows[first].line)
            end++;
        view.records = &trial;
        view.rows += first;
        view.row_count = end - first;
        bool ok = try_converting(gathering, &view, true, &why);
        records_free(&trial);
        for (size_t i = first; i < end; i++) {
            struct sheet_row row = sheet->rows[i];
            row.rejected = false;
            if (ok) {
                sheet->rows[kept++] = row;
            } else {
                struct error reason = why;
                reject(sheet, row.line, (struct text){row.bytes, row.size}, &reason);
            }
        }
    }
    sheet->row_count = kept;
}

/* A source that no message of these has is no error, since the next may have it. */
static bool add_sources(struct sheet *sheet, const struct options *options, struct error *error)
{
    for (size_t i = 0; i < options->binding_count; i++) {
        struct text source = options->bindings[i].key;
        if (!options->bindings[i].constant && sheet_name_is_usable(source) && sheet_find_key(sheet, source) == NULL &&
            sheet_add_key(sheet, source, error) == NULL)
            return false;
    }
    return true;
}

static bool convert(struct gathering *gathering, struct error *error)
{
    struct sheet *sheet = &gathering->sheet;

    if (sheet->row_count == 0 || try_converting(gathering, sheet, true, error))
        return true;
    if (error->code == ERROR_UNAVAILABLE)
        return false;
    reject_refused(gathering);
    return sheet->row_count == 0 || try_converting(gathering, sheet, true, error) ||
           try_converting(gathering, sheet, false, error);
}

bool messages_read(struct message_scanner *scanner, const struct message *messages, size_t count,
                   const struct input_target *target, struct records *records, struct error *error)
{
    struct gathering gathering = {scanner, scanner->options, target, .sheet.records = records,
                                  .for_body = *scanner->options};

    gathering.for_body.bindings =
        ARENA_NEW(&gathering.sheet.key_arena, struct binding, scanner->options->binding_count + 1);
    if (gathering.for_body.bindings == NULL)
        return error_no_memory(error);
    for (size_t i = 0; i < count; i++)
        gather(&gathering, &messages[i], (int64_t)i + 1);
    bool ok = sheet_check(&gathering.sheet, error) && add_sources(&gathering.sheet, gathering.options, error) &&
              convert(&gathering, error) && sheet_check(&gathering.sheet, error);
    named_row_free(&gathering.row);
    sheet_free(&gathering.sheet);
    return ok;
}
