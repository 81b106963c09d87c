#include "server/connect/brokers/mqtt.h"
#include "server/connect/brokers/pool.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <stdlib.h>

/* Connectors that ask at the same time share it. Its thread ends once all have their answer. */
struct authorities {
    struct pool_client shared;
    SSL_CTX *tls;
};

struct mqtt_trust {
    struct pool_user user;
    mqtt_trust_fn *done;
    void *context;
    SSL_CTX *tls;
};

/* The library is given a numeric address, so that it looks nothing up, and would name that to the broker. */
static void name_host(const SSL *tls, int where, int value)
{
    (void)value;
    if ((where & SSL_CB_HANDSHAKE_START) != 0)
        SSL_set_tlsext_host_name((SSL *)tls, X509_VERIFY_PARAM_get0_host(SSL_get0_param((SSL *)tls), 0));
}

static SSL_CTX *make_context(const char *host, const char *ca)
{
    SSL_CTX *tls = SSL_CTX_new(TLS_client_method());

    if (tls != NULL && SSL_CTX_set_min_proto_version(tls, TLS1_2_VERSION) &&
        (ca != NULL ? SSL_CTX_load_verify_locations(tls, ca, NULL) : SSL_CTX_set_default_verify_paths(tls)) &&
        (X509_VERIFY_PARAM_set1_ip_asc(SSL_CTX_get0_param(tls), host) ||
         X509_VERIFY_PARAM_set1_host(SSL_CTX_get0_param(tls), host, 0))) {
        SSL_CTX_set_verify(tls, SSL_VERIFY_PEER, NULL);
        SSL_CTX_set_info_callback(tls, name_host);
        return tls;
    }
    SSL_CTX_free(tls);
    return NULL;
}

static void load(struct pool_user *user)
{
    struct authorities *authorities = CONTAINER_OF(user->client, struct authorities, shared);

    if (authorities->tls == NULL)
        authorities->tls = make_context(pool_setting(user->client, "host"), pool_setting(user->client, "ca"));
    if (authorities->tls != NULL && SSL_CTX_up_ref(authorities->tls))
        CONTAINER_OF(user, struct mqtt_trust, user)->tls = authorities->tls;
    ERR_clear_error();
}

static void loaded(struct pool_user *user)
{
    struct mqtt_trust *trust = CONTAINER_OF(user, struct mqtt_trust, user);
    SSL_CTX *tls = trust->tls;
    struct error why;

    error_fill(&why, ERROR_INVALID, "cannot read the certificates to trust");
    error_fill_hint(&why, "`ca` is the path of a PEM file on the server's machine");
    trust->tls = NULL;
    pool_leave(user);
    trust->done(trust->context, tls, &why);
}

static void free_trust(struct pool_user *user)
{
    struct mqtt_trust *trust = CONTAINER_OF(user, struct mqtt_trust, user);

    SSL_CTX_free(trust->tls);
    free(trust);
}

static void end(struct pool_client *shared)
{
    SSL_CTX_free(CONTAINER_OF(shared, struct authorities, shared)->tls);
}

static const struct pool_client_type authorities_type = {sizeof(struct authorities), 0, "", .end = end};

struct mqtt_trust *mqtt_trust_load(const struct destination *destination, mqtt_trust_fn *done, void *context,
                                   struct error *error)
{
    struct mqtt_trust *trust = malloc(sizeof *trust);

    if (trust == NULL) {
        error_no_memory(error);
        return NULL;
    }
    *trust = (struct mqtt_trust){.user.free = free_trust, .done = done, .context = context};
    if (!pool_join(&trust->user, &authorities_type, destination, error)) {
        free(trust);
        return NULL;
    }
    pool_run(&trust->user, load, loaded);
    return trust;
}

void mqtt_trust_cancel(struct mqtt_trust *trust)
{
    if (trust != NULL)
        pool_leave(&trust->user);
}
