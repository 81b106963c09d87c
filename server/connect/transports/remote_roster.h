/* The rows that a mirrored result has, by their ids and by their identities. Each change goes into the source's state,
 * joined to the parcel that is offered next. Its key is "row:" and a serial number, and its value the id, a space and
 * the identity. */
#pragma once

#include "base/hash.h"
#include "server/connect/transport.h"

struct member {
    uint64_t serial, id;
    bool current;                               /* the id is from after the last reset */
    struct member *next_alike, *previous_alike; /* with the same identity; the current ones come last */
    struct text identity;
};

/* Starts zeroed but for `source`. A function that returns false or NULL has filled `error`. */
struct roster {
    struct source *source;
    struct hash_table by_serial, by_id; /* all of them; the current ones */
    struct hash_table by_identity;      /* the first of each ring */
    uint64_t last_serial;
    struct buffer value;
};

bool roster_recall(struct roster *roster, struct error *error);
struct member *roster_find_id(const struct roster *roster, uint64_t id);
/* One that is not current, if there is a choice. */
struct member *roster_find_identity(const struct roster *roster, struct text identity);
bool roster_add(struct roster *roster, uint64_t id, struct text identity, struct error *error);
/* Makes it current. */
bool roster_set_id(struct roster *roster, struct member *member, uint64_t id, struct error *error);
void roster_remove(struct roster *roster, struct member *member);
/* For a reset: none is current. */
void roster_outdate(struct roster *roster);
/* Gives each member that is not current, which `visit` may remove. */
bool roster_visit_outdated(struct roster *roster,
                           bool (*visit)(void *context, struct member *member, struct error *error), void *context,
                           struct error *error);
void roster_free(struct roster *roster);
