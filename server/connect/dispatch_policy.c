#include "server/connect/dispatch_policy.h"

#include "base/bounds.h"
#include "server/connect/dispatch.h"
#include "server/connect/way.h"

#define DEFAULT_RETRY_DELAY_MS 250
#define DEFAULT_FAIL_BACK_MS 30000

static bool read_span(const struct connector_spec *spec, const char *name, int64_t *ms, struct error *error)
{
    return connector_option_duration(spec, name, ms, error) &&
           ((*ms > 0 && *ms <= PATIENCE_MS) || error_set(error, ERROR_INVALID, "%s must be from '1ms' to '1d'", name));
}

bool dispatch_read_policy(const struct connector_spec *spec, struct dispatch_policy *policy, struct error *error)
{
    *policy = (struct dispatch_policy){DEFAULT_TIMEOUT_MS, DEFAULT_RETRY_DELAY_MS, DEFAULT_FAIL_BACK_MS, -1};
    return read_span(spec, "timeout", &policy->timeout_ms, error) &&
           read_span(spec, "retry_delay", &policy->retry_delay_ms, error) &&
           read_span(spec, "fail_back", &policy->fail_back_ms, error) &&
           connector_option_count(spec, "retries", 0, INT32_MAX, &policy->retries, error);
}

bool dispatch_check(const struct site *site, const struct connector_definition *definition, const char *role_options,
                    bool framings[FRAMING_COUNT], struct error *error)
{
    const struct connector_spec *spec = &definition->spec;
    const char *lists[MAX_CONNECTOR_ADDRESSES + 2] = {DISPATCH_OPTIONS, role_options};
    struct arena arena = {0};
    struct dispatch_policy policy;
    bool sound = true;

    for (uint32_t i = 0; i < spec->address_count && sound; i++) {
        struct way way = {0};
        const struct transport *transport = way_find((struct site *)site, definition, i, &arena, &way, error);
        sound = transport != NULL && (transport->check == NULL || transport->check(&way.destination, error));
        lists[i + 2] = sound ? way.type->options : NULL;
        if (sound && framings != NULL)
            framings[way.type->framing] = true;
    }
    arena_free(&arena);
    return sound && connector_check_options(spec, lists, spec->address_count + 2, error) &&
           dispatch_read_policy(spec, &policy, error);
}
