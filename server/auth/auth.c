#include "server/auth/auth.h"

#include "base/log.h"
#include "protocol/formats/json_reader.h"
#include "server/auth/passwords.h"
#include "server/auth/secret.h"
#include "server/net/passage.h"

#include <stdio.h>
#include <stdlib.h>

#define MAX_TOKEN_MESSAGE_BYTES 4096
#define TOKEN_HINT "give a token with --token, WEIR_TOKEN or Authorization: Bearer; \"weir user\" makes them"

struct auth {
    struct hub *hub;
    struct accounts *accounts;
    struct passwords *passwords;
    int64_t review_due_s; /* when the next credential expires */
};

static int64_t now_s(const struct auth *auth)
{
    const struct clock *clock = store_options(auth->hub->store)->clock;

    return clock->now(clock).seconds;
}

const struct accounts *auth_accounts(const struct auth *auth)
{
    return auth->accounts;
}

struct passwords *auth_passwords(const struct auth *auth)
{
    return auth->passwords;
}

const struct credential *auth_find(const struct auth *auth, struct text secret, enum credential_kind kind)
{
    char hash[CREDENTIAL_HASH_BYTES];

    secret_hash(secret, hash);
    const struct credential *found = accounts_find_hash(auth->accounts, hash);
    return found != NULL && found->kind == kind && found->expires_s > now_s(auth) ? found : NULL;
}

void auth_forget(struct connection *connection)
{
    connection->identity = (struct identity){0};
}

static bool ask_for_token(struct error *error)
{
    error_set(error, ERROR_DENIED, "this server has users, so it needs a token");
    return error_hint(error, TOKEN_HINT);
}

bool auth_present(struct connection *connection, const struct credential *credential, struct error *error)
{
    struct identity *identity = &connection->identity;

    auth_forget(connection);
    if (!hub_has_users(connection->hub)) {
        identity->role = ROLE_ADMIN;
        return true;
    }
    if (credential == NULL)
        return ask_for_token(error);
    identity->role = credential->user->role;
    snprintf(identity->credential, sizeof identity->credential, "%s", credential->id);
    snprintf(identity->user, sizeof identity->user, "%s", credential->user->name);
    return true;
}

bool auth_present_token(struct connection *connection, struct text token, struct error *error)
{
    const struct auth *auth = connection->hub->auth;

    if (auth_present(connection, hub_has_users(auth->hub) ? auth_find(auth, token, CREDENTIAL_TOKEN) : NULL, error))
        return true;
    if (token.size == 0)
        return false;
    if (passage_is_stale(connection)) { /* the token may be newer than what it has, and a client gives up when denied */
        error_set(error, ERROR_UNAVAILABLE, "this node is stale, and does not know the token");
        error->not_applied = true;
        return error_hint(error, "try another node");
    }
    error_set(error, ERROR_DENIED, "the token is wrong, or has been revoked");
    return error_hint(error, "an admin can make a new one with \"weir user token NAME\"");
}

bool auth_present_message(struct connection *connection, struct text message, bool *was_token, struct error *error)
{
    struct json_reader reader = {.listed_depth = 1, .max_items = 3};
    struct error ignored;

    *was_token = message.size <= MAX_TOKEN_MESSAGE_BYTES && json_read(&reader, message, &ignored) == JSON_OK &&
                 reader.item_count == 2 && text_is(reader.items[1].key, "token");
    bool ok = *was_token ? auth_present_token(connection, reader.items[1].text, error)
                         : connection->identity.role != ROLE_NONE || auth_present(connection, NULL, error) ||
                               error_hint(error, "send {\"token\": \"...\"} first");
    json_reader_free(&reader);
    return ok;
}

bool auth_require(const struct connection *connection, enum role role, struct error *error)
{
    const struct identity *identity = &connection->identity;

    if (role_allows(identity->role, role))
        return true;
    if (identity->role == ROLE_NONE)
        return ask_for_token(error);
    error_set(error, ERROR_DENIED, "this needs the role %s, and \"%s\" has the role %s", role_name(role_needed(role)),
              identity->user, role_name(identity->role));
    return error_hint(error, "an admin can change a user's role");
}

bool auth_require_lasting(struct connection *connection, enum role role, struct error *error)
{
    if (!auth_require(connection, role, error))
        return false;
    connection->identity.floor = MAX(connection->identity.floor, role_needed(role));
    return true;
}

struct request *auth_new_request(const struct connection *connection, const struct query *query, struct error *error)
{
    struct query named = *query;

    named.user = connection->identity.user[0] != '\0' ? connection->identity.user : NULL;
    named.restricted = connection->identity.role < ROLE_ADMIN;
    struct request *request = request_new(connection->hub->store, &named, error);
    if (request == NULL || auth_require(connection, request_role(request), error))
        return request;
    request_abandon(request);
    return NULL;
}

/* Gives the connection the role that its credential has now. Fails if it can no longer go on. */
static bool renew(const struct auth *auth, struct connection *connection, int64_t time_s, struct error *error)
{
    struct identity *identity = &connection->identity;
    const struct credential *credential = accounts_find_id(auth->accounts, identity->credential);
    bool holds = credential != NULL && credential->expires_s > time_s;

    identity->role = holds ? credential->user->role : ROLE_NONE;
    if (holds || identity->credential[0] == '\0' || identity->floor == ROLE_ANYONE)
        return auth_require(connection, identity->floor == ROLE_NONE ? ROLE_READ : identity->floor, error);
    return error_set(error, ERROR_DENIED, "the token, password or session of this connection no longer holds");
}

static void review(struct auth *auth)
{
    int64_t time_s = now_s(auth);
    struct error error;

    auth->review_due_s = INT64_MAX;
    for (size_t i = 0; i < auth->accounts->credential_count; i++) {
        int64_t expires_s = auth->accounts->credentials[i].expires_s;
        auth->review_due_s = expires_s > time_s ? MIN(auth->review_due_s, expires_s) : auth->review_due_s;
    }
    if (!hub_has_users(auth->hub))
        return;
    LIST_EACH(link, &auth->hub->connections) {
        struct connection *connection = CONTAINER_OF(link, struct connection, link);
        if (connection->identity.role != ROLE_NONE && !renew(auth, connection, time_s, &error) &&
            connection_is_open(connection) && !connection->identity.awaits_change)
            connection->protocol->refuse(connection, REFUSAL_NONE, &error);
    }
}

void auth_tick(struct auth *auth)
{
    if (now_s(auth) >= auth->review_due_s)
        review(auth);
}

/* Takes NULL, from a failure, and fails. */
static bool adopt(struct auth *auth, struct accounts *accounts)
{
    accounts_free(auth->accounts);
    auth->accounts = accounts;
    if (accounts != NULL && accounts->user_count > 0)
        atomic_store(&auth->hub->has_users, true);
    return accounts != NULL;
}

static void log_change(const struct auth_change *change)
{
    static const char *const events[] = {
        [ACCOUNT_ADD] = "user_added",
        [ACCOUNT_ALTER] = "user_changed",
        [ACCOUNT_REMOVE] = "user_removed",
        [ACCOUNT_ISSUE_TOKEN] = "token_issued",
        [ACCOUNT_REVOKE_TOKEN] = "token_revoked",
        [ACCOUNT_INVITE] = "invitation_issued",
        [ACCOUNT_REVOKE_INVITATION] = "invitation_revoked",
        [ACCOUNT_SIGN_IN] = "signed_in",
        [ACCOUNT_SIGN_OUT] = "signed_out",
        [ACCOUNT_SET_OWN_PASSWORD] = "password_changed",
        [ACCOUNT_REGISTER] = "user_registered",
    };
    const char *by = change->actor[0] != '\0' ? change->actor : "a client of the open server";

    log_info(events[change->change.action], change->subject[0] != '\0' ? change->subject : by, "on the authority of %s",
             by);
}

static void changed(void *context, struct accounts *after, const struct error *error)
{
    struct auth_change *change = context;
    struct auth *auth = change->auth;

    if (change->asker != NULL)
        change->asker->identity.awaits_change = false;
    if (error->code == ERROR_NONE)
        log_change(change);
    if (after != NULL)
        adopt(auth, after);
    change->done(change, error->code != ERROR_NONE ? error : NULL);
    review(auth);
}

bool auth_change_start(struct auth *auth, struct auth_change *change, struct error *error)
{
    const struct credential *actor = accounts_find_id(auth->accounts, change->change.actor);
    const struct credential *revoked = accounts_find_id(auth->accounts, change->change.revoked);

    change->auth = auth;
    snprintf(change->actor, sizeof change->actor, "%s", actor ? actor->user->name : "");
    snprintf(change->subject, sizeof change->subject, "%s", revoked ? revoked->user->name : change->change.name);
    return change->asker->identity.awaits_change =
               account_change_start(auth->hub->store, &change->change, changed, change, error);
}

static void follow_cluster(void *context, struct accounts *accounts)
{
    adopt(context, accounts);
    review(context);
}

struct auth *auth_new(struct hub *hub, struct error *error)
{
    struct auth *auth = calloc(1, sizeof *auth);

    if (auth == NULL) {
        error_no_memory(error);
        return NULL;
    }
    auth->hub = hub;
    if (secret_init(error) && adopt(auth, accounts_of_store(hub->store, error)) &&
        (auth->passwords = passwords_new(auth, store_options(hub->store)->workers, error)) != NULL) {
        accounts_follow(hub->store, follow_cluster, auth);
        return auth;
    }
    auth_free(auth);
    return NULL;
}

void auth_free(struct auth *auth)
{
    if (auth == NULL)
        return;
    passwords_free(auth->passwords);
    accounts_free(auth->accounts);
    free(auth);
}
