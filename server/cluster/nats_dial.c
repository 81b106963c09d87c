#include "server/cluster/nats_dial.h"

#include "server/cluster/timing.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define MIN_PING_MS 500
#define UNANSWERED_PINGS 3

/* Without a handler, the library prints these. The link reports a denial itself. */
static void ignore_trouble(natsConnection *connection, natsSubscription *subscription, natsStatus status, void *context)
{
    (void)connection, (void)subscription, (void)status, (void)context;
}

static natsStatus set_behaviour(natsOptions *settings, const struct cluster_options *options,
                                const struct nats_server *server)
{
    char url[300];

    snprintf(url, sizeof url, "nats://%s", server->place);
    const natsStatus outcomes[] = {
        natsOptions_SetURL(settings, url),
        natsOptions_SetName(settings, "weir node"),
        natsOptions_SetAllowReconnect(settings, false),
        natsOptions_SetIgnoreDiscoveredServers(settings, true),
        natsOptions_SetTimeout(settings, NATS_DIAL_MS),
        natsOptions_SetWriteDeadline(settings, NATS_DIAL_MS),
        natsOptions_SetPingInterval(settings, MAX(timing_of(options->takeover_ms).heartbeat_ms, MIN_PING_MS)),
        natsOptions_SetMaxPingsOut(settings, UNANSWERED_PINGS),
        natsOptions_SetSendAsap(settings, true),
        natsOptions_SetNoEcho(settings, true),
        natsOptions_SetFailRequestsOnDisconnect(settings, true),
        natsOptions_SetErrorHandler(settings, ignore_trouble, NULL),
    };
    return nats_first_failure(outcomes, COUNT_OF(outcomes));
}

static bool configure(natsOptions *settings, const struct cluster_options *options, const struct nats_server *server,
                      struct error *error)
{
    bool has_login = server->user != NULL || server->password != NULL;
    const char *credentials = options->nats_credentials_file, *certificate = options->nats_certificate;
    const struct nats_security security = {has_login ? server->user : options->nats_user,
                                           has_login ? server->password : options->nats_password, server->host,
                                           options->ca_file, server->tls || certificate != NULL};

    if (credentials != NULL && access(credentials, R_OK) != 0)
        return error_set(error, ERROR_INVALID, "cannot read --nats-credentials %s: %s", credentials, strerror(errno));
    return nats_check(set_behaviour(settings, options, server), "set up a connection to NATS", error) &&
           nats_check(nats_set_security(settings, &security), "use --cluster-ca", error) &&
           (certificate == NULL ||
            nats_check(natsOptions_LoadCertificatesChain(settings, certificate, options->nats_key),
                       "use --nats-cert and --nats-key", error)) &&
           (credentials == NULL || nats_check(natsOptions_SetUserCredentialsFromFiles(settings, credentials, NULL),
                                              "use --nats-credentials", error));
}

bool nats_dial_check(const struct cluster_options *options, const struct nats_server *server, struct error *error)
{
    natsOptions *settings = NULL;
    bool usable = nats_check(natsOptions_Create(&settings), "set up a connection to NATS", error) &&
                  configure(settings, options, server, error);

    natsOptions_Destroy(settings);
    return usable;
}

static bool open_session(struct nats_session *session, natsOptions *settings, int64_t request_ms,
                         const struct nats_server *server, struct error *error)
{
    char doing[300];
    jsOptions waiting;

    snprintf(doing, sizeof doing, "connect to NATS at %s", server->place);
    jsOptions_Init(&waiting);
    waiting.Wait = request_ms;
    natsStatus status = natsConnection_Connect(&session->connection, settings);
    if (status == NATS_OK)
        status = natsConnection_JetStream(&session->jetstream, session->connection, &waiting);
    if (nats_check(status, doing, error))
        return true;
    if (status == NATS_CONNECTION_AUTH_FAILED)
        error_fill_hint(error, "check the login: in --cluster, WEIR_NATS_USER and WEIR_NATS_PASSWORD, "
                               "WEIR_NATS_TOKEN or --nats-credentials");
    else if (status == NATS_SSL_ERROR)
        error_fill_hint(error, "--cluster-ca must hold the authority of a certificate for that host; "
                               "the server may also want --nats-cert");
    return false;
}

struct nats_session *nats_dial(const struct cluster_options *options, const struct nats_server *server,
                               struct error *error)
{
    struct nats_session *session = calloc(1, sizeof *session);
    natsOptions *settings = NULL;

    if (session == NULL) {
        error_no_memory(error);
        return NULL;
    }
    session->references = 1;
    bool connected = nats_check(natsOptions_Create(&settings), "set up a connection to NATS", error) &&
                     configure(settings, options, server, error) &&
                     open_session(session, settings, timing_of(options->takeover_ms).request_ms, server, error);
    natsOptions_Destroy(settings);
    if (connected)
        return session;
    nats_session_release(session);
    return NULL;
}

void nats_session_release(struct nats_session *session)
{
    if (session == NULL || atomic_fetch_sub(&session->references, 1) > 1)
        return;
    jsCtx_Destroy(session->jetstream);
    natsConnection_Destroy(session->connection);
    for (size_t i = 0; i < MAX_SPENT_SUBSCRIPTIONS; i++)
        natsSubscription_Destroy(session->spent[i]);
    free(session);
}

void nats_session_note(struct nats_session *session, enum nats_request kind, bool answered)
{
    int64_t now_ms = timing_now_ms(), since_ms = 0;

    if (answered) {
        session->failing_since_ms[kind] = 0;
        session->has_answered = true;
    } else if (!atomic_compare_exchange_strong(&session->failing_since_ms[kind], &since_ms, now_ms)) {
        session->failed_for_ms = MAX(session->failed_for_ms, now_ms - since_ms);
    }
}

void nats_session_unsubscribe(struct nats_session *session, natsSubscription *subscription)
{
    bool quiet = natsSubscription_Unsubscribe(subscription) == NATS_OK && !session->is_over &&
                 natsConnection_FlushTimeout(session->connection, NATS_DIAL_MS) == NATS_OK;

    if (!quiet)
        session->is_over = true; /* so each of its few holders leaves at most one */
    for (size_t i = 0; !quiet && i < MAX_SPENT_SUBSCRIPTIONS; i++) {
        natsSubscription *none = NULL;
        if (atomic_compare_exchange_strong(&session->spent[i], &none, subscription))
            return;
    }
    natsSubscription_Destroy(subscription);
}
