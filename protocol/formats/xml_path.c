#include "protocol/formats/xml_path.h"

#include <libxml/xpathInternals.h>

/* All the evaluations for one document may take so many of libxml2's steps. */
#define FREE_OPERATIONS 20000000
#define OPERATIONS_PER_BYTE 50

static bool is_name_byte(char c)
{
    return (unsigned char)c >= 0x80 || text_is_digit(c) || (text_lower(c) >= 'a' && text_lower(c) <= 'z') || c == '_' ||
           c == '-' || c == '.';
}

static struct text take_name(const char **at)
{
    struct text name = {*at, 0};

    for (; is_name_byte(**at); ++*at)
        name.size++;
    return name;
}

/* Takes off the prefixes whose elements the parser has put in no namespace. Attributes keep theirs. */
static const char *drop_prefixes(struct xml_evaluator *evaluator, const char *at)
{
    struct buffer *out = &evaluator->text;
    bool of_attribute = false;

    buffer_clear(out);
    while (*at != '\0') {
        struct text token = take_name(&at);
        const char *closing = token.size == 0 && (*at == '\'' || *at == '"') ? strchr(at + 1, *at) : NULL;
        if (token.size == 0) {
            token.size = closing ? (size_t)(closing - at) + 1 : text_starts_with(text_of(at), "::") ? 2 : 1;
            at += token.size;
        } else if (at[0] == ':' && at[1] != ':' && !of_attribute && xml_parser_drops_prefix(evaluator->parser, token)) {
            at++;
            continue;
        }
        of_attribute = text_in(token, "@ attribute") || (of_attribute && text_is(token, "::"));
        buffer_append(out, token.bytes, token.size);
    }
    return buffer_string(out);
}

static void keep_error(void *context, xmlError *fault)
{
    (void)context, (void)fault; /* it is in the context's lastError */
}

static bool prepare(struct xml_evaluator *evaluator)
{
    const struct xml_parser *parser = evaluator->parser;

    if (evaluator->context == NULL && (evaluator->context = xmlXPathNewContext(NULL)) == NULL)
        return false;
    evaluator->context->error = keep_error;
    evaluator->context->opLimit = FREE_OPERATIONS + OPERATIONS_PER_BYTE * parser->fed_bytes;
    xmlResetError(&evaluator->context->lastError);
    for (; evaluator->namespace_count < parser->namespace_count; evaluator->namespace_count++) {
        const struct xml_namespace *namespace = &parser->namespaces[evaluator->namespace_count];
        if (namespace->prefix != NULL && xmlXPathRegisterNs(evaluator->context, namespace->prefix, namespace->uri) != 0)
            return false;
    }
    return true;
}

static bool refuse(const struct xml_evaluator *evaluator, const struct xml_path *path, struct error *error)
{
    const xmlError *fault = &evaluator->context->lastError;

    if (fault->code == XML_ERR_NO_MEMORY || fault->code == XML_XPATH_MEMORY_ERROR)
        return error_no_memory(error);
    if (evaluator->context->opCount >= evaluator->context->opLimit) {
        error_fill(error, ERROR_LIMIT, "the XPath \"%.80s\" is past the limit of work for one document", path->text);
        return error_hint(error, "start it from the record, as in ../name, and not with //");
    }
    error_fill(error, ERROR_INVALID, "\"%.80s\" is not XPath 1.0%s", path->text,
               path->text[0] == '$' ? ", and the input is XML" : "");
    return error_hint(error, "paths are like //item, title, @id, . and ../@name");
}

bool xml_path_compile(struct xml_evaluator *evaluator, struct xml_path *path, struct error *error)
{
    if (!prepare(evaluator))
        return error_no_memory(error);
    if (path->compiled != NULL && path->namespace_count == evaluator->namespace_count)
        return true;
    const char *text = drop_prefixes(evaluator, path->text);
    if (text == NULL)
        return error_no_memory(error);
    xml_path_free(path);
    path->compiled = xmlXPathCtxtCompile(evaluator->context, (const xmlChar *)text);
    path->namespace_count = evaluator->namespace_count;
    return path->compiled != NULL || refuse(evaluator, path, error);
}

bool xml_path_evaluate(struct xml_evaluator *evaluator, struct xml_path *path, xmlNode *node, xmlXPathObject **result,
                       struct error *error)
{
    *result = NULL;
    if (!xml_path_compile(evaluator, path, error))
        return false;
    evaluator->context->doc = node->doc;
    evaluator->context->node = node;
    *result = xmlXPathCompiledEval(path->compiled, evaluator->context);
    return *result != NULL || evaluator->context->lastError.code == XML_XPATH_UNDEF_PREFIX_ERROR ||
           refuse(evaluator, path, error);
}

void xml_path_free(struct xml_path *path)
{
    xmlXPathFreeCompExpr(path->compiled);
    path->compiled = NULL;
}

void xml_evaluator_free(struct xml_evaluator *evaluator)
{
    xmlXPathFreeContext(evaluator->context);
    buffer_free(&evaluator->text);
}

static void skip_qualified_name(const char **at)
{
    (void)take_name(at);
    if ((*at)[0] == ':' && is_name_byte((*at)[1]))
        ++*at, (void)take_name(at);
}

static bool is_ancestors_attribute(const char *at)
{
    while (text_starts_with(text_of(at), "../"))
        at += strlen("../");
    if (text_starts_with(text_of(at), "ancestor::")) {
        at += strlen("ancestor::");
        skip_qualified_name(&at);
        at += *at == '/';
    }
    if (*at++ != '@')
        return false;
    skip_qualified_name(&at);
    return *at == '\0';
}

bool xml_path_is_local(const char *text)
{
    if (is_ancestors_attribute(text))
        return true;
    for (const char *at = text; (at = strchr(at, '/')) != NULL; at++) {
        if (at == text || (!is_name_byte(at[-1]) && strchr("])*/", at[-1]) == NULL))
            return false;
    }
    return strstr(text, "..") == NULL && strstr(text, "::") == NULL && strstr(text, "id(") == NULL;
}

/* One that goes by position needs the siblings. */
static bool is_local_predicate(const char *text)
{
    return strchr(text + 1, '[') == NULL && strchr(text, ']') == text + strlen(text) - 1 && xml_path_is_local(text) &&
           (text[1] == '@' || strpbrk(text, "=<>") != NULL) && strstr(text, "position") == NULL &&
           strstr(text, "last") == NULL;
}

bool xml_steps_parse(const char *text, struct xml_steps *steps)
{
    const char *at = text;

    for (steps->count = 0; (*at == '/' || at == text) && steps->count < MAX_XML_STEPS; steps->count++) {
        size_t slashes = strspn(at, "/");
        struct text prefix = text_of("");
        at += slashes;
        struct text name = take_name(&at);
        if (*at == ':' && name.size > 0) {
            prefix = name;
            at++;
            name = take_name(&at);
        }
        if (name.size == 0 && *at == '*')
            name = (struct text){at++, 1};
        if (slashes > 2 || name.size == 0 || name.bytes[0] == '.')
            return false;
        steps->items[steps->count].prefix = prefix;
        steps->items[steps->count].name = name;
        steps->items[steps->count].descends = slashes != 1;
    }
    steps->predicate = *at == '[' ? at : NULL;
    return *at == '\0' || (*at == '[' && is_local_predicate(at));
}

static bool has_prefix(const struct xml_parser *parser, const xmlNode *element, struct text prefix)
{
    if (element->ns == NULL)
        return xml_parser_drops_prefix(parser, prefix);
    for (uint32_t i = 0; i < parser->namespace_count; i++) {
        if (text_equal(xml_text(parser->namespaces[i].prefix), prefix) &&
            xmlStrEqual(parser->namespaces[i].uri, element->ns->href))
            return true;
    }
    return text_equal(xml_text(element->ns->prefix), prefix);
}

uint64_t xml_steps_follow(const struct xml_steps *steps, const struct xml_parser *parser, uint64_t parent_states,
                          const xmlNode *element)
{
    struct text name = xml_text(element->name);
    uint64_t states = 0;

    for (uint32_t i = 0; i < steps->count; i++) {
        uint64_t state = parent_states & (UINT64_C(1) << i);
        states |= steps->items[i].descends ? state : 0;
        if (state != 0 && (steps->items[i].name.bytes[0] == '*' || text_equal_nocase(steps->items[i].name, name)) &&
            (steps->items[i].prefix.size == 0 || has_prefix(parser, element, steps->items[i].prefix)))
            states |= state << 1;
    }
    return states;
}
