/* JSONPath, as RFC 9535 has it, without functions or `$` inside a filter. Nodes are selected once each, in the
 * document's order. */
#pragma once

#include "protocol/formats/json_reader.h"

#define MAX_PATH_SEGMENTS 60
#define MAX_PATH_ITEMS 1000000 /* values in one record that a path looks into */

enum json_selector_kind { SELECT_NAME, SELECT_INDEX, SELECT_ALL, SELECT_SLICE, SELECT_FILTER };

struct json_selector {
    enum json_selector_kind kind;
    struct text name;
    int64_t start, end, step; /* an index is `start` */
    bool has_start, has_end;
    const struct json_filter *filter;
    struct json_selector *next;
};

struct json_segment {
    struct json_selector *selectors;
    bool descends;
};

struct json_path {
    struct json_segment *segments;
    uint32_t count;
    bool singular; /* names and indexes alone, so it selects one node at most */
    bool lists;    /* it has a wildcard, a slice or a list of selectors */
};

enum json_test { TEST_OR, TEST_AND, TEST_NOT, TEST_EXISTS, TEST_EQUAL, TEST_LESS, TEST_AT_MOST };

struct json_operand {
    struct json_path path;           /* singular */
    const struct json_item *literal; /* or NULL */
};

struct json_filter {
    enum json_test test;
    const struct json_filter *left, *right;
    struct json_operand operands[2];
};

/* The leading "$" may be "@", or be left out with its dot. The path borrows from `text` and lives in `arena`. */
bool json_path_parse(struct text text, struct arena *arena, struct json_path *path, struct error *error);

/* In the functions below, a node is an item of `reader`, which has listed all that the path can reach. */

/* What a singular path selects, or NULL. A name that no member has exactly matches in any letter case. */
const struct json_item *json_path_find(const struct json_path *path, const struct json_reader *reader,
                                       const struct json_item *node);

/* A walk down a document carries a set of states: bit N says that the first N segments lead to this node. */
typedef uint64_t json_states;
#define JSON_AT_ROOT ((json_states)1)

/* A member or an element, as far as it is known. */
struct json_child {
    const struct text *key; /* NULL for an element */
    int64_t index, siblings;
    const struct json_reader *reader; /* these two are NULL until its value has been read */
    const struct json_item *node;
};

static inline bool json_path_selects(const struct json_path *path, json_states states)
{
    return (states >> path->count) & 1;
}

/* The states of a child, from its parent's. Names match in any letter case. */
json_states json_path_step(const struct json_path *path, json_states states, const struct json_child *child);
/* Whether the step from a node in these states needs `siblings`, or needs the child's value. */
bool json_path_needs_count(const struct json_path *path, json_states states);
bool json_path_needs_value(const struct json_path *path, json_states states);

/* Told of each node that has a state. Returns false to end the walk. */
typedef bool json_visit_fn(void *context, const struct json_item *node, json_states states);
/* Walks `node` and what is inside it. False if `visit` ended that. */
bool json_path_walk(const struct json_path *path, const struct json_reader *reader, const struct json_item *node,
                    json_states states, json_visit_fn *visit, void *context);
