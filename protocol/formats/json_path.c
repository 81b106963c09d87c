#include "protocol/formats/json_path.h"

#include "base/number.h"

static int64_t count_children(const struct json_reader *reader, const struct json_item *node)
{
    int64_t count = 0;

    JSON_EACH_PART(child, reader, node)
        count++;
    return count;
}

static const struct json_item *find_member(const struct json_reader *reader, const struct json_item *node,
                                           struct text name)
{
    const struct json_item *alike = NULL;

    JSON_EACH_PART(child, reader, node) {
        if (text_equal(child->key, name))
            return child;
        if (alike == NULL && text_equal_nocase(child->key, name))
            alike = child;
    }
    return alike;
}

static const struct json_item *find_element(const struct json_reader *reader, const struct json_item *node,
                                            int64_t index)
{
    index += index < 0 ? count_children(reader, node) : 0;
    JSON_EACH_PART(child, reader, node) {
        if (index-- == 0)
            return child;
    }
    return NULL;
}

const struct json_item *json_path_find(const struct json_path *path, const struct json_reader *reader,
                                       const struct json_item *node)
{
    for (uint32_t i = 0; i < path->count && node != NULL; i++) {
        const struct json_selector *selector = path->segments[i].selectors;
        if (selector->kind == SELECT_NAME)
            node = node->kind == JSON_OBJECT ? find_member(reader, node, selector->name) : NULL;
        else
            node = node->kind == JSON_ARRAY ? find_element(reader, node, selector->start) : NULL;
    }
    return node;
}

static int compare_numbers(struct text a, struct text b)
{
    int64_t whole_a = 0;
    int64_t whole_b = 0;
    double real_a = 0;
    double real_b = 0;

    if (number_parse_integer(a, &whole_a) && number_parse_integer(b, &whole_b))
        return (whole_a > whole_b) - (whole_a < whole_b);
    (void)number_parse_real(a, &real_a);
    (void)number_parse_real(b, &real_b);
    return (real_a > real_b) - (real_a < real_b);
}

/* Only numbers and strings have an order. Arrays and objects are equal when they are written alike. */
static bool compare(enum json_test test, const struct json_item *a, const struct json_item *b)
{
    if (a == NULL || b == NULL || a->kind != b->kind)
        return a == b && test != TEST_LESS;
    int order = a->kind == JSON_NUMBER ? compare_numbers(a->text, b->text)
                                       : memcmp(a->text.bytes, b->text.bytes, MIN(a->text.size, b->text.size));
    if (order == 0 && a->kind != JSON_NUMBER)
        order = (a->text.size > b->text.size) - (a->text.size < b->text.size);
    if (order == 0)
        return test != TEST_LESS;
    return order < 0 && test != TEST_EQUAL && (a->kind == JSON_NUMBER || a->kind == JSON_STRING);
}

static const struct json_item *value_of(const struct json_operand *operand, const struct json_child *child)
{
    return operand->literal ? operand->literal : json_path_find(&operand->path, child->reader, child->node);
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by the length of a path
static bool holds(const struct json_filter *filter, const struct json_child *child)
{
    switch (filter->test) {
    case TEST_OR:
        return holds(filter->left, child) || holds(filter->right, child);
    case TEST_AND:
        return holds(filter->left, child) && holds(filter->right, child);
    case TEST_NOT:
        return !holds(filter->left, child);
    case TEST_EXISTS:
        return value_of(&filter->operands[0], child) != NULL;
    default:
        return compare(filter->test, value_of(&filter->operands[0], child), value_of(&filter->operands[1], child));
    }
}

static bool is_in_slice(const struct json_selector *slice, int64_t index, int64_t count)
{
    int64_t start = slice->start < 0 ? slice->start + count : slice->start;
    int64_t end = slice->end < 0 ? slice->end + count : slice->end;

    if (slice->step > 0) {
        start = MAX(start, 0);
        return index >= start && (!slice->has_end || index < end) && (index - start) % slice->step == 0;
    }
    start = slice->has_start ? MIN(start, count - 1) : count - 1;
    return slice->step < 0 && index <= start && (!slice->has_end || index > end) && (start - index) % slice->step == 0;
}

static bool takes(const struct json_selector *selector, const struct json_child *child)
{
    switch (selector->kind) {
    case SELECT_NAME:
        return child->key != NULL && text_equal_nocase(*child->key, selector->name);
    case SELECT_INDEX:
        return child->key == NULL && child->index == selector->start + (selector->start < 0 ? child->siblings : 0);
    case SELECT_SLICE:
        return child->key == NULL && is_in_slice(selector, child->index, child->siblings);
    case SELECT_FILTER:
        return child->node != NULL && holds(selector->filter, child);
    default:
        return true;
    }
}

json_states json_path_step(const struct json_path *path, json_states states, const struct json_child *child)
{
    json_states next = 0;

    for (uint32_t i = 0; i < path->count; i++) {
        json_states state = states & (JSON_AT_ROOT << i);
        next |= path->segments[i].descends ? state : 0;
        for (const struct json_selector *at = path->segments[i].selectors; state != 0 && at != NULL; at = at->next)
            next |= takes(at, child) ? state << 1 : 0;
    }
    return next;
}

static bool has_selector(const struct json_path *path, json_states states, bool (*fits)(const struct json_selector *))
{
    for (uint32_t i = 0; i < path->count; i++) {
        for (const struct json_selector *at = path->segments[i].selectors; at != NULL; at = at->next) {
            if (((states >> i) & 1) && fits(at))
                return true;
        }
    }
    return false;
}

static bool counts_from_end(const struct json_selector *selector)
{
    return selector->start < 0 || selector->end < 0 || selector->step < 0;
}

static bool is_filter(const struct json_selector *selector)
{
    return selector->kind == SELECT_FILTER;
}

bool json_path_needs_count(const struct json_path *path, json_states states)
{
    return has_selector(path, states, counts_from_end);
}

bool json_path_needs_value(const struct json_path *path, json_states states)
{
    return has_selector(path, states, is_filter);
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_JSON_DEPTH
bool json_path_walk(const struct json_path *path, const struct json_reader *reader, const struct json_item *node,
                    json_states states, json_visit_fn *visit, void *context)
{
    struct json_child child = {.reader = reader};

    if (states == 0)
        return true;
    if (!visit(context, node, states))
        return false;
    if (states == JSON_AT_ROOT << path->count)
        return true;
    child.siblings = json_path_needs_count(path, states) ? count_children(reader, node) : 0;
    JSON_EACH_PART(part, reader, node) {
        child.node = part;
        child.key = node->kind == JSON_OBJECT ? &child.node->key : NULL;
        if (!json_path_walk(path, reader, child.node, json_path_step(path, states, &child), visit, context))
            return false;
        child.index++;
    }
    return true;
}
