#include "protocol/formats/xml_parser.h"

#include <libxml/SAX2.h>
#include <libxml/parserInternals.h>

#define MAX_EXPANSION 10 /* entities may add so many times the document's size, and a MiB */

static struct xml_parser *parser_of(void *context)
{
    return ((xmlParserCtxt *)context)->_private;
}

static int64_t current_line(const struct xml_parser *parser)
{
    return parser->first_line - 1 + xmlSAX2GetLineNumber(parser->context);
}

static void refuse(struct xml_parser *parser, enum error_code code, const char *fault, const xmlChar *name)
{
    if (parser->error.code == ERROR_NONE)
        error_fill(&parser->error, code, "line %lld: %s%.80s", (long long)current_line(parser), fault,
                   xml_text(name).bytes);
    xmlStopParser(parser->context);
}

/* Only well-formedness counts. But an entity that a DTD elsewhere might declare would leave a hole in the text. */
static void on_error(void *context, xmlError *fault)
{
    struct xml_parser *parser = parser_of(context);

    if (parser->error.code != ERROR_NONE)
        return;
    struct text message = text_trim(text_of(fault->message ? fault->message : ""));
    if (fault->code == XML_ERR_NO_MEMORY && strstr(message.bytes, "huge") == NULL) {
        (void)error_no_memory(&parser->error);
        return;
    }
    if (fault->level != XML_ERR_FATAL && fault->code != XML_WAR_UNDECLARED_ENTITY && fault->code != XML_ERR_NO_MEMORY)
        return;
    if (fault->code == XML_ERR_DOCUMENT_EMPTY)
        message = text_of("the text does not start with an element");
    if (fault->code == XML_ERR_DOCUMENT_END && (parser->depth > 0 || parser->node_count == 0))
        message = text_of("the file ends before its root element does");
    error_fill(&parser->error, ERROR_INVALID, "bad XML on line %lld: %.*s", (long long)current_line(parser),
               (int)MIN(strcspn(message.bytes, "\n"), message.size), message.bytes);
    text_mend_utf8(parser->error.message, strlen(parser->error.message));
    if (fault->code == XML_ERR_DOCUMENT_END && parser->depth == 0 && parser->node_count > 0)
        error_fill_hint(&parser->error, "a document has one root, so put an element around all the records");
    if (fault->code == XML_ERR_INVALID_CHAR)
        error_fill_hint(&parser->error, "if the file is not UTF-8, set the option encoding");
}

/* An entity may only stand for plain text, so none can grow by naming others. */
static void on_entity(void *context, const xmlChar *name, int type, const xmlChar *public_id, const xmlChar *system_id,
                      xmlChar *content)
{
    if (public_id != NULL || system_id != NULL)
        refuse(parser_of(context), ERROR_INVALID, "an external entity is never read: ", name);
    else if (type != XML_INTERNAL_GENERAL_ENTITY || strpbrk(xml_text(content).bytes, "&<") != NULL)
        refuse(parser_of(context), ERROR_LIMIT,
               "an entity is past the limit of plain text, without markup or other entities: ", name);
    else
        xmlSAX2EntityDecl(context, name, type, NULL, NULL, content);
}

static xmlEntity *find_entity(void *context, const xmlChar *name)
{
    struct xml_parser *parser = parser_of(context);
    xmlEntity *entity = xmlGetDocEntity(parser->context->myDoc, name);

    parser->expanded_bytes += entity != NULL ? (size_t)entity->length : 0;
    if (parser->expanded_bytes <= MIB + MAX_EXPANSION * parser->fed_bytes)
        return entity;
    refuse(parser, ERROR_LIMIT, "entities expand past the limit of 10 times the document: ", name);
    return NULL;
}

static void note_namespace(struct xml_parser *parser, const xmlChar *prefix, const xmlChar *uri)
{
    for (uint32_t i = 0; i < parser->namespace_count; i++) {
        if (xmlStrEqual(parser->namespaces[i].prefix, prefix) &&
            (prefix != NULL || xmlStrEqual(parser->namespaces[i].uri, uri)))
            return;
    }
    if (parser->namespace_count < MAX_XML_NAMESPACES && uri != NULL)
        parser->namespaces[parser->namespace_count++] = (struct xml_namespace){prefix, uri};
}

static bool is_dropped(const struct xml_parser *parser, const xmlChar *uri)
{
    for (uint32_t i = 0; i < parser->namespace_count; i++) {
        if (parser->namespaces[i].prefix == NULL && xmlStrEqual(parser->namespaces[i].uri, uri))
            return true;
    }
    return xmlStrEqual(uri, parser->root_uri);
}

bool xml_parser_drops_prefix(const struct xml_parser *parser, struct text prefix)
{
    for (uint32_t i = 0; i < parser->namespace_count; i++) {
        if (text_equal(xml_text(parser->namespaces[i].prefix), prefix))
            return is_dropped(parser, parser->namespaces[i].uri);
    }
    return false;
}

/* The parser is at the end of a start tag, all of which is still in its buffer. */
static int64_t line_of_start_tag(const struct xml_parser *parser)
{
    const xmlParserInput *input = parser->context->input;
    int64_t line = current_line(parser);

    for (const xmlChar *at = input->cur; at > input->base && at[-1] != '<'; at--)
        line -= at[-1] == '\n';
    return line;
}

static void on_start(void *context, const xmlChar *name, const xmlChar *prefix, const xmlChar *uri, int namespace_count,
                     const xmlChar **namespaces, int attribute_count, int defaulted_count, const xmlChar **attributes)
{
    struct xml_parser *parser = parser_of(context);
    const xmlNode *parent = parser->context->node;

    if (parser->depth == MAX_XML_DEPTH) {
        refuse(parser, ERROR_LIMIT, "XML is nested deeper than the limit of 200 levels", NULL);
        return;
    }
    if (parser->depth++ == 0)
        parser->root_uri = uri;
    for (size_t i = 0; i < (size_t)namespace_count; i++)
        note_namespace(parser, namespaces[2 * i], namespaces[2 * i + 1]);
    xmlSAX2StartElementNs(context, name, prefix, uri, namespace_count, namespaces, attribute_count, defaulted_count,
                          attributes);
    xmlNode *element = parser->context->node;
    if (element == parent) {
        refuse(parser, ERROR_UNAVAILABLE, "out of memory", NULL);
        return;
    }
    if (prefix == NULL || is_dropped(parser, uri))
        element->ns = NULL;
    element->_private =
        (void *)(intptr_t)line_of_start_tag(parser); // NOLINT(performance-no-int-to-ptr): `line` has 16 bits
    parser->node_count += 1 + (size_t)attribute_count;
    if (parser->opened != NULL && !parser->opened(parser, element))
        xmlStopParser(parser->context);
}

static void on_end(void *context, const xmlChar *name, const xmlChar *prefix, const xmlChar *uri)
{
    struct xml_parser *parser = parser_of(context);
    xmlNode *element = parser->context->node;

    xmlSAX2EndElementNs(context, name, prefix, uri);
    if (parser->closed != NULL && parser->error.code == ERROR_NONE && !parser->closed(parser, element))
        xmlStopParser(parser->context);
    parser->depth--;
}

static void on_text(void *context, const xmlChar *text, int size)
{
    /* The text of an entity is parsed once, in a context of its own, and kept for every use. */
    if (parser_of(context)->keeps_text || context != parser_of(context)->context)
        xmlSAX2Characters(context, text, size);
}

static void say_nothing(void *context, const char *format, ...)
{
    (void)context, (void)format;
}

static bool start(struct xml_parser *parser)
{
    xmlSAXHandler handler = {.initialized = XML_SAX2_MAGIC,
                             .startDocument = xmlSAX2StartDocument,
                             .internalSubset = xmlSAX2InternalSubset,
                             .entityDecl = on_entity,
                             .getEntity = find_entity,
                             .startElementNs = on_start,
                             .endElementNs = on_end,
                             .characters = on_text,
                             .ignorableWhitespace = on_text,
                             .serror = on_error};

    xmlInitParser();
    parser->context = xmlCreatePushParserCtxt(&handler, NULL, NULL, 0, NULL);
    if (parser->context == NULL)
        return false;
    parser->context->_private = parser;
    (void)xmlCtxtUseOptions(parser->context,
                            XML_PARSE_NONET | XML_PARSE_NOENT | XML_PARSE_NOCDATA | XML_PARSE_IGNORE_ENC);
    return true;
}

bool xml_parser_feed(struct xml_parser *parser, struct text text, bool last, struct error *error)
{
    xmlSetGenericErrorFunc(NULL, say_nothing); /* for this thread; the default writes to standard error */
    if (parser->context == NULL && !start(parser))
        return error_no_memory(error);
    parser->fed_bytes += text.size;
    (void)xmlParseChunk(parser->context, text.bytes, (int)text.size, last);
    if (!parser->context->wellFormed || parser->context->disableSAX)
        refuse(parser, ERROR_INVALID, "the XML is not well formed", NULL);
    if (parser->error.code != ERROR_NONE)
        *error = parser->error;
    return parser->error.code == ERROR_NONE;
}

void xml_parser_free(struct xml_parser *parser)
{
    if (parser->context == NULL)
        return;
    xmlFreeDoc(parser->context->myDoc);
    xmlFreeParserCtxt(parser->context);
    parser->context = NULL;
}

int64_t xml_line_of(const xmlNode *node)
{
    while (node != NULL && node->type != XML_ELEMENT_NODE)
        node = node->parent;
    return node ? (intptr_t)node->_private : 1;
}
