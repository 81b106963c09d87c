/* /v1/session, /v1/register, /v1/users, /v1/tokens and /v1/invitations. A request goes through those of these stages
 * that it needs: a known password is checked, a new one is hashed, and the change is committed. */
#include "base/json.h"
#include "server/auth/passwords.h"
#include "server/auth/user_request.h"
#include "server/http/admission.h"

#include <stdio.h>
#include <stdlib.h>

/* It outlives its exchange while its change is being committed. */
struct user_call {
    struct exchange *exchange; /* NULL once released */
    struct auth *auth;
    struct user_request request;
    struct password_job *job;
    struct auth_change commit;
    bool committing;
};

static void release(void *state)
{
    struct user_call *call = state;

    call->exchange = NULL;
    call->commit.asker = NULL;
    if (call->committing)
        return;
    password_job_abandon(call->job);
    user_request_free(&call->request);
    free(call);
}

/* A NULL `user` is that of an open server. */
static void append_session(struct buffer *out, const struct account *user)
{
    if (user == NULL) {
        buffer_append_string(out, "{\"open\":true,\"user\":null,\"role\":\"admin\",\"has_password\":false}\n");
        return;
    }
    buffer_append_string(out, "{\"open\":false,\"user\":");
    json_append_string(out, text_of(user->name));
    buffer_printf(out, ",\"role\":\"%s\",\"has_password\":%s}\n", role_name(user->role),
                  user->password ? "true" : "false");
}

static void answer(struct user_call *call)
{
    const struct user_request *request = &call->request;
    const struct accounts *accounts = auth_accounts(call->auth);
    const struct credential *issued = accounts_find_id(accounts, request->change.issued.id);
    bool signs_in = issued != NULL && issued->kind == CREDENTIAL_SESSION;
    struct exchange *exchange = call->exchange;
    struct buffer cookie = {0};
    struct error error;

    if (signs_in || request->change.action == ACCOUNT_SIGN_OUT)
        admission_append_cookie(exchange, request->secret, &cookie);
    if (signs_in)
        append_session(&exchange->text, issued->user);
    if ((signs_in || user_request_reply(request, accounts, &exchange->text, &error)) &&
        (buffer_string(&cookie) != NULL || error_no_memory(&error)))
        exchange_reply(exchange, HTTP_STATUS_OK, cookie.bytes);
    else
        exchange_fail(exchange, &error);
    buffer_free(&cookie);
}

static void committed(struct auth_change *commit, const struct error *error)
{
    struct user_call *call = CONTAINER_OF(commit, struct user_call, commit);

    call->committing = false;
    if (call->exchange == NULL)
        release(call);
    else if (error != NULL)
        exchange_fail(call->exchange, error);
    else
        answer(call);
}

static bool start_commit(struct user_call *call, struct error *error)
{
    call->commit =
        (struct auth_change){.change = call->request.change, .asker = call->exchange->connection, .done = committed};
    return call->committing = auth_change_start(call->auth, &call->commit, error);
}

static void hashed(void *context, const struct password_outcome *outcome)
{
    struct user_call *call = context;
    struct error error;

    call->job = NULL;
    call->request.change.password = *outcome->hashed;
    if (outcome->error != NULL || !start_commit(call, &error))
        exchange_fail(call->exchange, outcome->error ? outcome->error : &error);
}

static bool start_hashing(struct user_call *call, struct error *error)
{
    if (call->request.password.bytes == NULL)
        return start_commit(call, error);
    call->job = passwords_hash(call->exchange->connection, call->request.password, hashed, call, error);
    return call->job != NULL;
}

static void act_as(struct user_call *call, const char *credential_id)
{
    snprintf(call->request.change.actor, sizeof call->request.change.actor, "%s", credential_id);
}

static void checked(void *context, const struct password_outcome *outcome)
{
    struct user_call *call = context;
    bool signs_in = call->request.change.action == ACCOUNT_SIGN_IN;
    struct error error;

    call->job = NULL;
    if (outcome->error != NULL)
        error = *outcome->error;
    else if (signs_in)
        act_as(call, outcome->credential->id);
    if (outcome->error != NULL && error.code == ERROR_DENIED && !signs_in)
        error_fill(&error, ERROR_DENIED, "the current password is wrong");
    if (outcome->error != NULL || !start_hashing(call, &error))
        exchange_fail(call->exchange, &error);
}

static bool start_checking(struct user_call *call, const char *name, struct error *error)
{
    call->job =
        passwords_check(call->exchange->connection, text_of(name), call->request.known_password, checked, call, error);
    return call->job != NULL;
}

/* Signing in and registering go by what the body proves, whoever the request is from. */
static bool start_as_stranger(struct user_call *call, struct error *error)
{
    const struct user_request *request = &call->request;
    bool registers = request->change.action == ACCOUNT_REGISTER;

    auth_forget(call->exchange->connection);
    if (!registers && request->token.bytes == NULL)
        return start_checking(call, request->change.name, error);
    const struct credential *proof = registers ? auth_find(call->auth, request->invitation, CREDENTIAL_INVITATION)
                                               : auth_find(call->auth, request->token, CREDENTIAL_TOKEN);
    if (proof == NULL && registers) {
        error_set(error, ERROR_DENIED, "this invitation is wrong, has been used, or has expired");
        return error_hint(error, "ask an admin for a new one");
    }
    if (proof == NULL)
        return error_set(error, ERROR_DENIED, "the token is wrong, or has been revoked");
    act_as(call, proof->id);
    return start_hashing(call, error);
}

static bool start_change(struct user_call *call, struct error *error)
{
    const struct identity *identity = &call->exchange->connection->identity;
    const struct credential *actor = accounts_find_id(auth_accounts(call->auth), identity->credential);
    enum account_action action = call->request.change.action;

    if (action == ACCOUNT_SIGN_OUT && (actor == NULL || actor->kind != CREDENTIAL_SESSION)) {
        answer(call);
        return true;
    }
    if (action >= ACCOUNT_SIGN_IN && !hub_has_users(call->exchange->connection->hub)) {
        error_set(error, ERROR_CONFLICT, "this server has no users");
        return error_hint(error, "make the first with: weir user add NAME --role admin");
    }
    if (action == ACCOUNT_SIGN_IN || action == ACCOUNT_REGISTER)
        return start_as_stranger(call, error);
    act_as(call, identity->credential);
    return action == ACCOUNT_SET_OWN_PASSWORD ? start_checking(call, identity->user, error)
                                              : start_hashing(call, error);
}

static bool start(struct exchange *exchange, struct error *error)
{
    const struct http_request *request = &exchange->request;
    struct user_call *call = exchange->state = calloc(1, sizeof *call);

    if (call == NULL)
        return error_no_memory(error);
    call->exchange = exchange;
    call->auth = exchange->connection->hub->auth;
    if (!user_request_read(&call->request, request->method, request->path, buffer_text(&request->body), error))
        return false;
    if (call->request.changes)
        return start_change(call, error);
    answer(call);
    return true;
}

static bool start_session(struct exchange *exchange, struct error *error)
{
    const struct connection *connection = exchange->connection;

    if (!text_in(text_of(exchange->request.method), "GET HEAD"))
        return start(exchange, error);
    append_session(&exchange->text, accounts_find(auth_accounts(connection->hub->auth), connection->identity.user));
    exchange_reply(exchange, HTTP_STATUS_OK, "");
    return true;
}

#define USER_ROUTE(methods, at, role)                                              \
    {                                                                              \
        methods, at, start, .release = release, .reads = (role), .changes = (role) \
    }

const struct route route_session = {"GET, POST, DELETE", "/v1/session",      start_session,
                                    .release = release,  .reads = ROLE_READ, .changes = ROLE_ANYONE};
const struct route route_password = USER_ROUTE("PUT", "/v1/session/password", ROLE_READ);
const struct route route_register = USER_ROUTE("POST", "/v1/register", ROLE_ANYONE);
const struct route route_users = USER_ROUTE("GET, POST", "/v1/users", ROLE_ADMIN);
const struct route route_user = USER_ROUTE("GET, PUT, DELETE", "/v1/users/", ROLE_ADMIN);
const struct route route_tokens = USER_ROUTE("GET, POST", "/v1/tokens", ROLE_ADMIN);
const struct route route_token = USER_ROUTE("DELETE", "/v1/tokens/", ROLE_ADMIN);
const struct route route_invitations = USER_ROUTE("GET, POST", "/v1/invitations", ROLE_ADMIN);
const struct route route_invitation = USER_ROUTE("DELETE", "/v1/invitations/", ROLE_ADMIN);
