/* The fields that an XML record has without any option: its attributes, its own text, and the elements inside it, whose
 * names are joined by "_". */
#pragma once

#include "base/buffer.h"
#include "protocol/formats/named_row.h"
#include "protocol/formats/xml_parser.h"

struct xml_value {
    const xmlNode *node;
    struct xml_value *next;
};

struct xml_field {
    struct text name;
    struct xml_value *first, *last;
    bool taken; /* by an option */
};

/* Starts zeroed. What is listed lasts until the next record. */
struct xml_fields {
    struct xml_field *items; /* one more than MAX_COLUMNS at most */
    size_t count, capacity;
    struct arena arena; /* its `failed` says that memory ran out */
    struct buffer name, text, list;
};

void xml_fields_list(struct xml_fields *fields, const xmlNode *record);
/* Adds a value to one that need not be listed. */
void xml_fields_add_value(struct xml_fields *fields, struct xml_field *field, const xmlNode *node);
/* The text of the field's node without the white space around it, or a JSON array of those when it has several. */
struct cell xml_fields_cell(struct xml_fields *fields, const struct xml_field *field, struct arena *arena);
void xml_fields_free(struct xml_fields *fields);
