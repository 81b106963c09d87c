#include "client/client.h"

#include "client/push.h"

#include <stdio.h>
#include <stdlib.h>

#define DEFAULT_CONNECT_TIMEOUT_MS 5000
#define STOP_CHECK_MS 100

/* ---- Lifetimes */

void client_enter(struct weir_client *client)
{
    client->depth++;
}

void client_leave(struct weir_client *client)
{
    if (--client->depth > 0)
        return;
    for (struct list *link = NULL; (link = list_shift(&client->released)) != NULL;) {
        struct member *member = CONTAINER_OF(link, struct member, released);
        list_remove(&member->link);
        member->type->destroy(member);
    }
    if (!client->closed || !list_empty(&client->members))
        return;
    link_free(&client->link);
    roaming_free(&client->roaming);
    hash_free(&client->awaiting);
    push_free(client->spare_push);
    tls_context_free(client->settings.tls);
    free(client->endpoints.items);
    free(client);
}

void weir_client_close(struct weir_client *client)
{
    struct error closed;

    if (client == NULL)
        return;
    client_enter(client);
    client->closed = true;
    error_fill(&closed, ERROR_DISCONNECTED, "the client is closed");
    link_close(&client->link, &closed);
    LIST_EACH(link, &client->members)
        member_end(CONTAINER_OF(link, struct member, link), &closed);
    reconnect_stop(client, &closed);
    roaming_stop(client);
    poller_close(&client->poller);
    client_leave(client);
}

/* ---- Replies */

static void on_reply(struct link *link, const Weir__Wire__Reply *reply)
{
    struct weir_client *client = CONTAINER_OF(link, struct weir_client, link);
    struct member *member = hash_find(&client->awaiting, hash_integer(reply->id), NULL, NULL);
    struct error error;

    if (roaming_take_reply(client, reply) || member == NULL)
        return;
    if (reply->body_case == WEIR__WIRE__REPLY__BODY_ERROR) {
        report_from_wire(&error, reply->error);
        member_stop_awaiting(member);
        if (member->type->refused != NULL && member->type->refused(member, &error))
            return;
    } else if (member->type->reply(member, reply, &error)) {
        return;
    }
    member_fail(member, &error);
}

static void on_welcome(struct link *link, const Weir__Wire__Welcome *welcome)
{
    struct weir_client *client = CONTAINER_OF(link, struct weir_client, link);

    snprintf(client->server_version, sizeof client->server_version, "%s", welcome->server_version);
    client->server = (struct weir_server_info){
        .address = link->endpoint->label,
        .version = client->server_version,
        .protocol_version = welcome->protocol_version,
        .client_port = (uint16_t)welcome->client_port,
        .data_port = (uint16_t)welcome->data_port,
        .http_port = (uint16_t)welcome->http_port,
        .seq = welcome->seq,
        .clustered = welcome->cluster[0] != '\0',
    };
    client->endpoint = link->endpoint;
    roaming_welcomed(client, welcome);
    reconnect_welcomed(client);
}

static void on_end(struct link *link)
{
    reconnect_link_ended(CONTAINER_OF(link, struct weir_client, link));
}

/* ---- Running */

static bool check_outside_callbacks(const struct weir_client *client, struct error *error)
{
    if (!client->in_callbacks)
        return true;
    error_fill(error, ERROR_INVALID, "a callback cannot wait for the server or run the client");
    return error_hint(error, "use the form that does not wait, such as weir_request_query");
}

bool client_check_may_wait(const struct weir_client *client, struct error *error)
{
    if (!check_outside_callbacks(client, error))
        return false;
    return client->should_stop == NULL || !client->should_stop(client->context) ||
           error_set(error, ERROR_INTERRUPTED, "interrupted");
}

/* Fails while there is no connection, unless something waits for one or goes on without it. */
static bool check_running(const struct weir_client *client, struct error *error)
{
    return client->retrying_feed_count > 0 || reconnect_check(client, error);
}

/* False if the time ran out with nothing to do. The client must be entered. */
static bool run_once(struct weir_client *client, int timeout_ms)
{
    client->in_callbacks = true;
    bool woken = poller_run(&client->poller, timeout_ms);
    client->in_callbacks = false;
    return woken;
}

/* In slices, so that `should_stop` is heard. */
bool client_wait_once(struct weir_client *client, int timeout_ms, struct error *error)
{
    while (client_check_may_wait(client, error)) {
        bool sliced = client->should_stop != NULL && (timeout_ms < 0 || timeout_ms > STOP_CHECK_MS);
        if (run_once(client, sliced ? STOP_CHECK_MS : timeout_ms) || !sliced)
            return true;
        if (timeout_ms > 0)
            timeout_ms -= STOP_CHECK_MS;
    }
    return false;
}

bool weir_client_process(struct weir_client *client, struct weir_error *error)
{
    struct error failure;

    if (!check_outside_callbacks(client, &failure))
        return report_failure(error, &failure);
    client_enter(client);
    run_once(client, 0);
    bool connected = check_running(client, &failure);
    client_leave(client);
    return connected || report_failure(error, &failure);
}

bool weir_client_wait(struct weir_client *client, int timeout_ms, struct weir_error *error)
{
    struct error failure;

    client_enter(client);
    bool connected = client_wait_once(client, check_running(client, &failure) ? timeout_ms : 0, &failure) &&
                     check_running(client, &failure);
    client_leave(client);
    return connected || report_failure(error, &failure);
}

/* ---- Connecting */

static void configure(struct weir_client *client, const struct weir_client_options *options)
{
    static const struct link_handler handler = {.welcomed = on_welcome, .replied = on_reply, .ended = on_end};
    struct link_settings *settings = &client->settings;

    settings->poller = &client->poller;
    settings->connect_timeout_ms =
        options->connect_timeout_ms ? options->connect_timeout_ms : DEFAULT_CONNECT_TIMEOUT_MS;
    snprintf(settings->client_name, sizeof settings->client_name, "%s", options->name ? options->name : "libweir");
    text_mend_utf8(settings->client_name, strlen(settings->client_name));
    client->should_stop = options->should_stop;
    client->context = options->context;
    list_init(&client->members);
    list_init(&client->released);
    list_init(&client->untold);
    client->telling.ready = member_tell_failures;
    link_init(&client->link, settings, &handler);
    snprintf(client->settings.token, sizeof client->settings.token, "%s", options->token ? options->token : "");
    reconnect_init(client, options->retry_ms, options->silence_ms);
    roaming_init(client);
}

static bool load_trust(struct weir_client *client, const char *ca_file, struct error *error)
{
    if (!client->endpoints.secure && ca_file != NULL) {
        error_fill(error, ERROR_INVALID, "a CA file is given, but the server's address does not ask for TLS");
        return error_hint(error, "write tls://HOST:PORT");
    }
    return !client->endpoints.secure || (client->settings.tls = tls_client_context(ca_file, error)) != NULL ||
           error_hint(error, "give the path of a file of PEM certificates");
}

struct weir_client *weir_client_start(const char *servers, const struct weir_client_options *options,
                                      struct weir_error *error)
{
    static const struct weir_client_options defaults = {0};
    struct weir_client *client = calloc(1, sizeof *client);
    struct error failure;

    if (client == NULL) {
        error_no_memory(&failure);
        return report_null(error, &failure);
    }
    options = options ? options : &defaults;
    configure(client, options);
    if (!poller_open(&client->poller, &failure) || !CHECK_RESERVED(options, &failure) ||
        !endpoint_resolve(servers, &client->endpoints, &failure) || !load_trust(client, options->ca_file, &failure)) {
        weir_client_close(client);
        return report_null(error, &failure);
    }
    link_dial_round(&client->link, &client->endpoints, client->endpoints.items, LINK_PREFER_FRESH);
    return client;
}

struct weir_client *weir_client_connect(const char *servers, const struct weir_client_options *options,
                                        struct weir_error *error)
{
    struct weir_client *client = weir_client_start(servers, options, error);
    struct error failure;

    /* With no members there are no callbacks, so nothing can close the client meanwhile. */
    while (client != NULL && weir_client_server(client) == NULL) {
        if (!reconnect_check(client, &failure) || !client_wait_once(client, -1, &failure)) {
            weir_client_close(client);
            return report_null(error, &failure);
        }
    }
    return client;
}

const struct weir_server_info *weir_client_server(const struct weir_client *client)
{
    return client->endpoint ? &client->server : NULL;
}

int weir_client_descriptor(const struct weir_client *client)
{
    return client->poller.descriptor;
}
