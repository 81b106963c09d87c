#include "protocol/formats/xml_record.h"

#include "base/number.h"

#include <math.h>
#include <stdlib.h>

#define MAX_HELD_BYTES \
    (512 * MIB) /* of cells at a time. Only paths that select the same text over and over make so much */

bool xml_records_start(struct xml_records *records, const struct options *options, bool *are_local, struct error *error)
{
    records->paths = calloc(options->binding_count + 1, sizeof *records->paths);
    records->written = xmlBufferCreate();
    if (records->paths == NULL || records->written == NULL)
        return error_no_memory(error);
    xmlBufferSetAllocationScheme(records->written, XML_BUFFER_ALLOC_DOUBLEIT);
    records->path_count = options->binding_count;
    *are_local = true;
    for (size_t i = 0; i < options->binding_count; i++) {
        const struct binding *binding = &options->bindings[i];
        if (binding->constant)
            continue;
        records->paths[i].text = strcmp(binding->value, "$") == 0 ? "." : binding->value;
        *are_local &= xml_path_is_local(binding->value);
        if (!xml_path_compile(&records->evaluator, &records->paths[i], error))
            return error_context(error, "option \"field.%.80s\"", binding->name);
    }
    return true;
}

static struct cell cell_of_scalar(const xmlXPathObject *result, struct arena *arena)
{
    char digits[NUMBER_TEXT_BYTES];
    struct text text = xml_text(result->stringval);
    int64_t whole = 0;

    if (result->type == XPATH_BOOLEAN)
        text = text_of(result->boolval ? "true" : "false");
    if (result->type == XPATH_NUMBER && !isfinite(result->floatval))
        return (struct cell){"", 0, CELL_NULL};
    if (result->type == XPATH_NUMBER)
        text = (struct text){digits, number_is_whole(result->floatval, &whole)
                                         ? number_format_integer(whole, digits)
                                         : number_format_real(result->floatval, digits)};
    return (struct cell){arena_copy(arena, text), (uint32_t)text.size,
                         result->type == XPATH_NUMBER ? CELL_NUMBER : CELL_PLAIN};
}

/* What a path has selected is renamed, and so is no longer a field under its own name. */
static struct cell cell_of_nodes(struct xml_fields *fields, const xmlNodeSet *nodes, const char *source,
                                 struct arena *arena)
{
    struct xml_field selected = {0};

    for (int i = 0; nodes != NULL && i < nodes->nodeNr; i++) {
        if (nodes->nodeTab[i]->type != XML_NAMESPACE_DECL)
            xml_fields_add_value(fields, &selected, nodes->nodeTab[i]);
    }
    for (size_t i = 0; i < fields->count; i++) {
        struct xml_field *field = &fields->items[i];
        if (selected.first == NULL && text_is(field->name, source))
            selected = *field;
        field->taken |= selected.first != NULL && field->first != NULL && field->first->node == selected.first->node &&
                        field->last->node == selected.last->node;
    }
    return xml_fields_cell(fields, &selected, arena);
}

static void put(struct xml_records *records, struct text name, struct cell cell)
{
    records->put_bytes += cell.size;
    if (cell.kind != CELL_ABSENT)
        named_row_put(&records->row, name, cell_text(cell), cell.kind);
}

static bool put_bound(struct xml_records *records, struct scan *scan, xmlNode *record, struct error *error)
{
    struct arena *arena = &scan->sheet->cell_arena;

    for (size_t i = 0; i < records->path_count; i++) {
        const struct binding *binding = &scan->options->bindings[i];
        xmlXPathObject *result = NULL;
        if (binding->constant)
            continue;
        if (!xml_path_evaluate(&records->evaluator, &records->paths[i], record, &result, error))
            return error_context(error, "option \"field.%.80s\"", binding->name);
        put(records, binding->key,
            result != NULL && result->type != XPATH_NODESET
                ? cell_of_scalar(result, arena)
                : cell_of_nodes(&records->fields, result ? result->nodesetval : NULL, binding->value, arena));
        xmlXPathFreeObject(result);
    }
    return true;
}

bool xml_records_add(struct xml_records *records, struct scan *scan, xmlNode *record, struct error *error)
{
    struct arena *arena = &scan->sheet->cell_arena;
    struct xml_fields *fields = &records->fields;

    if (scan->sheet->row_count == 0)
        records->put_bytes = 0;
    xml_fields_list(fields, record);
    if (!put_bound(records, scan, record, error))
        return false;
    for (size_t i = 0; i < fields->count; i++) {
        if (!fields->items[i].taken)
            put(records, fields->items[i].name, xml_fields_cell(fields, &fields->items[i], arena));
    }
    xmlBufferEmpty(records->written);
    if (fields->arena.failed || xmlNodeDump(records->written, record->doc, record, 0, 0) < 0)
        return error_no_memory(error);
    struct text raw = {(const char *)xmlBufferContent(records->written), (size_t)xmlBufferLength(records->written)};
    raw.bytes = arena_copy(arena, raw);
    records->put_bytes += raw.size;
    if (records->put_bytes > MAX_HELD_BYTES)
        return error_too_large(error, "the rows are over the limit of %zu MiB at a time", MAX_HELD_BYTES / MIB);
    return named_row_add(&records->row, scan->sheet, xml_line_of(record), raw, error);
}

void xml_records_free(struct xml_records *records)
{
    for (size_t i = 0; i < records->path_count; i++)
        xml_path_free(&records->paths[i]);
    free(records->paths);
    xml_evaluator_free(&records->evaluator);
    xml_fields_free(&records->fields);
    named_row_free(&records->row);
    xmlBufferFree(records->written);
}
