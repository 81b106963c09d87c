#include "server/auth/throttle.h"

#include "base/instant.h"
#include "base/role.h"

#include <sodium.h>

static const struct {
    int64_t burst, interval_ns;
} rates[] = {{5, 12 * NS_PER_SECOND}, {20, 3 * NS_PER_SECOND}};

void throttle_init(struct throttle *throttle)
{
    crypto_shorthash_keygen(throttle->key);
}

static uint32_t place_of(const struct throttle *throttle, const void *bytes, size_t size)
{
    uint64_t hash = 0;

    crypto_shorthash((unsigned char *)&hash, bytes, size, throttle->key);
    return hash % THROTTLE_PLACES;
}

struct attempt throttle_attempt(const struct throttle *throttle, const char *name, struct text address)
{
    char lower[MAX_USER_NAME_BYTES];
    size_t size = 0;

    for (; size < sizeof lower && name[size] != '\0'; size++)
        lower[size] = text_lower(name[size]);
    return (struct attempt){{place_of(throttle, lower, size), place_of(throttle, address.bytes, address.size)}};
}

bool throttle_charge(struct throttle *throttle, const struct attempt *attempt, int64_t now_ns, struct error *error)
{
    int64_t wait_ns = 0;

    for (size_t i = 0; i < COUNT_OF(rates); i++) {
        int64_t *forgiven_ns = &throttle->forgiven_ns[i][attempt->places[i]];
        *forgiven_ns = MAX(*forgiven_ns, now_ns);
        wait_ns = MAX(wait_ns, *forgiven_ns - now_ns - (rates[i].burst - 1) * rates[i].interval_ns);
    }
    if (wait_ns > 0) {
        error_set(error, ERROR_LIMIT, "there have been too many wrong passwords");
        error->retry_after_s = (uint16_t)((wait_ns + NS_PER_SECOND - 1) / NS_PER_SECOND);
        return error_hint(error, "try again in %u s, or use a token", error->retry_after_s);
    }
    for (size_t i = 0; i < COUNT_OF(rates); i++)
        throttle->forgiven_ns[i][attempt->places[i]] += rates[i].interval_ns;
    return true;
}

void throttle_refund(struct throttle *throttle, const struct attempt *attempt)
{
    for (size_t i = 0; i < COUNT_OF(rates); i++)
        throttle->forgiven_ns[i][attempt->places[i]] -= rates[i].interval_ns;
}
