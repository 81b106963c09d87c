#include "protocol/formats/lines.h"

#include "protocol/formats/convert.h"
#include "protocol/formats/json_row.h"

/* A run ends at these, well inside a sheet's bounds, so that no run fails for its size. */
#define MAX_RUN_LINES 65536
#define MAX_RUN_CELLS 1000000
#define MAX_RUN_BYTES MAX_ROW_BYTES
#define MAX_LINE_ITEMS (MAX_COLUMNS + 4) /* the line, "into", "op", "row" and its fields */

#define LINE_SHAPE "{\"into\": NAME, \"row\": {...}}"

enum member { MEMBER_INTO, MEMBER_OP, MEMBER_ROW, MEMBER_COUNT };

/* One run being read. */
struct running {
    struct line_run *run;
    lines_lookup_fn *lookup;
    void *context;
    struct input_target target; /* once the run has one */
    struct sheet sheet;
    struct json_reader reader;
    struct named_row row;
};

static const struct options no_options = {.decimal = '.'};

/* Sorts the line's own members into `members`, going on past a fault so that "into" is found. */
static bool find_members(const struct json_reader *reader, const struct json_item *members[], struct error *why)
{
    static const char *const names[MEMBER_COUNT] = {"into", "op", "row"};
    bool good = true;

    for (size_t i = 1; i < reader->item_count; i++) {
        const struct json_item *item = &reader->items[i];
        size_t which = 0;
        if (item->depth != 1)
            continue;
        while (which < MEMBER_COUNT && !text_equal(item->key, text_of(names[which])))
            which++;
        if (which < MEMBER_COUNT && members[which] == NULL)
            members[which] = item;
        else if (good && which < MEMBER_COUNT)
            good = error_set(why, ERROR_INVALID, "the line gives \"%s\" twice", names[which]);
        else if (good)
            good = error_set(why, ERROR_INVALID, "the line has an unknown member \"%.*s\"; it must be " LINE_SHAPE,
                             TEXT_SHOWN(item->key));
    }
    return good;
}

static bool read_operation(const struct json_item *op, struct addressed_line *line)
{
    if (op == NULL)
        return true;
    line->remove = text_is(op->text, "delete");
    return line->remove || text_is(op->text, "insert") || text_is(op->text, "upsert") ||
           error_set(&line->why, ERROR_INVALID, "unknown \"op\" \"%.*s\": it must be insert, upsert or delete",
                     TEXT_SHOWN(op->text));
}

static bool read_row(const struct json_reader *reader, const struct json_item *row, struct addressed_line *line)
{
    if (row == NULL || row->kind < JSON_ARRAY)
        return error_set(&line->why, ERROR_INVALID,
                         "the line needs \"row\", an object of fields or an array of values");
    line->row = row;
    line->field_count = (size_t)(json_item_after(reader, row) - row) - 1;
    return line->field_count <= MAX_COLUMNS || named_row_too_wide(&line->why);
}

static bool read_line(struct json_reader *reader, struct addressed_line *line)
{
    const struct json_item *members[MEMBER_COUNT] = {NULL};
    struct error fault;

    if (line->raw.bytes[0] != '{')
        return error_set(&line->why, ERROR_INVALID, "the line is not a JSON object; send " LINE_SHAPE);
    enum json_status status =
        json_read(reader, (struct text){line->raw.bytes, MIN(line->raw.size, MAX_ROW_BYTES)}, &line->why);
    bool well_made = find_members(reader, members, &fault);
    const struct json_item *into = members[MEMBER_INTO];
    if (into != NULL && into->kind == JSON_STRING && sheet_name_is_usable(into->text))
        line->into = into->text;
    if (!sheet_check_row_size(line->raw.size, &line->why) || status != JSON_OK)
        return false;
    if (reader->overflowed)
        return named_row_too_wide(&line->why);
    if (line->into.size == 0)
        return error_set(&line->why, ERROR_INVALID, "the line needs \"into\", the name of a stream or table");
    if (!well_made) {
        line->why = fault;
        return false;
    }
    return read_operation(members[MEMBER_OP], line) && read_row(reader, members[MEMBER_ROW], line);
}

bool lines_read_address(struct json_reader *reader, struct text raw, struct addressed_line *line)
{
    reader->listed_depth = 2;
    reader->max_items = MAX_LINE_ITEMS;
    line->raw = raw; /* clearing `why` for each line would be slow */
    line->into = text_of("");
    line->remove = false;
    line->row = NULL;
    line->field_count = 0;
    line->good = read_line(reader, line);
    return line->good;
}

/* A bad line joins its target's run whatever its operation. */
static bool continues(const struct line_run *run, const struct sheet *sheet, const struct addressed_line *line)
{
    if (!text_equal(line->into, text_of(run->into ? run->into : "")))
        return false;
    if (sheet->row_count + run->records.rejection_count >= MAX_RUN_LINES ||
        sheet->row_count * sheet->key_count >= MAX_RUN_CELLS)
        return false;
    /* Even if all its keys are new, a line that joins must leave the sheet small. */
    return !line->good || sheet->row_count == 0 ||
           (line->remove == run->remove &&
            sheet->row_count * (sheet->key_count + line->field_count) < 2 * (size_t)MAX_RUN_CELLS);
}

static bool put_cells(struct running *running, struct addressed_line *line)
{
    struct scan scan = {.options = &no_options, .target = &running->target, .sheet = &running->sheet};

    if (line->row->kind == JSON_ARRAY && running->target.column_count == 0)
        return error_set(&line->why, ERROR_INVALID, "an array of values needs a target that exists; send an object");
    if (line->row->kind == JSON_ARRAY)
        return json_row_put_values(&running->row, &scan, line->raw, &running->reader, line->row, &line->why);
    for (size_t i = 1; i <= line->field_count; i++)
        json_row_put(&running->row, &running->sheet, line->raw, line->row[i].key, &line->row[i]);
    return true;
}

/* False when the line belongs to the next run, or when memory runs out. */
static bool take_line(struct running *running, struct text raw, int64_t number)
{
    struct line_run *run = running->run;
    struct sheet *sheet = &running->sheet;
    struct addressed_line line;

    (void)lines_read_address(&running->reader, raw, &line);
    if (sheet->row_count + run->records.rejection_count > 0 && (raw.bytes[0] != '{' || !continues(run, sheet, &line)))
        return false;
    if (run->into == NULL && line.into.size > 0 && (run->into = arena_copy(&run->records.arena, line.into)) != NULL)
        running->lookup(running->context, run->into, &running->target);
    if (!line.good || !put_cells(running, &line)) {
        sheet_reject(sheet, number, raw, &line.why);
    } else if (named_row_add(&running->row, sheet, number, raw, &line.why)) {
        run->remove = line.remove;
    } else { /* too many keys among the rows: the line starts the next run, where its own fit */
        run->records.arena.failed |= line.why.code != ERROR_LIMIT;
        return false;
    }
    return !run->records.arena.failed;
}

bool lines_read(struct text input, int64_t *line, lines_lookup_fn *lookup, void *context, struct line_run *run,
                size_t *consumed, struct error *error)
{
    struct running running = {run, lookup, context, .sheet.records = &run->records};
    struct plan plan = {.sheet = &running.sheet, .target = &running.target, .reader.options = &no_options};

    for (*consumed = 0; *consumed < MIN(input.size, MAX_RUN_BYTES); ++*line) {
        struct text rest = {input.bytes + *consumed, input.size - *consumed};
        const char *end = memchr(rest.bytes, '\n', rest.size);
        size_t size = end ? (size_t)(end - rest.bytes) + 1 : rest.size;
        struct text raw = text_trim((struct text){rest.bytes, size});
        if (raw.size > 0 && !take_line(&running, raw, *line + 1))
            break;
        *consumed += size;
    }
    bool ok = sheet_check(&running.sheet, error) && (running.sheet.row_count == 0 || convert_sheet(&plan, true, error));
    plan_free(&plan);
    sheet_free(&running.sheet);
    json_reader_free(&running.reader);
    named_row_free(&running.row);
    return ok;
}
