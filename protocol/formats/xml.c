/* The XML format. With a simple path, each record becomes a row when it closes and is then freed, as is every element
 * outside the records. Any other path is evaluated at the end, on the whole tree. */
#include "protocol/formats/xml_guess.h"
#include "protocol/formats/xml_record.h"

#define FED_BYTES (64 * KIB) /* at a time */
#define RECORDS_SHARE 4      /* records that were guessed must be a quarter of the document */
#define MAX_TREE_BYTES (32 * MIB)
#define MAX_TREE_NODES 2000000 /* elements and attributes */

struct xml {
    struct xml_parser parser;
    struct xml_records records;
    struct scan *scan;
    const char *path; /* to the records, given or found. NULL at first */
    struct buffer found, full_path;
    struct xml_path selection; /* all of the path, or just its predicate when it streams */
    bool streams;
    bool answered; /* the path has come to an element, or the document is rightly without one */
    size_t record_nodes;

    struct xml_steps steps;
    uint64_t states[MAX_XML_DEPTH + 1];
    bool just_opened; /* no element has started or ended inside the open one */
    uint32_t open_records;
    size_t bytes_before, nodes_before; /* the outermost open record */
};

static bool is_record(const struct xml *xml)
{
    return (xml->states[xml->parser.depth] >> xml->steps.count) & 1;
}

static bool opened(struct xml_parser *parser, xmlNode *element)
{
    struct xml *xml = CONTAINER_OF(parser, struct xml, parser);

    xml->states[parser->depth] = xml_steps_follow(&xml->steps, parser, xml->states[parser->depth - 1], element);
    xml->just_opened = true;
    if (is_record(xml) && xml->open_records++ == 0) {
        xml->bytes_before = parser->fed_bytes;
        xml->nodes_before = parser->node_count;
        parser->keeps_text = true;
    }
    return true;
}

static bool take_record(struct xml *xml, xmlNode *element, struct error *error)
{
    xmlXPathObject *result = NULL;

    xml->answered = true;
    if (xml->selection.text == NULL)
        return xml_records_add(&xml->records, xml->scan, element, error);
    if (!xml_path_evaluate(&xml->records.evaluator, &xml->selection, element, &result, error))
        return false;
    bool passes = result != NULL && xmlXPathCastToBoolean(result);
    xmlXPathFreeObject(result);
    return !passes || xml_records_add(&xml->records, xml->scan, element, error);
}

static bool closed(struct xml_parser *parser, xmlNode *element)
{
    struct xml *xml = CONTAINER_OF(parser, struct xml, parser);
    struct error error;

    if (is_record(xml) && !take_record(xml, element, &error)) {
        parser->error = error;
        return false;
    }
    if (is_record(xml) && --xml->open_records == 0) {
        xml->record_nodes += parser->node_count - xml->nodes_before + 1;
        parser->keeps_text = false;
    }
    /* The element that would hold the records is there, as in a feed without news. */
    xml->answered |= xml->steps.count > 1 && !xml->steps.items[xml->steps.count - 1].descends && xml->just_opened &&
                     ((xml->states[parser->depth] >> (xml->steps.count - 1)) & 1);
    xml->just_opened = false;
    if (xml->open_records == 0 && parser->depth > 1) {
        xmlUnlinkNode(element);
        xmlFreeNode(element);
    }
    return true;
}

static bool choose_way(struct xml *xml, bool fields_are_local, struct error *error)
{
    xml->streams = fields_are_local && xml_steps_parse(xml->path, &xml->steps);
    xml->parser.keeps_text = !xml->streams;
    xml->states[0] = 1;
    if (xml->streams) {
        xml->parser.opened = opened;
        xml->parser.closed = closed;
        if (xml->steps.predicate == NULL)
            return true;
        buffer_printf(&xml->full_path, "self::*%s", xml->steps.predicate);
    } else {
        bool is_relative = strchr("/(.$", xml->path[0]) == NULL;
        buffer_printf(&xml->full_path, "%s%s", is_relative ? "//" : "", xml->path);
    }
    if ((xml->selection.text = buffer_string(&xml->full_path)) == NULL)
        return error_no_memory(error);
    return xml_path_compile(&xml->records.evaluator, &xml->selection, error) ||
           error_context(error, "option \"records\"");
}

static bool start(struct scan *scan, struct text input, struct error *error)
{
    struct xml *xml = scan->state;
    bool fields_are_local = true;

    if (scan->options->delimiter != 0 || scan->options->header != HEADER_EXPECTED) {
        error_fill(error, ERROR_INVALID, "the options delimiter and header are for CSV, but the input is XML");
        return error_hint(error, "leave them out, or set format=csv");
    }
    if (scan->options->records == NULL &&
        !xml_guess_records((struct text){input.bytes, MIN(input.size, XML_GUESSED_BYTES)}, &xml->found, error))
        return false;
    xml->path = scan->options->records ? scan->options->records : xml->found.bytes;
    xml->parser.first_line = scan->line;
    xml->records.evaluator.parser = &xml->parser;
    return xml_records_start(&xml->records, scan->options, &fields_are_local, error) &&
           choose_way(xml, fields_are_local, error);
}

static bool check_size(const struct xml *xml, struct error *error)
{
    size_t bytes = xml->parser.fed_bytes - xml->bytes_before;
    bool too_many = xml->parser.node_count - xml->nodes_before > MAX_TREE_NODES;

    if (xml->open_records > 0 && (too_many || bytes > MAX_ROW_BYTES)) {
        (void)error_too_large(error, "a record at \"%.80s\" is over the limit of %zu MiB or %d nodes", xml->path,
                              MAX_ROW_BYTES / MIB, MAX_TREE_NODES);
        return error_hint(error, "set the option records to the elements that repeat");
    }
    if (xml->streams || (!too_many && bytes <= MAX_TREE_BYTES))
        return true;
    (void)error_too_large(error, "these paths need the whole document, which is over the limit of %zu MiB or %d nodes",
                          MAX_TREE_BYTES / MIB, MAX_TREE_NODES);
    return error_hint(
        error, "give records as names and slashes, and keep fields inside the record or on its ancestors' attributes");
}

static bool xml_next(struct scan *scan, struct text input, bool last, size_t *size, struct error *error)
{
    struct xml *xml = scan->state;

    xml->scan = scan;
    for (; xml->path == NULL && *size < input.size && text_is_space(input.bytes[*size]); ++*size)
        scan->line += input.bytes[*size] == '\n';
    if (*size > 0 || (xml->path == NULL && scan->options->records == NULL && !last && input.size < XML_GUESSED_BYTES))
        return true;
    if (xml->path == NULL && !start(scan, input, error))
        return false;
    *size = MIN(input.size, FED_BYTES);
    return xml_parser_feed(&xml->parser, (struct text){input.bytes, *size}, false, error) && check_size(xml, error);
}

static bool take_selected(struct xml *xml, struct error *error)
{
    xmlXPathObject *result = NULL;
    bool ok = xml_path_evaluate(&xml->records.evaluator, &xml->selection, (xmlNode *)xml->parser.context->myDoc,
                                &result, error) ||
              error_context(error, "option \"records\"");
    const xmlNodeSet *nodes = result != NULL && result->type == XPATH_NODESET ? result->nodesetval : NULL;

    for (int i = 0; ok && nodes != NULL && i < nodes->nodeNr; i++) {
        xmlElementType type = nodes->nodeTab[i]->type;
        if (type != XML_ELEMENT_NODE && type != XML_ATTRIBUTE_NODE && type != XML_TEXT_NODE)
            continue;
        xml->answered = true;
        ok = xml_records_add(&xml->records, xml->scan, nodes->nodeTab[i], error);
    }
    xmlXPathFreeObject(result);
    return ok;
}

static bool xml_finish(struct scan *scan, struct error *error)
{
    struct xml *xml = scan->state;

    xml->scan = scan;
    if (xml->path == NULL)
        return true;
    if (!xml_parser_feed(&xml->parser, text_of(""), true, error) || (!xml->streams && !take_selected(xml, error)))
        return false;
    if (scan->options->records == NULL && xml->streams && xml->parser.fed_bytes > XML_GUESSED_BYTES &&
        xml->record_nodes * RECORDS_SHARE < xml->parser.node_count) {
        error_fill(error, ERROR_INVALID,
                   "the document starts with records at \"%.80s\", but most of it is something else", xml->path);
        return error_hint(error, "set the option records");
    }
    if (xml->answered || xml->parser.node_count == 1)
        return true;
    error_fill(error, ERROR_INVALID, "the path \"%.200s\" of the option records selects nothing", xml->path);
    return error_hint(error, "write names and prefixes as the document does, as in //item");
}

static void xml_free(void *state)
{
    struct xml *xml = state;

    xml_path_free(&xml->selection);
    xml_records_free(&xml->records);
    xml_parser_free(&xml->parser);
    buffer_free(&xml->found);
    buffer_free(&xml->full_path);
}

const struct format xml_format = {
    .name = "xml", .state_size = sizeof(struct xml), .next = xml_next, .finish = xml_finish, .free = xml_free};
