#include "protocol/formats/routes.h"

#include "protocol/formats/convert.h"
#include "protocol/formats/format.h"
#include "protocol/formats/point.h"

#include <stdlib.h>

struct routed_row {
    struct text text;
    int64_t line; /* or the number of its message */
};

struct route_rows {
    struct text into; /* empty for rejections alone */
    size_t index;
    struct routed_row *items;
    size_t count, capacity;
};

static bool has_target(const void *rows, const void *into)
{
    return text_equal_nocase(((const struct route_rows *)rows)->into, *(const struct text *)into);
}

static struct route_rows *add_run(struct routes *routes, struct text into, bool remove)
{
    struct route_rows *rows = ARENA_NEW(&routes->arena, struct route_rows, 1);

    if (rows == NULL || !ARRAY_RESERVE(routes->runs, routes->run_capacity, routes->count + 1) ||
        !ARRAY_RESERVE(routes->rows, routes->rows_capacity, routes->count + 1))
        return NULL;
    struct line_run *run = &routes->runs[routes->count];
    *run = (struct line_run){.remove = remove, .records.arena.sparing = true};
    run->into = into.size > 0 ? arena_copy(&run->records.arena, into) : NULL;
    *rows = (struct route_rows){text_of(run->into ? run->into : ""), .index = routes->count};
    routes->rows[routes->count++] = rows;
    return !run->records.arena.failed && hash_add(&routes->latest, sheet_hash_name(into), rows) ? rows : NULL;
}

/* Returns NULL when memory runs out. */
static struct route_rows *find_run(struct routes *routes, struct text into, bool remove)
{
    struct route_rows *rows = hash_find(&routes->latest, sheet_hash_name(into), has_target, &into);

    if (rows != NULL && routes->runs[rows->index].remove == remove)
        return rows;
    if (rows != NULL)
        hash_remove(&routes->latest, sheet_hash_name(into), rows);
    return add_run(routes, into, remove);
}

/* The row is rejected unless `fault` is NULL. */
static void add_row(struct routes *routes, struct text into, bool remove, struct routed_row row, const char *fault)
{
    if (!sheet_name_is_usable(into)) {
        fault = fault ? fault : "the measurement cannot name a stream";
        into = text_of("");
    } else if (routes->count >= MAX_ROUTES) {
        const struct route_rows *known = hash_find(&routes->latest, sheet_hash_name(into), has_target, &into);
        if (known == NULL || routes->runs[known->index].remove != remove) {
            fault = "the rows name more targets at a time than the limit of 10000";
            into = text_of("");
        }
    }
    struct route_rows *rows = find_run(routes, into, remove && into.size > 0);
    if (rows == NULL || !ARRAY_RESERVE(rows->items, rows->capacity, rows->count + 1))
        routes->arena.failed = true;
    else if (fault != NULL)
        records_reject(&routes->runs[rows->index].records, row.line, fault, row.text);
    else
        rows->items[rows->count++] = row;
}

/* Takes one point off *rest. A line of prose should not count as a target. */
static void take_point(struct routes *routes, struct text *rest, int64_t number, int64_t *line)
{
    struct point_reader reader = {.arena = &routes->arena};
    struct point point;
    struct error why;
    bool good = point_read(&reader, *rest, true, &point, &why) == POINT_OK;
    bool named = good || memchr(point.raw.bytes, '=', point.raw.size) != NULL;

    add_row(routes, named ? point.measurement : text_of(""), false, (struct routed_row){point.raw, number},
            good ? NULL : why.message);
    *line += point.inner_lines;
    *rest = (struct text){rest->bytes + point.raw.size, rest->size - point.raw.size};
}

static bool skip_to_row(struct text *rest, int64_t *line)
{
    size_t size = point_skip(*rest, true, line);

    *rest = (struct text){rest->bytes + size, rest->size - size};
    return rest->size > 0;
}

bool routes_add_points(struct routes *routes, struct text text, int64_t *line, size_t *consumed, struct error *error)
{
    struct text rest = text;

    while (!routes->arena.failed && skip_to_row(&rest, line) && (consumed == NULL || rest.bytes[0] != '{'))
        take_point(routes, &rest, *line + 1, line);
    if (consumed != NULL)
        *consumed = text.size - rest.size;
    return !routes->arena.failed || error_no_memory(error);
}

bool routes_decode_points(struct routes *routes, size_t index, const struct input_target *target, int64_t unit_ns,
                          struct error *error)
{
    const struct route_rows *rows = routes->rows[index];
    struct records *records = &routes->runs[index].records;
    struct options options = {.decimal = '.', .precision_ns = unit_ns};
    struct input_target named = *target;
    struct sheet sheet = {.records = records};
    struct point_reader reader = {0};
    struct scan scan = {.options = &options, .target = &named, .sheet = &sheet, .state = &reader};
    struct options for_cells = {.decimal = '.'}; /* the precision is that of the points' times alone */
    struct plan plan = {.sheet = &sheet, .target = &named, .reader.options = &for_cells};
    size_t rejected_before = records->rejection_count;
    bool ok = true;

    named.name = routes->runs[index].into;
    for (size_t i = 0, size = 0; ok && i < rows->count; i++) {
        scan.line = rows->items[i].line;
        ok = line_format.next(&scan, rows->items[i].text, true, &size, error);
    }
    ok = ok && (sheet.row_count == 0 || convert_sheet(&plan, true, error));
    line_format.free(&reader);
    plan_free(&plan);
    sheet_free(&sheet);
    if (!ok && error->code != ERROR_UNAVAILABLE) { /* past a bound of the sheet */
        batch_release(records->rows);
        records->rows = NULL;
        records->field_count = 0;
        records->rejection_count = rejected_before;
        for (size_t i = 0; i < rows->count; i++)
            records_reject(records, rows->items[i].line, error->message, rows->items[i].text);
        ok = true;
    }
    return (ok && !records->arena.failed) || error_no_memory(error);
}

/* Takes one object off *rest. It may span lines. */
static void take_object(struct routes *routes, struct json_reader *reader, struct text *rest, int64_t number)
{
    struct addressed_line line;
    struct error ignored;
    const char *end = memchr(rest->bytes, '\n', rest->size);
    size_t size = end ? (size_t)(end - rest->bytes) : rest->size;

    if (end != NULL && json_read_first(reader, *rest, &ignored) == JSON_OK)
        size = MAX(size, reader->size);
    bool good = lines_read_address(reader, (struct text){rest->bytes, size}, &line);
    add_row(routes, line.into, line.remove, (struct routed_row){good ? line.row->text : line.raw, number},
            good ? NULL : line.why.message);
    routes->arena.failed |= reader->arena.failed;
    *rest = (struct text){rest->bytes + size, rest->size - size};
}

/* Each row is decoded as a message of its own, with the topic, key and headers of the one that it came in. */
static bool decode_messages(struct routes *routes, size_t index, struct decoder *decoder,
                            const struct message *messages, const struct input_target *target, struct error *error)
{
    const struct route_rows *rows = routes->rows[index];
    struct records *records = &routes->runs[index].records;
    struct message *parts = ARENA_NEW(&routes->arena, struct message, rows->count);
    struct records rejected = {.rejections = records->rejections, .rejection_count = records->rejection_count};

    if (parts == NULL)
        return error_no_memory(error);
    for (size_t i = 0; i < rows->count; i++) {
        parts[i] = messages[rows->items[i].line - 1];
        parts[i].body = rows->items[i].text;
    }
    records->rejections = NULL;
    records->rejection_count = records->rejection_capacity = 0;
    bool ok = decoder_read_messages(decoder, parts, rows->count, target, records, error);
    for (uint32_t i = 0; ok && records->rows != NULL && i < records->rows->row_count; i++)
        records->rows->ids[i] = rows->items[records->rows->ids[i] - 1].line;
    for (size_t i = 0; ok && i < records->rejection_count; i++)
        records->rejections[i].line = rows->items[records->rejections[i].line - 1].line;
    for (size_t i = 0; i < rejected.rejection_count; i++)
        records_reject(records, rejected.rejections[i].line, rejected.rejections[i].reason,
                       rejected.rejections[i].payload);
    records_free(&rejected);
    return ok;
}

bool routes_read_messages(struct decoder *decoder, const struct message *messages, size_t count,
                          lines_lookup_fn *lookup, void *context, struct routes *routes, struct error *error)
{
    struct json_reader reader = {0};
    bool ok = true;

    for (size_t i = 0; i < count; i++) {
        int64_t line = 0;
        for (struct text rest = messages[i].body; rest.size > 0 && skip_to_row(&rest, &line);) {
            if (rest.bytes[0] == '{')
                take_object(routes, &reader, &rest, (int64_t)i + 1);
            else
                take_point(routes, &rest, (int64_t)i + 1, &line);
        }
    }
    json_reader_free(&reader);
    for (size_t i = 0; ok && i < routes->count && !routes->arena.failed; i++) {
        struct input_target target = {0};
        if (routes->rows[i]->count > 0) {
            lookup(context, routes->runs[i].into, &target);
            target.name = routes->runs[i].into;
            ok = decode_messages(routes, i, decoder, messages, &target, error);
        }
        routes->arena.failed |= routes->runs[i].records.arena.failed;
    }
    return ok && (!routes->arena.failed || error_no_memory(error));
}

void routes_free(struct routes *routes)
{
    for (size_t i = 0; i < routes->count; i++) {
        records_free(&routes->runs[i].records);
        free(routes->rows[i]->items);
    }
    free(routes->runs);
    free(routes->rows);
    hash_free(&routes->latest);
    arena_free(&routes->arena);
    *routes = (struct routes){0};
}
