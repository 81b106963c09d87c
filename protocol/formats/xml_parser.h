/* Builds a libxml2 tree from UTF-8 that comes in pieces. It reads nothing but that text, and bounds depth and entities.
 *
 * Elements that have no prefix, or are in the root's namespace, are put in no namespace. XPath 1.0 has no default
 * namespace, and this is what lets "//entry/title" find them. */
#pragma once

#include "base/bounds.h"
#include "base/error.h"
#include "base/text.h"

#include <libxml/parser.h>

#define MAX_XML_DEPTH MAX_JSON_DEPTH
#define MAX_XML_NAMESPACES 256

/* The text lasts as long as the parser. */
struct xml_namespace {
    const xmlChar *prefix; /* NULL for a default one */
    const xmlChar *uri;
};

/* Starts zeroed but for the first four members, and must not move. */
struct xml_parser {
    /* Either may be NULL. They fail by filling `error`. `closed` may unlink and free its element. */
    bool (*opened)(struct xml_parser *parser, xmlNode *element);
    bool (*closed)(struct xml_parser *parser, xmlNode *element);
    bool keeps_text;    /* may change between elements */
    int64_t first_line; /* that the text starts on */

    xmlParserCtxt *context; /* its myDoc is the tree so far */
    uint32_t depth;         /* of the element opened or closed, from 1 */
    size_t fed_bytes, expanded_bytes;
    size_t node_count;                                   /* of elements and attributes so far */
    struct xml_namespace namespaces[MAX_XML_NAMESPACES]; /* each prefix as it was first declared */
    uint32_t namespace_count;
    const xmlChar *root_uri;
    struct error error;
};

/* With `last`, the document must end here. After a failure the parser is of no more use. */
bool xml_parser_feed(struct xml_parser *parser, struct text text, bool last, struct error *error);
/* Whether the elements that have this prefix were put in no namespace. */
bool xml_parser_drops_prefix(const struct xml_parser *parser, struct text prefix);
void xml_parser_free(struct xml_parser *parser);

/* The line that a node's element starts on. */
int64_t xml_line_of(const xmlNode *node);

static inline struct text xml_text(const xmlChar *string)
{
    return text_of(string ? (const char *)string : "");
}
