/* What `weir serve` is told about its cluster. Its strings must outlive the server; NULL or 0 is each one's default. */
#pragma once

#include <stddef.h>
#include <stdint.h>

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
};
