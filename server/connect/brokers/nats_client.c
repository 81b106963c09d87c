#include "base/clock.h"
#include "server/connect/brokers/nats.h"

#include <stdio.h>
#include <stdlib.h>

#define PING_MS 15000
#define DETECTION_MS 2000
#define DENIAL_MS 250
#define MATCHED_BYTES 200 /* the library cuts its errors at 256 */

/* The library's callbacks may come after a connection is destroyed. They and the client each let go of this. */
struct nats_denials {
    atomic_uint count;
    atomic_bool abandoned;
};

static void count_denial(natsConnection *connection, natsSubscription *subscription, natsStatus status, void *denials)
{
    (void)connection, (void)subscription;
    if (status == NATS_NOT_PERMITTED)
        atomic_fetch_add(&((struct nats_denials *)denials)->count, 1);
}

static void release_denials(natsConnection *connection, void *denials)
{
    (void)connection;
    if (atomic_exchange(&((struct nats_denials *)denials)->abandoned, true))
        free(denials);
}

/* The connectors do the reconnecting, so that each of them learns of a gap. */
static natsStatus set_options(const struct nats_client *client, natsOptions *options)
{
    const natsStatus outcomes[] = {
        natsOptions_SetURL(options, pool_setting(&client->shared, "server")),
        natsOptions_SetName(options, "weir"),
        natsOptions_SetAllowReconnect(options, false),
        natsOptions_SetTimeout(options, NATS_ANSWER_MS),
        natsOptions_SetWriteDeadline(options, NATS_ANSWER_MS),
        natsOptions_SetPingInterval(options, PING_MS),
        natsOptions_UseGlobalMessageDelivery(options, true),
        natsOptions_SetFailRequestsOnDisconnect(options, true),
        natsOptions_SetErrorHandler(options, count_denial, client->denials),
        natsOptions_SetClosedCB(options, release_denials, client->denials),
    };

    natsStatus status = nats_first_failure(outcomes, COUNT_OF(outcomes));
    if (status != NATS_OK)
        return status;
    const struct pool_client *shared = &client->shared;
    return nats_set_security(options,
                             &(struct nats_security){pool_setting(shared, "user"), pool_setting(shared, "password"),
                                                     pool_setting(shared, "host"), pool_setting(shared, "ca"),
                                                     pool_setting(shared, "tls") != NULL});
}

static void disconnect(struct nats_client *client)
{
    if (client->connection == NULL)
        return;
    release_denials(NULL, client->denials);
    jsCtx_Destroy(client->jetstream);
    natsConnection_Close(client->connection);
    natsConnection_Destroy(client->connection);
    client->deaf = false;
    client->jetstream = NULL;
    client->connection = NULL;
}

static natsStatus dial(struct nats_client *client)
{
    natsOptions *options = NULL;
    natsStatus status = NATS_NO_MEMORY;

    if ((client->denials = calloc(1, sizeof *client->denials)) != NULL &&
        (status = natsOptions_Create(&options)) == NATS_OK && (status = set_options(client, options)) == NATS_OK)
        status = natsConnection_Connect(&client->connection, options);
    natsOptions_Destroy(options);
    if (status == NATS_OK)
        return natsConnection_JetStream(&client->jetstream, client->connection, NULL);
    free(client->denials);
    return status;
}

bool nats_connect(struct nats_client *client, int64_t asked_ns, struct error *error)
{
    char doing[sizeof error->message];

    if (client->connection != NULL && !natsConnection_IsClosed(client->connection))
        return true;
    if (client->failed_ns < asked_ns) {
        snprintf(doing, sizeof doing, "connect to NATS at %s", pool_setting(&client->shared, "server"));
        disconnect(client);
        if (nats_check(dial(client), doing, &client->failure))
            return true;
        disconnect(client);
        client->failed_ns = clock_steady_ns();
    }
    *error = client->failure;
    return false;
}

struct nats_attempt nats_attempt_begin(struct nats_client *client)
{
    struct nats_attempt attempt = {atomic_load(&client->denials->count), ""};
    const char *last = NULL;

    if (natsConnection_GetLastError(client->connection, &last) == NATS_NOT_PERMITTED)
        snprintf(attempt.last_error, sizeof attempt.last_error, "%s", last);
    return attempt;
}

/* The last error stays for ever, so only the callback, which comes a little later, tells that it has happened again. */
static bool is_denied_again(struct nats_client *client, const struct nats_attempt *attempt)
{
    for (int waited_ms = 0; atomic_load(&client->denials->count) == attempt->denials; waited_ms++) {
        if (waited_ms == DENIAL_MS)
            return false;
        nats_Sleep(1);
    }
    return true;
}

bool nats_flush(struct nats_client *client, struct error *error)
{
    if (nats_check(natsConnection_FlushTimeout(client->connection, NATS_ANSWER_MS), "reach the NATS server", error))
        return true;
    natsConnection_Close(client->connection);
    return false;
}

bool nats_attempt_allowed(struct nats_client *client, const struct nats_attempt *attempt, const char *verb,
                          const char *subject, struct error *error)
{
    const char *last = NULL;
    char words[MATCHED_BYTES];

    if (natsConnection_GetLastError(client->connection, &last) != NATS_NOT_PERMITTED)
        return true;
    snprintf(words, sizeof words, "%s to \"%s\"", verb, subject);
    return strstr(last, words) == NULL ||
           (strcmp(last, attempt->last_error) == 0 && !is_denied_again(client, attempt)) ||
           error_set(error, ERROR_DENIED, "NATS: %s", last);
}

static bool holds(const jsStreamInfo *stream, const char *subject)
{
    for (int i = 0; i < stream->Config->SubjectsLen; i++) {
        if (nats_subject_covers(stream->Config->Subjects[i], subject))
            return true;
    }
    return false;
}

bool nats_find_stream(struct nats_client *client, const char *subject, enum nats_mode mode, jsStreamInfo **found,
                      struct error *error)
{
    jsOptions options = {.Wait = mode == NATS_MODE_EITHER ? DETECTION_MS : NATS_ANSWER_MS};
    jsStreamNamesList *names = NULL;
    jsErrCode code = 0;

    *found = NULL;
    if (mode == NATS_MODE_CORE || (mode == NATS_MODE_EITHER && client->deaf))
        return true;
    options.Stream.Info.SubjectsFilter = subject;
    natsStatus status = js_StreamNames(&names, client->jetstream, &options, &code);
    client->deaf = status == NATS_TIMEOUT;
    bool absent = status == NATS_NOT_FOUND || status == NATS_NO_RESPONDERS || code == JSNotEnabledErr ||
                  code == JSNotEnabledForAccountErr || (client->deaf && mode == NATS_MODE_EITHER);
    if (status == NATS_OK && names->Count == 1) /* streams do not overlap, so of several, none holds it all */
        status = js_GetStreamInfo(found, client->jetstream, names->List[0], NULL, NULL);
    jsStreamNamesList_Destroy(names);
    if (!absent && !nats_check(status, "look for a JetStream stream", error))
        return false;
    if (*found != NULL && mode == NATS_MODE_EITHER && !holds(*found, subject)) {
        jsStreamInfo_Destroy(*found);
        *found = NULL;
    }
    if (*found != NULL || mode == NATS_MODE_EITHER)
        return true;
    error_fill(error, ERROR_NOT_FOUND, "no single JetStream stream holds the subject \"%.100s\"", subject);
    return error_hint(error, "create the stream, or set jetstream = false");
}

static void end(struct pool_client *shared)
{
    disconnect(CONTAINER_OF(shared, struct nats_client, shared));
}

const struct pool_client_type nats_client_type = {sizeof(struct nats_client), 4222, "", .end = end};
