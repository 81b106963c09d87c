/* A whole Weir server: the store, its collections and the three ports, on one event loop. */
#pragma once

#include "base/error.h"
#include "server/cluster/options.h"

#include <stddef.h>

#define SERVER_DEFAULT_MEMORY_BYTES ((size_t)1 << 30)
#define SERVER_DEFAULT_RESULT_BYTES ((size_t)256 << 20)

#define LIMIT_OFF (-1)

/* Zero is each one's default. */
struct client_limits {
    int64_t connections;         /* --max-connections */
    int64_t address_connections; /* --max-address-connections, or LIMIT_OFF */
    int64_t request_rate;        /* --max-request-rate: a second, for each address; or LIMIT_OFF */
    int64_t handshake_ms;        /* --handshake-timeout */
    size_t handshake_bytes;      /* --handshake-bytes */
    int64_t idle_ms;             /* --idle-timeout, or LIMIT_OFF */
    size_t request_bytes;        /* --request-memory */
};

/* Its strings must outlive the server. */
struct server_options {
    const char *file;
    const char *bind;                           /* a numeric address or "localhost" */
    uint16_t client_port, data_port, http_port; /* 0 picks a free one */
    size_t memory_bytes;                        /* --memory: the rows kept in memory */
    size_t result_bytes;                        /* --result-memory: what one result or collection may hold */
    const char *allow_origins;                  /* comma-separated, or NULL */
    const char *files;                          /* --files: the folder that `file` connectors stay in, or NULL */
    const char *models;                         /* --models: the folder of programs that models may run, or NULL */
    const char *tls_certificate, *tls_key;      /* PEM files; both or neither */
    struct client_limits limits;
    struct cluster_options cluster;
};

struct server_addresses {
    char host[64]; /* numeric; an IPv6 address is in brackets */
    uint16_t client_port, data_port, http_port;
};

struct server;

/* Opens the file, loads it and listens. Ignores SIGPIPE and SIGXFSZ, and handles no other signal. NULL on failure. */
struct server *server_open(const struct server_options *options, struct error *error);
const struct server_addresses *server_addresses(const struct server *server);
/* Readable once server_run has begun and, in a cluster, the first attempt to join is over. */
int server_ready_descriptor(const struct server *server);

/* Serves on the calling thread until server_stop, then writes to disk every row that it has taken. Fails if it could
 * not, or if its cluster refuses the file, which ends it too. */
bool server_run(struct server *server, struct error *error);
/* Safe from any thread and from a signal handler, also before server_run. */
void server_stop(struct server *server);
/* Reads the certificate and key again, for later connections. Any other thread. A failure changes nothing. */
bool server_reload_tls(struct server *server, struct error *error);

void server_close(struct server *server); /* Accepts NULL. */
