/* What `weir serve` is told about its cluster. Its strings must outlive the server; NULL or 0 is each one's default. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

#define MAX_TAKEOVER_MS 600000

struct cluster_options {
    const char *address;     /* --cluster: nats://[USER:PASSWORD@]HOST:PORT[,...]/NAME. NULL for a server alone */
    const char *node_name;   /* --node-name */
    const char *advertise;   /* --advertise: the host at which other nodes reach this one */
    const char *secret_file; /* --cluster-secret: what nodes prove to each other */
    const char *ca_file;     /* --cluster-ca: for the certificates of NATS and of other nodes */
    const char *nats_credentials_file;       /* --nats-credentials */
    const char *nats_certificate, *nats_key; /* --nats-cert and --nats-key */
    int64_t replicas;                        /* --cluster-replicas: the copies of a new log */
    size_t log_bytes;                        /* --cluster-log-size */
    int64_t log_age_ms;                      /* --cluster-log-age */
    int64_t takeover_ms;                     /* --cluster-timeout: how long a writer may be silent */
    const char *nats_user, *nats_password;   /* for servers whose address has no login. Either alone is a token */
};

/* Fails for options that can never work on a server that binds there. It opens no file. */
bool cluster_options_check(const struct cluster_options *options, const char *bind, struct error *error);
/* Whether it can be a node's name, and a host that a node announces. */
bool cluster_is_node_name(const char *name);
bool cluster_is_host(const char *host);
/* Whether binding there listens on every network. */
bool cluster_is_wildcard(const char *host);
