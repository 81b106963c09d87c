/* A whole Weir server: the store, its collections and the three ports, on one event loop. */
#pragma once

#include "base/error.h"

#include <stddef.h>

#define SERVER_DEFAULT_MEMORY_BYTES ((size_t)1 << 30)
#define SERVER_DEFAULT_RESULT_BYTES ((size_t)256 << 20)

/* Its strings must outlive the server. */
struct server_options {
    const char *file;
    const char *bind;                           /* a loopback address or "localhost" */
    uint16_t client_port, data_port, http_port; /* 0 picks a free one */
    size_t memory_bytes;                        /* --memory: the rows kept in memory */
    size_t result_bytes;                        /* --result-memory: what one result or collection may hold */
    const char *allow_origins;                  /* comma-separated, or NULL */
    const char *files;                          /* --files: the folder that `file` connectors stay in, or NULL */
    const char *models;                         /* --models: the folder of programs that models may run, or NULL */
};

struct server_addresses {
    char host[64]; /* numeric; an IPv6 address is in brackets */
    uint16_t client_port, data_port, http_port;
};

struct server;

/* Opens the file, loads it and listens. Ignores SIGPIPE and SIGXFSZ, and handles no other signal. NULL on failure. */
struct server *server_open(const struct server_options *options, struct error *error);
const struct server_addresses *server_addresses(const struct server *server);

/* Serves on the calling thread until server_stop, then writes to disk every row that it has taken. Fails if it could
 * not. */
bool server_run(struct server *server, struct error *error);
/* Safe from any thread and from a signal handler, also before server_run. */
void server_stop(struct server *server);

void server_close(struct server *server); /* Accepts NULL. */
