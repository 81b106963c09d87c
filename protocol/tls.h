/* TLS 1.2 and later over a non-blocking socket, with OpenSSL. It raises no SIGPIPE. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

/* Certificates and settings, for any number of sessions. */
struct tls_context;

/* These read files, and return NULL on failure. Any thread. A client trusts the authorities in the PEM file `ca`, or
 * the system's if that is NULL. */
struct tls_context *tls_client_context(const char *ca, struct error *error);
struct tls_context *tls_server_context(const char *certificate, const char *key, struct error *error);
bool tls_context_has_expired(struct tls_context *context); /* Of a server's certificate. */
void tls_context_free(struct tls_context *context);        /* Its sessions go on. Accepts NULL. */

#define TLS_RECORD_BYTES 16384 /* a read with this much room leaves nothing inside OpenSSL */
#define TLS_FIRST_BYTE 0x16    /* of every handshake */

struct tls {
    struct ssl_st *ssl; /* NULL for a plain connection */
    struct bio_method_st *sending;
    bool read_needs_output, write_needs_input; /* the last call of that kind waits for the opposite event */
    const char *trouble;                       /* a constant that says why TLS failed, or NULL */
};

/* A client gives the `host` that the certificate must name, and a server NULL. False when memory runs out. */
bool tls_start(struct tls *tls, struct tls_context *context, int fd, const char *host);
/* Goes on with the handshake, and returns whether it is over. Otherwise errno is EAGAIN, or says what failed. */
bool tls_shake_hands(struct tls *tls);
/* As recv and send, and they do the handshake. A write that was put off is repeated with at least the same bytes. */
ssize_t tls_read(struct tls *tls, void *bytes, size_t size);
ssize_t tls_write(struct tls *tls, const void *bytes, size_t size);
/* Whether it holds input that the socket no longer shows. */
bool tls_has_input(const struct tls *tls);
/* Tells the peer that we send no more. */
void tls_shut(struct tls *tls);
/* Leaves it zeroed, as for a plain connection. */
void tls_free(struct tls *tls);
