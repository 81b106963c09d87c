#include "server/cluster/options.h"

#include "base/bounds.h"
#include "server/cluster/cluster.h"
#include "server/cluster/nats_address.h"
#include "server/net/listener.h"

#define MIN_LOG_BYTES (8 * KIB)
#define MIN_LOG_AGE_MS 1000
#define MIN_TAKEOVER_MS 300

static bool check_address(const char *written, struct error *error)
{
    struct arena arena = {0};
    struct nats_address address;
    bool valid = nats_address_parse(written, &arena, &address, error);

    arena_free(&arena);
    return valid || error_context(error, "--cluster");
}

static bool check_identity(const struct cluster_options *options, const char *bind, struct error *error)
{
    if (options->node_name != NULL && !cluster_is_node_name(options->node_name)) {
        error_fill(error, ERROR_INVALID, "\"%.80s\" cannot be a node's name", options->node_name);
        return error_hint(error, "--node-name takes up to %d letters, digits, _, - and .", MAX_NODE_NAME_BYTES);
    }
    if (options->advertise != NULL &&
        (!cluster_is_host(options->advertise) || cluster_is_wildcard(options->advertise))) {
        error_fill(error, ERROR_INVALID, "other nodes cannot reach this one at \"%.80s\"", options->advertise);
        return error_hint(error, "--advertise takes this machine's name or IP address, without a port");
    }
    if (options->secret_file != NULL || listener_is_loopback(text_of(bind)))
        return true;
    error_fill(error, ERROR_INVALID, "a node that binds to %.80s, beyond loopback, needs --cluster-secret", bind);
    return error_hint(error, "make one with \"openssl rand -hex 32 > FILE\", and give each node a copy");
}

static bool check_least(bool holds, const char *flag, const char *least, const char *usual, struct error *error)
{
    if (holds)
        return true;
    error_fill(error, ERROR_INVALID, "%s must be at least %s", flag, least);
    return error_hint(error, "leave it out for %s", usual);
}

bool cluster_options_check(const struct cluster_options *options, const char *bind, struct error *error)
{
    if ((options->nats_certificate == NULL) != (options->nats_key == NULL)) {
        error_fill(error, ERROR_INVALID, "--nats-cert and --nats-key go together");
        return error_hint(error, "if one file holds both, name it twice");
    }
    return check_address(options->address, error) && check_identity(options, bind, error) &&
           check_least(options->log_bytes == 0 || options->log_bytes >= MIN_LOG_BYTES, "--cluster-log-size", "8KiB",
                       "1GB", error) &&
           check_least(options->log_age_ms == 0 || options->log_age_ms >= MIN_LOG_AGE_MS, "--cluster-log-age", "1s",
                       "24h", error) &&
           check_least(options->takeover_ms == 0 || options->takeover_ms >= MIN_TAKEOVER_MS, "--cluster-timeout",
                       "300ms", "3s", error);
}
