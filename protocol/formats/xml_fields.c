#include "protocol/formats/xml_fields.h"

#include "base/json.h"

#include <stdlib.h>

#define SCHEMA_INSTANCE_URI "http://www.w3.org/2001/XMLSchema-instance"
#define MAX_COMPARED_SIBLINGS 64

void xml_fields_add_value(struct xml_fields *fields, struct xml_field *field, const xmlNode *node)
{
    struct xml_value *value = ARENA_NEW(&fields->arena, struct xml_value, 1);

    if (value == NULL)
        return;
    value->node = node;
    *(field->last ? &field->last->next : &field->first) = value;
    field->last = value;
}

/* Under the name built so far. */
static void add(struct xml_fields *fields, const xmlNode *node)
{
    struct text name = buffer_text(&fields->name);
    size_t at = fields->count;

    while (at > 0 && (fields->items[at - 1].name.size != name.size || !text_equal(fields->items[at - 1].name, name)))
        at--;
    if (at == 0 && fields->count <= MAX_COLUMNS) {
        name.bytes = arena_copy(&fields->arena, name);
        if (name.bytes == NULL || !ARRAY_RESERVE(fields->items, fields->capacity, fields->count + 1)) {
            fields->arena.failed = true;
            return;
        }
        fields->items[fields->count++] = (struct xml_field){.name = name};
        at = fields->count;
    }
    if (at > 0)
        xml_fields_add_value(fields, &fields->items[at - 1], node);
}

static size_t extend_name(struct xml_fields *fields, const xmlChar *part)
{
    size_t size = fields->name.size;

    if (size > MAX_NAME_BYTES)
        return size;
    if (size > 0)
        buffer_append_byte(&fields->name, '_');
    buffer_append_string(&fields->name, (const char *)part);
    return size;
}

static bool is_schema_attribute(const xmlAttr *attribute)
{
    return attribute->ns != NULL && text_equal(xml_text(attribute->ns->href), text_of(SCHEMA_INSTANCE_URI));
}

/* As media:title has beside title. */
static bool has_namesake(const xmlNode *element)
{
    size_t left = element->ns != NULL && element->ns != element->parent->ns ? MAX_COMPARED_SIBLINGS : 0;

    for (const xmlNode *other = element->parent->children; other != NULL && left > 0; other = other->next, left--) {
        if (other->type == XML_ELEMENT_NODE && xmlStrEqual(other->name, element->name) &&
            (other->ns == NULL || !xmlStrEqual(other->ns->href, element->ns->href)))
            return true;
    }
    return false;
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_XML_DEPTH
static void list_element(struct xml_fields *fields, const xmlNode *element, bool is_record)
{
    bool has_elements = false;
    bool has_text = false;
    bool has_attributes = false;

    for (const xmlAttr *attribute = element->properties; attribute != NULL; attribute = attribute->next) {
        if (is_schema_attribute(attribute))
            continue;
        size_t size = extend_name(fields, attribute->name);
        add(fields, (const xmlNode *)attribute);
        fields->name.size = size;
        has_attributes = true;
    }
    for (const xmlNode *child = element->children; child != NULL; child = child->next) {
        has_elements |= child->type == XML_ELEMENT_NODE;
        has_text = has_text || (child->type == XML_TEXT_NODE && !xmlIsBlankNode(child));
    }
    if (has_text || (!has_elements && !has_attributes && !is_record)) {
        size_t size = is_record ? extend_name(fields, element->name) : fields->name.size;
        add(fields, element);
        fields->name.size = size;
    }
    /* Elements amid text are its markup. */
    for (const xmlNode *child = has_text && !is_record ? NULL : element->children; child != NULL; child = child->next) {
        size_t size = fields->name.size;
        if (child->type != XML_ELEMENT_NODE)
            continue;
        if (has_namesake(child) && child->ns->prefix != NULL)
            (void)extend_name(fields, child->ns->prefix);
        (void)extend_name(fields, child->name);
        list_element(fields, child, false);
        fields->name.size = size;
    }
}

void xml_fields_list(struct xml_fields *fields, const xmlNode *record)
{
    arena_reset(&fields->arena);
    buffer_clear(&fields->name);
    fields->count = 0;
    if (record->type == XML_ELEMENT_NODE) {
        list_element(fields, record, true);
    } else {
        buffer_append_string(&fields->name,
                             record->type == XML_ATTRIBUTE_NODE ? (const char *)record->name : BARE_VALUE_NAME);
        add(fields, record);
    }
    fields->arena.failed |= fields->name.failed;
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_XML_DEPTH
static void append_text(struct buffer *out, const xmlNode *node)
{
    if (node->type == XML_TEXT_NODE) {
        buffer_append_string(out, xml_text(node->content).bytes);
        return;
    }
    for (const xmlNode *child = node->children; child != NULL; child = child->next) {
        if (child->type == XML_TEXT_NODE || child->type == XML_ELEMENT_NODE)
            append_text(out, child);
    }
}

static struct text text_of_node(struct xml_fields *fields, const xmlNode *node)
{
    buffer_clear(&fields->text);
    append_text(&fields->text, node);
    fields->arena.failed |= fields->text.failed;
    return text_trim(buffer_text(&fields->text));
}

static bool is_nil(const xmlNode *node)
{
    for (const xmlAttr *at = node->type == XML_ELEMENT_NODE ? node->properties : NULL; at != NULL; at = at->next) {
        if (is_schema_attribute(at) && text_is(xml_text(at->name), "nil") && at->children != NULL)
            return text_in(xml_text(at->children->content), "true 1");
    }
    return false;
}

struct cell xml_fields_cell(struct xml_fields *fields, const struct xml_field *field, struct arena *arena)
{
    if (field->first == NULL || (field->first->next == NULL && is_nil(field->first->node)))
        return (struct cell){"", 0, field->first ? CELL_NULL : CELL_ABSENT};
    if (field->first->next == NULL) {
        struct text text = text_of_node(fields, field->first->node);
        return (struct cell){arena_copy(arena, text), (uint32_t)text.size, CELL_PLAIN};
    }
    buffer_clear(&fields->list);
    for (const struct xml_value *value = field->first; value != NULL && fields->list.size <= MAX_ROW_BYTES;
         value = value->next) {
        buffer_append_byte(&fields->list, value == field->first ? '[' : ',');
        json_append_string(&fields->list, text_of_node(fields, value->node));
    }
    buffer_append_byte(&fields->list, ']');
    fields->arena.failed |= fields->list.failed;
    return (struct cell){arena_copy(arena, buffer_text(&fields->list)), (uint32_t)fields->list.size, CELL_ARRAY};
}

void xml_fields_free(struct xml_fields *fields)
{
    free(fields->items);
    arena_free(&fields->arena);
    buffer_free(&fields->name);
    buffer_free(&fields->text);
    buffer_free(&fields->list);
}
