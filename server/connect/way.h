/* One address of a sink or model, and the sender that reaches it. */
#pragma once

#include "server/connect/connector.h"
#include "server/connect/transport.h"

struct way {
    struct address address;
    struct destination destination;
    const struct sender_type *type;
    void *sender;           /* NULL until it is needed */
    uint64_t preamble_hash; /* of what its connection began with */
    int64_t closed_until_ms;
};

/* Fills the zeroed *way, which must not move, and opens nothing. NULL on failure. */
const struct transport *way_find(struct site *site, const struct connector_definition *definition, uint32_t index,
                                 struct arena *arena, struct way *way, struct error *error);
/* Closes its sender, if it has one. */
void way_close(struct way *way);
/* Drops the shipment that is in flight. The sender stays open if it can do that. */
void way_give_up(struct way *way);
