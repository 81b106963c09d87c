/* Limits wrong passwords for each user name, known or not, and from each address.
 *
 * Each has a place, by a keyed hash, that holds the time when its wrong guesses will all be forgiven. Two may share a
 * place, but nobody can choose to, nor push a name out by trying others. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#define THROTTLE_PLACES 16384

/* Starts zeroed. */
struct throttle {
    unsigned char key[16];
    int64_t forgiven_ns[2][THROTTLE_PLACES];
};

struct attempt {
    uint32_t places[2]; /* of the name and of the address */
};

void throttle_init(struct throttle *throttle);
struct attempt throttle_attempt(const struct throttle *throttle, const char *name, struct text address);
/* Counts it as wrong. Fails, and counts nothing, if there have been too many. */
bool throttle_charge(struct throttle *throttle, const struct attempt *attempt, int64_t now_ns, struct error *error);
/* It was right after all. */
void throttle_refund(struct throttle *throttle, const struct attempt *attempt);
