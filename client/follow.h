/* Keeps a collection's copy current, on one connection after another: applies each push whole, and tells the callbacks
 * of pushes, progress and staleness. */
#pragma once

#include "client/collection.h"

/* The `connected`, `reply`, `lost` and `refused` of a collection's member_type. */
bool follow_open(struct member *member, struct error *error);
bool follow_take_reply(struct member *member, const Weir__Wire__Reply *reply, struct error *error);
bool follow_outlast_loss(struct member *member, const struct error *reason);
bool follow_outlast_refusal(struct member *member, const struct error *reason);

/* Asks the server to send no more, if it has the collection open. */
void follow_close(struct member *member);
