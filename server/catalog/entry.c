#include "server/catalog/entry.h"

#include "server/flow/schema.h"

size_t entry_count(const struct catalog *catalog)
{
    return catalog->count + catalog->connector_count;
}

static void add_fields(struct catalog_entry *entry, const struct field *fields, uint32_t count)
{
    for (uint32_t i = 0; entry->fields != NULL && i < count; i++) {
        const struct json_item *notes = meta_field(&entry->reader, fields[i].name);
        entry->fields[entry->field_count++] =
            (struct entry_field){fields[i], notes, meta_term(&entry->reader, notes, META_UNIT_KEYS, &entry->arena),
                                 meta_term(&entry->reader, notes, META_MEANING_KEYS, &entry->arena)};
    }
}

static void start(struct catalog_entry *entry, size_t field_count)
{
    meta_read(&entry->reader, entry->meta);
    entry->fields = ARENA_NEW(&entry->arena, struct entry_field, field_count);
}

static void open_connector(struct catalog_entry *entry, const struct connector_spec *spec, const struct table *stream)
{
    *entry = (struct catalog_entry){connector_kind_name(spec->kind), spec->name, connector_option(spec, "description"),
                                    connector_option(spec, "meta"), .stream = spec->into ? spec->into : spec->stream};
    start(entry, stream ? stream->column_count : spec->input_count + spec->output_count);
    if (stream != NULL) {
        add_fields(entry, stream->fields, stream->column_count);
    } else if (spec->kind == CONNECTOR_MODEL) {
        add_fields(entry, spec->inputs, spec->input_count);
        entry->input_count = entry->field_count;
        add_fields(entry, spec->outputs, spec->output_count);
    }
}

void entry_open_model(struct catalog_entry *entry, const struct connector_definition *model)
{
    open_connector(entry, &model->masked, NULL);
}

bool entry_open(struct catalog_entry *entry, const struct catalog *catalog, size_t index)
{
    if (index >= catalog->count) {
        const struct connector_spec *spec = &catalog->connectors[index - catalog->count]->masked;
        const char *stream = spec->into ? spec->into : spec->stream;
        if (spec->kind != CONNECTOR_SOURCE_TYPE)
            open_connector(entry, spec, stream ? catalog_find(catalog, text_of(stream)) : NULL);
        return spec->kind != CONNECTOR_SOURCE_TYPE;
    }
    const struct table *table = catalog->tables[index];
    if (table->kind != TABLE_STREAM || text_starts_with(text_of(table->name), RESERVED_PREFIX))
        return false;
    *entry = (struct catalog_entry){"stream", table->name, table->options.description, table->options.meta,
                                    .time = table->columns[table->time_column].name};
    start(entry, table->column_count);
    add_fields(entry, table->fields, table->column_count);
    return true;
}

bool entry_failed(const struct catalog_entry *entry)
{
    return entry->arena.failed || entry->reader.arena.failed;
}

void entry_free(struct catalog_entry *entry)
{
    json_reader_free(&entry->reader);
    arena_free(&entry->arena);
}

static bool holds(struct text text, struct text word)
{
    for (size_t at = 0; at + word.size <= text.size; at++) {
        if (text_equal_nocase((struct text){text.bytes + at, word.size}, word))
            return true;
    }
    return false;
}

static bool mentions_word(const struct catalog_entry *entry, struct text word)
{
    bool found = holds(text_of(entry->name), word) || (entry->description && holds(text_of(entry->description), word));

    for (uint32_t i = 0; !found && i < entry->field_count; i++) {
        const struct entry_field *field = &entry->fields[i];
        found = holds(text_of(field->field.name), word) || (field->unit && meta_terms_equal(field->unit, word.bytes)) ||
                (field->meaning && meta_terms_equal(field->meaning, word.bytes));
    }
    for (size_t i = 0; !found && i < entry->reader.item_count; i++) {
        const struct json_item *item = &entry->reader.items[i];
        found = (item->kind < JSON_ARRAY || item->depth == entry->reader.listed_depth) && holds(item->text, word);
    }
    return found;
}

bool entry_mentions(const struct catalog_entry *entry, struct text words)
{
    char word[MAX_SEARCH_BYTES + 1];

    while ((words = text_trim(words)).size > 0) {
        size_t size = 0;
        for (; size < MIN(words.size, MAX_SEARCH_BYTES) && !text_is_space(words.bytes[size]); size++)
            word[size] = words.bytes[size];
        word[size] = '\0';
        if (!mentions_word(entry, (struct text){word, size}))
            return false;
        words = (struct text){words.bytes + size, words.size - size};
    }
    return true;
}

static bool may_agree(const char *a, const char *b)
{
    return a == NULL || b == NULL || meta_terms_equal(a, b);
}

const struct entry_field *entry_find_feed(const struct catalog_entry *stream, const struct entry_field *input)
{
    const struct entry_field *found = NULL;

    for (const struct entry_field *field = stream->fields; field < stream->fields + stream->field_count; field++) {
        if (!schema_type_fits(field->field.type, input->field.type) || !may_agree(field->unit, input->unit) ||
            !may_agree(field->meaning, input->meaning))
            continue;
        if (text_is(text_of(field->field.name), input->field.name))
            return field;
        if (found == NULL && field->meaning != NULL && input->meaning != NULL)
            found = field;
    }
    return found;
}
