#include "server/catalog/graph.h"

#include "base/json.h"
#include "server/catalog/entry.h"
#include "store/sql/url.h"
#include "store/stream_definition.h"

/* A user's meta cannot replace these members. */
#define ENTRY_KEYS "@id @type id type kind name description time stream versions fields inputs outputs feeds"
#define FIELD_KEYS "name type " META_UNIT_KEYS " " META_MEANING_KEYS

/* "unit" is a prefix, so it cannot be a property too. */
static const char terms[] =
    "\"@vocab\":\"urn:weir:\",\"name\":\"schema:name\",\"description\":\"schema:description\","
    "\"hasUnit\":{\"@id\":\"qudt:hasUnit\",\"@type\":\"@id\"},\"unitText\":\"schema:unitText\","
    "\"meaning\":{\"@id\":\"schema:propertyID\",\"@type\":\"@id\"},"
    "\"sameAs\":{\"@id\":\"owl:sameAs\",\"@type\":\"@id\"},\"inputs\":{\"@container\":\"@set\"},"
    "\"outputs\":{\"@container\":\"@set\"},\"fields\":{\"@container\":\"@set\"}";

static void append_item(struct buffer *out, const struct json_item *item)
{
    if (item->kind == JSON_STRING)
        json_append_string(out, item->text);
    else
        buffer_append(out, item->text.bytes, item->text.size);
}

static void append_other_members(struct buffer *out, const struct json_reader *reader, const struct json_item *object,
                                 const char *taken)
{
    JSON_EACH_PART(member, reader, object) {
        if (text_in(member->key, taken))
            continue;
        buffer_append_byte(out, ',');
        json_append_string(out, member->key);
        buffer_append_byte(out, ':');
        append_item(out, member);
    }
}

static void append_fields(struct buffer *out, const char *key, const struct catalog_entry *entry, uint32_t first,
                          uint32_t end)
{
    buffer_printf(out, ",\"%s\":[", key);
    for (uint32_t i = first; i < end; i++) {
        const struct entry_field *field = &entry->fields[i];
        buffer_append_string(out, i > first ? ",{\"name\":" : "{\"name\":");
        json_append_string(out, text_of(field->field.name));
        json_append_member(out, "type", type_name(field->field.type));
        json_append_member(out, field->unit && strchr(field->unit, ':') ? "hasUnit" : "unitText", field->unit);
        json_append_member(out, "meaning", field->meaning);
        if (field->notes != NULL)
            append_other_members(out, &entry->reader, field->notes, FIELD_KEYS);
        buffer_append_byte(out, '}');
    }
    buffer_append_byte(out, ']');
}

/* The entry's id is the path of its definition. Its types are Weir's own for its kind, and then the user's. */
static void append_identity(struct buffer *out, const struct catalog_entry *entry, const struct json_item *meta)
{
    const struct json_item *types = json_member(&entry->reader, meta, "@type type");
    const struct json_item *id = json_member(&entry->reader, meta, "@id id");

    buffer_printf(out, "{\"@id\":\"/v1/%ss/", entry->kind);
    url_append_encoded(out, text_of(entry->name));
    buffer_printf(out, "\",\"@type\":[\"urn:weir:%c%s\"", entry->kind[0] - 'a' + 'A', entry->kind + 1);
    for (const struct json_item *type = types; types != NULL && type < json_item_after(&entry->reader, types); type++) {
        if (type->kind == JSON_STRING) {
            buffer_append_byte(out, ',');
            append_item(out, type);
        }
    }
    buffer_append_byte(out, ']');
    if (id != NULL && id->kind == JSON_STRING && json_member(&entry->reader, meta, "sameAs") == NULL) {
        buffer_append_string(out, ",\"sameAs\":");
        append_item(out, id);
    }
}

static void append_versions(struct buffer *out, const struct catalog *catalog, const char *stream)
{
    bool any = false;

    for (size_t i = 0; i < catalog->version_count; i++) {
        if (!text_is(text_of(stream), catalog->versions[i]->version->stream))
            continue;
        buffer_append_string(out, any ? "," : ",\"versions\":[");
        json_append_string(out, text_of(catalog->versions[i]->name));
        any = true;
    }
    buffer_append_string(out, any ? "]" : "");
}

static void append_feeds(struct buffer *out, const struct catalog_entry *stream, const struct catalog_entry *model)
{
    buffer_append_string(out, ",\"feeds\":[");
    for (uint32_t i = 0; i < model->input_count; i++) {
        buffer_append_string(out, i > 0 ? ",{\"input\":" : "{\"input\":");
        json_append_string(out, text_of(model->fields[i].field.name));
        json_append_member(out, "field", entry_find_feed(stream, &model->fields[i])->field.name);
        buffer_append_byte(out, '}');
    }
    buffer_append_byte(out, ']');
}

static void append_entry(struct buffer *out, const struct catalog *catalog, const struct catalog_entry *entry,
                         const struct catalog_entry *model)
{
    const struct json_item *meta = entry->reader.item_count > 0 ? entry->reader.items : NULL;
    const struct json_item *description = json_member(&entry->reader, meta, "description");

    append_identity(out, entry, meta);
    json_append_member(out, "kind", entry->kind);
    json_append_member(out, "name", entry->name);
    json_append_member(out, "description", entry->description);
    if (entry->description == NULL && description != NULL) {
        buffer_append_string(out, ",\"description\":");
        append_item(out, description);
    }
    json_append_member(out, "time", entry->time);
    json_append_member(out, "stream", entry->stream);
    if (strcmp(entry->kind, "model") == 0) {
        append_fields(out, "inputs", entry, 0, entry->input_count);
        append_fields(out, "outputs", entry, entry->input_count, entry->field_count);
    } else {
        append_fields(out, "fields", entry, 0, entry->field_count);
    }
    if (entry->time != NULL)
        append_versions(out, catalog, entry->name);
    if (model != NULL)
        append_feeds(out, entry, model);
    if (meta != NULL)
        append_other_members(out, &entry->reader, meta, ENTRY_KEYS);
    buffer_append_byte(out, '}');
}

static bool passes(const struct catalog_entry *entry, const struct graph_filter *filter,
                   const struct catalog_entry *model)
{
    bool kept =
        (filter->kind == NULL || text_is(text_of(filter->kind), entry->kind)) && (model == NULL || entry->time != NULL);

    for (uint32_t i = 0; kept && model != NULL && i < model->input_count; i++)
        kept = entry_find_feed(entry, &model->fields[i]) != NULL;
    return kept && (filter->words == NULL || entry_mentions(entry, text_of(filter->words)));
}

static void append_graph(struct buffer *out, const struct catalog *catalog, const struct graph_filter *filter,
                         const struct catalog_entry *model)
{
    const char *separator = "\n";
    struct catalog_entry entry;

    buffer_printf(out, "{\"@context\":{%s", terms);
    for (const struct meta_prefix *prefix = meta_prefixes; prefix->name != NULL; prefix++)
        json_append_member(out, prefix->name, prefix->iri);
    buffer_append_string(out, "},\"@graph\":[");
    for (size_t i = 0; i < entry_count(catalog); i++) {
        if (!entry_open(&entry, catalog, i))
            continue;
        if (passes(&entry, filter, model)) {
            buffer_append_string(out, separator);
            append_entry(out, catalog, &entry, model);
            separator = ",\n";
        }
        out->failed = out->failed || entry_failed(&entry);
        entry_free(&entry);
    }
    buffer_append_string(out, "]}\n");
}

bool graph_write(const struct catalog *catalog, const struct graph_filter *filter, struct buffer *out,
                 struct error *error)
{
    const struct connector_definition *definition =
        filter->feeds ? catalog_find_connector(catalog, CONNECTOR_MODEL, text_of(filter->feeds)) : NULL;
    struct catalog_entry model = {0};

    if (filter->kind != NULL && !text_in(text_of(filter->kind), ENTRY_KINDS))
        return error_set(error, ERROR_INVALID, "kind must be stream, source, sink or model");
    if (filter->words != NULL && strlen(filter->words) > MAX_SEARCH_BYTES)
        return error_set(error, ERROR_LIMIT, "a search is limited to %d bytes", MAX_SEARCH_BYTES);
    if (filter->feeds != NULL && definition == NULL)
        return error_set(error, ERROR_NOT_FOUND, "no such model: %.80s", filter->feeds);
    if (definition != NULL)
        entry_open_model(&model, definition);
    append_graph(out, catalog, filter, definition ? &model : NULL);
    bool ok = !out->failed && !entry_failed(&model);
    entry_free(&model);
    return ok || error_no_memory(error);
}
