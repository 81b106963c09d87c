#include "protocol/formats/xml_guess.h"

#include "protocol/formats/xml_parser.h"

#define MAX_GROUPS 64
#define USUAL_NAMES "row record item entry" /* a record even when there is just one */
#define RIVAL_SHARE 4 /* a second repeated element with a quarter of the first one's nodes makes it ambiguous */
#define LONG_LIST 10

/* The children of one element that share a name. */
struct group {
    const xmlNode *first;
    size_t count, nodes;
    bool has_parts; /* attributes or elements */
};

struct family {
    struct group best, rival; /* the largest, and the largest other one that repeats and has parts */
    size_t group_count, nodes;
};

// NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_XML_DEPTH
static size_t count_nodes(const xmlNode *element)
{
    size_t count = 1;

    for (const xmlAttr *attribute = element->properties; attribute != NULL; attribute = attribute->next)
        count++;
    for (const xmlNode *child = element->children; child != NULL; child = child->next)
        count += child->type == XML_ELEMENT_NODE ? count_nodes(child) : 0;
    return count;
}

static bool is_usual(const struct group *group)
{
    return group->has_parts && text_in(xml_text(group->first->name), USUAL_NAMES);
}

static struct family survey(const xmlNode *parent)
{
    struct group groups[MAX_GROUPS];
    struct family family = {0};
    size_t best = 0;

    for (const xmlNode *child = parent->children; child != NULL; child = child->next) {
        size_t at = 0;
        while (at < family.group_count && !xmlStrEqual(groups[at].first->name, child->name))
            at++;
        if (child->type != XML_ELEMENT_NODE || at == MAX_GROUPS)
            continue;
        if (at == family.group_count)
            groups[family.group_count++] = (struct group){.first = child};
        size_t nodes = count_nodes(child);
        groups[at].count++;
        groups[at].nodes += nodes;
        groups[at].has_parts |= nodes > 1;
        family.nodes += nodes;
    }
    for (size_t i = 0; i < family.group_count; i++) {
        bool alike = is_usual(&groups[i]) == is_usual(&groups[best]);
        best = (alike ? groups[i].nodes > groups[best].nodes : is_usual(&groups[i])) ? i : best;
    }
    for (size_t i = 0; i < family.group_count; i++) {
        if (i == best)
            family.best = groups[i];
        else if (groups[i].has_parts && groups[i].nodes > family.rival.nodes &&
                 (groups[i].count > 1 || groups[i].nodes > LONG_LIST))
            family.rival = groups[i];
    }
    return family;
}

static bool is_list(const struct family *family)
{
    return family->best.count > 1 && (family->best.has_parts || family->group_count == 1);
}

/* The repeated element that holds most of `element`, through any single ones. Its count is 0 if there is none. */
// NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_XML_DEPTH
static struct group find_list(const xmlNode *element)
{
    struct family family = survey(element);

    if (family.group_count == 0 || family.best.nodes * 2 <= family.nodes)
        return (struct group){0};
    if (family.best.count > 1)
        return is_list(&family) ? family.best : (struct group){0};
    return find_list(family.best.first);
}

static bool refuse(const xmlNode *one, const xmlNode *other, struct error *error)
{
    error_fill(error, ERROR_INVALID, "the records may be the elements \"%.60s\" or \"%.60s\"", one->name, other->name);
    return error_hint(error, "set the option records to //%.60s or //%.60s", one->name, other->name);
}

/* Whether the records are to be sought in `family->best`, and are not its parent. */
static bool leads_on(const xmlNode *parent, const struct family *family)
{
    const struct group *best = &family->best;

    if (family->group_count == 0 || is_list(family) || is_usual(best))
        return family->group_count > 0;
    if (best->count > 1 || !best->has_parts)
        return false;
    /* A value with a unit is a field, and <row a="1"/> is a record. */
    bool is_value = xmlFirstElementChild((xmlNode *)best->first) == NULL && best->first->children != NULL;
    if (family->group_count == 1 && (!is_value || parent->properties == NULL))
        return true;
    struct family inner = survey(best->first);
    return (inner.group_count > 0 && is_usual(&inner.best)) ||
           (best->nodes * 2 > family->nodes && find_list(best->first).has_parts);
}

static bool check_choice(const struct family *family, struct error *error)
{
    const struct group *rival = &family->rival;

    if (rival->nodes * RIVAL_SHARE > family->best.nodes && !is_usual(&family->best)) {
        struct group list = rival->count > 1 ? *rival : find_list(rival->first);
        if (list.has_parts && list.nodes * RIVAL_SHARE > family->best.nodes)
            return refuse(family->best.first, list.first, error);
    }
    struct group inner = family->best.count > 1 ? find_list(family->best.first) : (struct group){0};
    return inner.count < LONG_LIST || !inner.has_parts || refuse(family->best.first, inner.first, error);
}

static void append_step(struct buffer *path, const xmlNode *element)
{
    bool has_prefix = element->ns != NULL && element->ns->prefix != NULL;

    buffer_printf(path, "/%s%s%s", has_prefix ? (const char *)element->ns->prefix : "", has_prefix ? ":" : "",
                  element->name);
}

static bool descend(const xmlNode *element, struct buffer *path, struct error *error)
{
    if (text_is(xml_text(element->name), "html")) {
        error_fill(error, ERROR_INVALID, "the input is a web page");
        return error_hint(error, "check its address; to read XHTML, set the option records");
    }
    append_step(path, element);
    for (;;) {
        struct family family = survey(element);
        if (!leads_on(element, &family))
            return true;
        if (!check_choice(&family, error))
            return false;
        element = family.best.first;
        append_step(path, element);
        if (family.best.count > 1 || is_usual(&family.best))
            return true;
    }
}

bool xml_guess_records(struct text start, struct buffer *path, struct error *error)
{
    struct xml_parser parser = {.keeps_text = true, .first_line = 1};
    bool parsed = xml_parser_feed(&parser, start, false, error);
    const xmlNode *root = parsed ? xmlDocGetRootElement(parser.context->myDoc) : NULL;
    bool ok = parsed || error->code != ERROR_UNAVAILABLE; /* other faults are told when the document is read */

    if (root == NULL)
        buffer_append_string(path, "/*");
    else if (root->children == NULL && root->properties == NULL)
        buffer_append_string(path, "/*/*");
    else
        ok = descend(root, path, error);
    xml_parser_free(&parser);
    return ok && (buffer_string(path) != NULL || error_no_memory(error));
}
