/* GROUP BY, DISTINCT, and aggregates of all rows. A group that rows have touched is passed on once, when it settles. */
#include "base/list.h"
#include "notify/operators/aggregate.h"
#include "notify/operators/held.h"

#include <stdlib.h>

/* All groups together keep this many times the spare rows for each min or max, and each keeps at least this share. */
#define DEPTH_FACTOR 16
#define LEAST_DEPTH_SHARE 256

struct group {
    struct keyed keyed;
    struct list link; /* while it is unsettled */
    int64_t row_count;
    struct value *last; /* its own row as it was passed on; before that, only what its first row carried */
    bool shown;
    struct accumulator accumulators[];
};

/* Of a DISTINCT call. Its key is the accumulator's address and the value. */
struct seen {
    struct keyed keyed;
    int64_t count;
};

struct grouping {
    struct node node;
    struct hash_table groups;
    struct hash_table seen;
    struct list unsettled;
    struct buffer key;
    struct value *row, *kept;
};

static uint32_t own_width(const struct group_step *step)
{
    return step->carried_count + step->call_count;
}

/* Under the key that was made last. `row` is NULL for the group of no rows. */
static struct group *add_group(struct grouping *grouping, const struct value *row)
{
    const struct group_step *step = &grouping->node.step->group;
    size_t *bytes = &grouping->node.bytes;
    struct group *group = keyed_add(&grouping->groups, buffer_text(&grouping->key),
                                    sizeof *group + step->call_count * sizeof(struct accumulator), bytes);

    for (uint32_t i = 0; i < step->carried_count; i++)
        grouping->row[i] = row ? row[step->carried[i]] : value_null();
    if (group == NULL || (group->last = held_new(0, grouping->row, step->carried_count, bytes)) == NULL)
        return NULL;
    list_append(&grouping->unsettled, &group->link);
    return group;
}

static void clear_group(struct grouping *grouping, struct group *group)
{
    const struct group_step *step = &grouping->node.step->group;

    for (uint32_t i = 0; i < step->call_count; i++)
        accumulator_clear(&group->accumulators[i], &step->calls[i], &grouping->node.bytes);
    held_free(group->last, &grouping->node.bytes);
}

static bool group_open(struct node *node, struct pass *pass)
{
    struct grouping *grouping = (struct grouping *)node;
    const struct group_step *step = &node->step->group;
    uint32_t widest = 0;

    list_init(&grouping->unsettled);
    for (uint32_t i = 0; i < step->call_count; i++)
        widest = MAX(widest, step->calls[i].order.width);
    if ((grouping->row = calloc(own_width(step) + widest + 1, sizeof *grouping->row)) == NULL)
        return pass_no_memory(pass);
    grouping->kept = grouping->row + own_width(step);
    return !step->always || add_group(grouping, NULL) != NULL || pass_no_memory(pass);
}

/* Sets *counts if the value is the first of its kind to come, or the last to leave. */
static bool see(struct grouping *grouping, const struct accumulator *accumulator, struct key_part argument,
                const struct value *row, int weight, bool *counts)
{
    uintptr_t owner = (uintptr_t)accumulator;

    *counts = false;
    if (!row_make_key(&grouping->key, row, &argument, 1))
        return true;
    buffer_append(&grouping->key, &owner, sizeof owner);
    struct text key = buffer_text(&grouping->key);
    struct seen *seen = keyed_find(&grouping->seen, key);
    if (grouping->key.failed ||
        (seen == NULL && (seen = keyed_add(&grouping->seen, key, sizeof *seen, &grouping->node.bytes)) == NULL))
        return false;
    *counts = seen->count == 0 || seen->count + weight == 0;
    if ((seen->count += weight) == 0)
        keyed_remove(&grouping->seen, seen, &grouping->node.bytes);
    return true;
}

static bool group_take(struct node *node, uint32_t side, const struct value *row, int weight, struct pass *pass)
{
    struct grouping *grouping = (struct grouping *)node;
    const struct group_step *step = &node->step->group;
    uint64_t spare = pass->limits.spare_rows;

    (void)side;
    row_make_key(&grouping->key, row, step->keys, step->key_count);
    struct group *group = keyed_find(&grouping->groups, buffer_text(&grouping->key));
    if (grouping->key.failed || (group == NULL && (group = add_group(grouping, row)) == NULL))
        return pass_no_memory(pass);
    if ((group->row_count += weight) < 0)
        return pass_stop(pass, CIRCUIT_RELOAD);
    if (!list_linked(&group->link))
        list_append(&grouping->unsettled, &group->link);
    uint64_t share = MAX(spare * DEPTH_FACTOR / grouping->groups.count, 1 + spare / LEAST_DEPTH_SHARE);
    struct accumulation accumulation = {pass, &node->bytes, MIN(share, 1 + spare), grouping->kept};
    for (uint32_t i = 0; i < step->call_count; i++) {
        const struct aggregate_call *call = &step->calls[i];
        bool counts = true;
        if (call->distinct && !see(grouping, &group->accumulators[i], call->argument, row, weight, &counts))
            return pass_no_memory(pass);
        if (counts && !accumulator_take(&group->accumulators[i], call, row, weight, &accumulation))
            return false;
    }
    return true;
}

static bool show(struct grouping *grouping, struct group *group, struct pass *pass)
{
    const struct group_step *step = &grouping->node.step->group;
    struct value *row = grouping->row;

    for (uint32_t i = 0; i < step->carried_count; i++)
        row[i] = group->row_count > 0 ? group->last[i] : value_null();
    for (uint32_t i = 0; i < step->call_count; i++) {
        if (!accumulator_read(&group->accumulators[i], &step->calls[i], &row[step->carried_count + i], row, pass))
            return false;
    }
    if (group->shown && values_identical(row, group->last, own_width(step)))
        return true;
    struct value *last = held_new(0, row, own_width(step), &grouping->node.bytes);
    if (last == NULL)
        return pass_no_memory(pass);
    if (group->shown)
        node_emit(&grouping->node, group->last, -1);
    node_emit(&grouping->node, last, 1);
    held_free(group->last, &grouping->node.bytes);
    group->last = last;
    group->shown = true;
    return true;
}

static bool group_settle(struct node *node, bool *more, struct pass *pass)
{
    struct grouping *grouping = (struct grouping *)node;

    while (!list_empty(&grouping->unsettled) && !(*more = node_is_full(node))) {
        struct group *group = CONTAINER_OF(list_shift(&grouping->unsettled), struct group, link);
        if (group->row_count > 0 || node->step->group.always) {
            if (!show(grouping, group, pass))
                return false;
            continue;
        }
        if (group->shown)
            node_emit(node, group->last, -1);
        clear_group(grouping, group);
        keyed_remove(&grouping->groups, group, &node->bytes);
    }
    return true;
}

static void group_close(struct node *node)
{
    struct grouping *grouping = (struct grouping *)node;

    for (size_t i = 0; i < grouping->groups.capacity; i++) {
        if (grouping->groups.slots[i].item != NULL)
            clear_group(grouping, grouping->groups.slots[i].item);
    }
    keyed_clear(&grouping->groups, &node->bytes);
    keyed_clear(&grouping->seen, &node->bytes);
    buffer_free(&grouping->key);
    free(grouping->row);
}

const struct operator_type group_operator = {
    "group", sizeof(struct grouping), group_open, group_take, group_settle, NULL, group_close};
