#include "server/connect/transports/remote_roster.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define MAX_MEMBERS 2000000
#define KEY_PREFIX "row:"
#define HEX_DIGITS 16

static bool has_identity(const void *item, const void *identity)
{
    return text_equal(((const struct member *)item)->identity, *(const struct text *)identity);
}

struct member *roster_find_id(const struct roster *roster, uint64_t id)
{
    return hash_find(&roster->by_id, hash_integer(id), NULL, NULL);
}

struct member *roster_find_identity(const struct roster *roster, struct text identity)
{
    return hash_find(&roster->by_identity, hash_text(identity), has_identity, &identity);
}

/* Puts it last in its ring. */
static bool join_ring(struct roster *roster, struct member *member)
{
    struct member *first = roster_find_identity(roster, member->identity);

    member->next_alike = first ? first : member;
    member->previous_alike = first ? first->previous_alike : member;
    member->next_alike->previous_alike = member->previous_alike->next_alike = member;
    return first != NULL || hash_add(&roster->by_identity, hash_text(member->identity), member);
}

static void leave_ring(struct roster *roster, struct member *member)
{
    if (roster_find_identity(roster, member->identity) == member) {
        hash_remove(&roster->by_identity, hash_text(member->identity), member);
        if (member->next_alike != member) /* it takes the slot that was freed, so this cannot fail */
            (void)hash_add(&roster->by_identity, hash_text(member->identity), member->next_alike);
    }
    member->next_alike->previous_alike = member->previous_alike;
    member->previous_alike->next_alike = member->next_alike;
}

static bool make_current(struct roster *roster, struct member *member, uint64_t id)
{
    struct member *holder = roster_find_id(roster, id);

    if (holder != NULL) {
        hash_remove(&roster->by_id, hash_integer(id), holder);
        holder->current = false;
    }
    if (member->current)
        hash_remove(&roster->by_id, hash_integer(member->id), member);
    member->id = id;
    return (member->current = hash_add(&roster->by_id, hash_integer(id), member)) && join_ring(roster, member);
}

static struct member *make(struct roster *roster, uint64_t serial, uint64_t id, struct text identity)
{
    struct member *member = calloc(1, sizeof *member + identity.size);

    if (member == NULL || !hash_add(&roster->by_serial, hash_integer(serial), member)) {
        free(member);
        return NULL;
    }
    member->serial = serial;
    member->identity = (struct text){memcpy(member + 1, identity.bytes, identity.size), identity.size};
    roster->last_serial = MAX(roster->last_serial, serial);
    return make_current(roster, member, id) ? member : NULL;
}

static void offer_entry(struct roster *roster, const struct member *member, struct text value)
{
    char key[sizeof KEY_PREFIX + HEX_DIGITS];

    (void)snprintf(key, sizeof key, KEY_PREFIX "%016" PRIx64, member->serial);
    source_offer(roster->source, &(struct parcel){.key = text_of(key), .value = value, .joined = true});
}

static bool save(struct roster *roster, const struct member *member, struct error *error)
{
    buffer_clear(&roster->value);
    buffer_printf(&roster->value, "%016" PRIx64 " ", member->id);
    buffer_append(&roster->value, member->identity.bytes, member->identity.size);
    if (roster->value.failed)
        return error_no_memory(error);
    offer_entry(roster, member, buffer_text(&roster->value));
    return true;
}

bool roster_add(struct roster *roster, uint64_t id, struct text identity, struct error *error)
{
    if (roster->by_serial.count >= MAX_MEMBERS) {
        error_set(error, ERROR_LIMIT, "the query's result has more rows than the limit of %d", MAX_MEMBERS);
        return error_hint(error, "a plain filter of one stream, into a stream, has no such limit");
    }
    const struct member *member = make(roster, roster->last_serial + 1, id, identity);
    return member ? save(roster, member, error) : error_no_memory(error);
}

bool roster_set_id(struct roster *roster, struct member *member, uint64_t id, struct error *error)
{
    bool same = member->id == id;

    leave_ring(roster, member);
    return make_current(roster, member, id) ? same || save(roster, member, error) : error_no_memory(error);
}

void roster_remove(struct roster *roster, struct member *member)
{
    offer_entry(roster, member, (struct text){0});
    leave_ring(roster, member);
    if (member->current)
        hash_remove(&roster->by_id, hash_integer(member->id), member);
    hash_remove(&roster->by_serial, hash_integer(member->serial), member);
    free(member);
}

void roster_outdate(struct roster *roster)
{
    for (size_t i = 0; i < roster->by_id.capacity; i++) {
        if (roster->by_id.slots[i].item != NULL)
            ((struct member *)roster->by_id.slots[i].item)->current = false;
    }
    hash_free(&roster->by_id);
}

bool roster_visit_outdated(struct roster *roster,
                           bool (*visit)(void *context, struct member *member, struct error *error), void *context,
                           struct error *error)
{
    struct member **outdated = calloc(roster->by_serial.count - roster->by_id.count + 1, sizeof(struct member *));
    size_t count = 0;
    bool ok = outdated != NULL || error_no_memory(error);

    for (size_t i = 0; ok && i < roster->by_serial.capacity; i++) {
        struct member *member = roster->by_serial.slots[i].item;
        if (member != NULL && !member->current)
            outdated[count++] = member;
    }
    for (size_t i = 0; ok && i < count; i++)
        ok = visit(context, outdated[i], error);
    free(outdated);
    return ok;
}

static uint64_t read_hex(const char *digits)
{
    char text[HEX_DIGITS + 1] = "";

    return strtoull(memcpy(text, digits, HEX_DIGITS), NULL, 16);
}

static bool recall_member(void *roster, struct text key, struct text value, struct error *error)
{
    if (!text_starts_with(key, KEY_PREFIX) || key.size != strlen(KEY_PREFIX) + HEX_DIGITS || value.size <= HEX_DIGITS)
        return true;
    struct text identity = {value.bytes + HEX_DIGITS + 1, value.size - HEX_DIGITS - 1};
    return make(roster, read_hex(key.bytes + strlen(KEY_PREFIX)), read_hex(value.bytes), identity) != NULL ||
           error_no_memory(error);
}

bool roster_recall(struct roster *roster, struct error *error)
{
    return source_recall_all(roster->source, recall_member, roster, error);
}

void roster_free(struct roster *roster)
{
    for (size_t i = 0; i < roster->by_serial.capacity; i++)
        free(roster->by_serial.slots[i].item);
    hash_free(&roster->by_serial);
    hash_free(&roster->by_id);
    hash_free(&roster->by_identity);
    buffer_free(&roster->value);
}
