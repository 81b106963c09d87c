/* XPath over a parser's tree, with the prefixes that its document has declared so far. */
#pragma once

#include "base/buffer.h"
#include "protocol/formats/xml_parser.h"

#include <libxml/xpath.h>

#define MAX_XML_STEPS 60

/* Starts zeroed but for `parser`, and must not move. */
struct xml_evaluator {
    const struct xml_parser *parser;
    xmlXPathContext *context;
    uint32_t namespace_count; /* that the context knows */
    struct buffer text;
};

/* Starts zeroed but for `text`. */
struct xml_path {
    const char *text;
    xmlXPathCompExpr *compiled;
    uint32_t namespace_count; /* when it was compiled */
};

/* Fails for a path that is not XPath. */
bool xml_path_compile(struct xml_evaluator *evaluator, struct xml_path *path, struct error *error);
/* The caller frees *result, which is NULL when the path has a prefix that the document has not declared. */
bool xml_path_evaluate(struct xml_evaluator *evaluator, struct xml_path *path, xmlNode *node, xmlXPathObject **result,
                       struct error *error);
void xml_path_free(struct xml_path *path);
void xml_evaluator_free(struct xml_evaluator *evaluator);

/* Whether a path needs no more than the node that it starts from, what is inside it, and its ancestors' attributes. */
bool xml_path_is_local(const char *text);

/* A path that is followed while the document is parsed: names and *, parted by / or //. */
struct xml_steps {
    struct {
        struct text prefix, name;
        bool descends;
    } items[MAX_XML_STEPS];
    uint32_t count;
    const char *predicate; /* on the last step, with its brackets, or NULL */
};

/* False for a path of any other kind. One that does not start with a slash may start anywhere. Borrows `text`. */
bool xml_steps_parse(const char *text, struct xml_steps *steps);
/* Bit N of the states says that the first N steps lead here. The document has the states 1. A name without a prefix
 * matches in any namespace. */
uint64_t xml_steps_follow(const struct xml_steps *steps, const struct xml_parser *parser, uint64_t parent_states,
                          const xmlNode *element);
