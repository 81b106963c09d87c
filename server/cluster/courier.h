/* Carries messages between the loop and the subject weir.NAME.nodes, on a thread of its own, because any call of
 * libnats may block. What cannot be sent or taken soon is dropped: each message is repeated anyway. Loop thread only.
 */
#pragma once

#include "base/bounds.h"
#include "base/text.h"
#include "base/workers.h"

#define MAX_COURIER_BYTES (8 * MIB) /* that wait, each way */

struct nats_link;
struct courier;

/* `receive` gets each message of another node, and may send. Borrows all. NULL on failure. */
struct courier *courier_new(struct nats_link *link, struct workers *workers,
                            void (*receive)(void *context, struct text message), void *context, struct error *error);
/* Sends what waits, and polls the workers until it has nothing left with them. Accepts NULL. */
void courier_free(struct courier *courier);

void courier_send(struct courier *courier, struct text message);
/* The largest message that can be sent. */
size_t courier_message_bytes(const struct courier *courier);
/* Since when, by timing_now_ms, it has been listening without a break; 0 while it is not. */
int64_t courier_listening_since_ms(const struct courier *courier);
