/* What the transports of message brokers have in common. Loop thread only, unless it says so. */
#pragma once

#include "server/connect/transport.h"

#define BROKER_TURN_MESSAGES 1000 /* that one source takes in a turn of the loop */
#define BROKER_MAX_HEADERS 100    /* of a message. Later ones are left out */

extern const struct transport mqtt_transport, nats_transport, kafka_transport;

/* Whether the option `start` is 'now', and not 'beginning' or absent. Any thread. */
bool broker_starts_now(const struct connector_spec *spec, bool *now, struct error *error);
/* Whether the options `tls` and `ca` ask for TLS. Any thread. */
bool broker_wants_tls(const struct connector_spec *spec, bool *tls, struct error *error);
/* Fails unless the address has a host, a path and no query, and each header could be sent. `example` is a whole
 * address. Any thread. */
bool broker_check(const struct destination *destination, const char *example, struct error *error);

/* Whether it is a sink whose topic has a `{column}` in it. Any thread. */
bool broker_fills_topic(const struct destination *destination);
/* The message's own topic, or else the address's. */
struct text broker_topic(const struct destination *destination, const struct message *message);

/* Offers a parcel that only sets an entry of the transport's state. Returns what source_offer does. */
uint64_t broker_remember(struct source *source, const char *key, const char *value);
/* An entry that holds a decimal number, or -1. */
int64_t broker_recall_number(struct source *source, const char *key);

/* Ends the shipment at *`held`, which becomes NULL first. `outcome` is NULL for success. The sender may be closed when
 * this returns. */
void broker_finish(struct shipment **held, const struct error *outcome, bool refused);
