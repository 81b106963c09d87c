/* The functions that must remember values: count(DISTINCT), percentiles and json_group_array.
 *
 * A member's key is its window's id, the call's index, and its value as a key; or for JSON, its row's serial. It holds
 * how often it is there; then for a percentile or JSON its value; then for JSON its row's time. */
#include "base/bounds.h"
#include "server/flow/steps/aggregate/aggregate.h"

#include <math.h>
#include <stdlib.h>

#define OWNER_BYTES 16

struct member {
    struct state_entry entry;
    struct sequence_node node; /* by value; for JSON by time and arrival */
    const struct call *call;
    int64_t count;
    struct term term; /* it owns the bytes. Zeroed for count(DISTINCT) */
};

static struct member *member_of(const struct sequence_node *node)
{
    return node ? CONTAINER_OF(node, struct member, node) : NULL;
}

static int compare_members(const struct sequence_node *left, const struct sequence_node *right, const void *context)
{
    const struct term *a = &member_of(left)->term;
    const struct term *b = &member_of(right)->term;

    if (((const struct call *)context)->kind != TALLY_JSON)
        return value_compare(a->value, b->value, COLLATION_BINARY);
    int order = instant_compare(a->time, b->time);
    return order != 0 ? order : a->serial < b->serial ? -1 : 1;
}

static bool enrol(struct aggregation *aggregation, struct tally *tally, struct member *member, const struct term *term)
{
    if (member->call->kind != TALLY_DISTINCT) {
        char *bytes = value_has_bytes(term->value) ? malloc(term->value.size + 1) : NULL;
        if (value_has_bytes(term->value) && bytes == NULL)
            return false;
        member->term = *term;
        if (bytes != NULL)
            member->term.value.bytes = memcpy(bytes, term->value.bytes, term->value.size);
        state_weigh(aggregation->members, &member->entry, term->value.size);
    }
    sequence_insert_sorted(&tally->members, &member->node, compare_members, member->call);
    return true;
}

static void encode(const struct step *step, const struct state_entry *entry, struct buffer *out)
{
    const struct member *member = (const struct member *)entry;

    (void)step;
    encode_integer(out, member->count);
    if (member->call->kind != TALLY_DISTINCT)
        encode_value(out, member->term.value);
    if (member->call->kind == TALLY_JSON)
        encode_instant(out, member->term.time);
}

static bool decode(struct step *step, struct state_entry *entry, struct decoder *in)
{
    struct aggregation *aggregation = (struct aggregation *)step;
    struct member *member = (struct member *)entry;
    struct window *window = window_owning(aggregation, entry, in);
    struct decoder key = {.rest = entry_key(entry)};
    struct term term = {0};

    decode_integer(&key);
    size_t index = (size_t)decode_integer(&key);
    if (window == NULL || key.failed || index >= aggregation->call_count ||
        !call_has_members(&aggregation->calls[index]))
        return in->failed = true;
    member->call = &aggregation->calls[index];
    member->count = decode_integer(in);
    window->tallies[index].count += member->count;
    if (member->call->kind != TALLY_DISTINCT)
        term.value = decode_value(in);
    if (member->call->kind == TALLY_JSON) {
        term.time = decode_instant(in);
        term.serial = decode_integer(&key);
    }
    return enrol(aggregation, &window->tallies[index], member, &term);
}

static void clear(const struct step *step, struct state_entry *entry)
{
    struct value value = ((struct member *)entry)->term.value;

    (void)step;
    if (value_has_bytes(value))
        free((char *)value.bytes);
}

const struct entry_type member_type = {sizeof(struct member), .encode = encode, .decode = decode, .clear = clear};

static struct buffer *begin_key(struct aggregation *aggregation, const struct window *window, size_t index)
{
    aggregation->entry_key.size = 0;
    encode_integer(&aggregation->entry_key, window->id);
    encode_integer(&aggregation->entry_key, (int64_t)index);
    return &aggregation->entry_key;
}

static bool add_under_key(struct aggregation *aggregation, struct window *window, size_t index, const struct term *term,
                          int64_t count)
{
    struct tally *tally = &window->tallies[index];
    struct text key = buffer_text(&aggregation->entry_key);
    struct member *member = state_find(aggregation->members, key);

    if (aggregation->entry_key.failed)
        return false;
    if (member == NULL) {
        if ((member = state_add(aggregation->members, key)) == NULL)
            return false;
        member->call = &aggregation->calls[index];
        if (!enrol(aggregation, tally, member, term))
            return false;
    }
    tally->count += count;
    member->count += count;
    state_touch(aggregation->members, &member->entry);
    if (member->count == 0) {
        sequence_remove(&tally->members, &member->node);
        state_remove(aggregation->members, &member->entry);
    }
    return true;
}

bool members_add(struct aggregation *aggregation, struct window *window, size_t index, const struct term *term,
                 int64_t count)
{
    struct buffer *key = begin_key(aggregation, window, index);

    if (aggregation->calls[index].kind == TALLY_JSON)
        encode_integer(key, term->serial);
    else
        encode_key(key, term->value, aggregation->calls[index].collation);
    return add_under_key(aggregation, window, index, term, count);
}

bool members_merge(struct aggregation *aggregation, struct window *window, size_t index, const struct tally *other)
{
    for (const struct sequence_node *node = sequence_at(&other->members, 0); node; node = sequence_next(node)) {
        const struct member *member = member_of(node);
        struct text key = entry_key(&member->entry);
        buffer_append(begin_key(aggregation, window, index), key.bytes + OWNER_BYTES, key.size - OWNER_BYTES);
        if (!add_under_key(aggregation, window, index, &member->term, member->count))
            return false;
    }
    return true;
}

void members_clear(struct aggregation *aggregation, struct tally *tally)
{
    for (struct sequence_node *node = NULL; (node = sequence_dismantle(&tally->members)) != NULL;)
        state_remove(aggregation->members, &member_of(node)->entry);
}

static double number_of(const struct sequence_node *node)
{
    struct value value = member_of(node)->term.value;

    return value.kind == VALUE_INTEGER ? (double)value.integer : value.real;
}

/* Interpolates between the two nearest values. */
static struct value percentile_of(const struct tally *tally, double fraction)
{
    double place = fraction * (double)(tally->count - 1);
    int64_t rank = (int64_t)place;
    double share = place - (double)rank;
    bool all_differ = sequence_count(&tally->members) == (size_t)tally->count;
    const struct sequence_node *node = sequence_at(&tally->members, all_differ ? (size_t)rank : 0);
    int64_t through = all_differ ? rank + 1 : member_of(node)->count;

    for (; through <= rank; through += member_of(node)->count)
        node = sequence_next(node);
    double low = number_of(node);
    if (share == 0 || through > rank + 1)
        return value_real(low);
    double high = number_of(sequence_next(node));
    double between = isfinite(high - low) ? low + (high - low) * share : low * (1 - share) + high * share;
    return isnan(between) ? value_null() : value_real(between);
}

bool members_read(const struct tally *tally, struct call *call, struct value *value)
{
    struct buffer *json = &call->result;

    *value = value_integer((int64_t)sequence_count(&tally->members));
    if (call->kind == TALLY_PERCENTILE)
        *value = tally->count == 0 ? value_null() : percentile_of(tally, call->fraction);
    if (call->kind != TALLY_JSON)
        return true;
    json->size = 0;
    buffer_append_byte(json, '[');
    for (const struct sequence_node *node = sequence_at(&tally->members, 0); node; node = sequence_next(node)) {
        struct value element = member_of(node)->term.value;
        if (json->size + element.size + 2 > MAX_ROW_BYTES)
            return false;
        buffer_append_string(json, json->size > 1 ? "," : "");
        buffer_append(json, element.bytes, element.size);
    }
    buffer_append_byte(json, ']');
    *value = value_text(buffer_text(json));
    return true;
}
