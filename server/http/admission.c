#include "server/http/admission.h"

#include "base/base64.h"
#include "server/auth/passwords.h"
#include "server/auth/user_request.h"
#include "server/http/routes.h"

#include <inttypes.h>
#include <stdio.h>

#define COOKIE_NAME_BYTES 24

/* Browsers share cookies among all the ports of a host, which may each have a server. */
static size_t name_cookie(const struct exchange *exchange, char name[COOKIE_NAME_BYTES])
{
    return (size_t)snprintf(name, COOKIE_NAME_BYTES,
                            "weir_session_%u=", exchange->connection->hub->addresses.http_port);
}

void admission_append_cookie(const struct exchange *exchange, const char *secret, struct buffer *headers)
{
    const char *origin = http_request_header(&exchange->request, "Origin");
    bool secure = exchange->connection->tls.ssl != NULL || (origin && text_starts_with(text_of(origin), "https://"));
    char name[COOKIE_NAME_BYTES];

    name_cookie(exchange, name);
    buffer_printf(headers, "Set-Cookie: %s%s; Path=/; Max-Age=%" PRId64 "; HttpOnly; SameSite=Strict%s\r\n", name,
                  secret, secret[0] != '\0' ? SESSION_S : 0, secure ? "; Secure" : "");
}

/* SameSite lets in the other ports and subdomains of a site, so the cookie counts only from the server's own pages. */
static const struct credential *find_session(const struct exchange *exchange)
{
    const char *cookies = http_request_header(&exchange->request, "Cookie");
    const char *site = http_request_header(&exchange->request, "Sec-Fetch-Site");
    const struct credential *session = NULL;
    char name[COOKIE_NAME_BYTES];

    if (cookies == NULL || exchange->origin != NULL || (site != NULL && !text_in(text_of(site), "same-origin none")))
        return NULL;
    size_t name_size = name_cookie(exchange, name);
    for (const char *at = cookies; session == NULL && *at != '\0'; at += strspn(at, "; ")) {
        size_t size = strcspn(at, ";");
        if (strncmp(at, name, name_size) == 0)
            session = auth_find(exchange->connection->hub->auth, (struct text){at + name_size, size - name_size},
                                CREDENTIAL_SESSION);
        at += size;
    }
    return session;
}

static void checked(void *context, const struct password_outcome *outcome)
{
    struct exchange *exchange = context;
    struct connection *connection = exchange->connection;
    struct error error;

    exchange->checking = NULL;
    connection_wake(connection);
    if (outcome->error == NULL && auth_present(connection, outcome->credential, &error) &&
        auth_require_lasting(connection, exchange->role, &error))
        return;
    exchange->request.keep_alive = false; /* the body is unread */
    exchange_fail(exchange, outcome->error ? outcome->error : &error);
}

/* A route for anyone serves those with a wrong header too, which may be meant for a proxy. A WebSocket is for anyone
 * only in that the token may come later. */
static bool minds_credentials(const struct exchange *exchange)
{
    return exchange->role != ROLE_ANYONE || strcmp(exchange->request.path, route_socket.path) == 0;
}

/* A token may stand for the password, with any name, or for the name, with no password. */
static bool present_pair(struct exchange *exchange, struct text name, struct text password, struct error *error)
{
    if (password.size == 0 || secret_has_form(password))
        return auth_present_token(exchange->connection, password.size == 0 ? name : password, error);
    if (!minds_credentials(exchange))
        return true;
    exchange->checking = passwords_check(exchange->connection, name, password, checked, exchange, error);
    return exchange->checking != NULL;
}

/* A token, or NAME:PASSWORD. */
static bool present_text(struct exchange *exchange, struct text given, struct error *error)
{
    const char *colon = memchr(given.bytes, ':', given.size);
    size_t size = colon ? (size_t)(colon - given.bytes) : given.size;

    return present_pair(exchange, (struct text){given.bytes, size},
                        colon ? (struct text){colon + 1, given.size - size - 1} : text_of(""), error);
}

static bool present_header(struct exchange *exchange, const char *header, struct error *error)
{
    struct text scheme = {header, strcspn(header, " ")};
    struct text rest = text_trim(text_of(header + scheme.size));
    struct buffer decoded = {0};
    bool ok = false;

    if (text_is(scheme, "Bearer"))
        ok = auth_present_token(exchange->connection, rest, error);
    else if (text_is(scheme, "Token"))
        ok = present_text(exchange, rest, error);
    else if (text_is(scheme, "Basic") && base64_decode(&decoded, rest))
        ok = present_text(exchange, buffer_text(&decoded), error);
    else
        error_fill(error, ERROR_DENIED, "Authorization must be Bearer TOKEN, Token TOKEN, or Basic");
    buffer_free(&decoded);
    return ok;
}

static bool present(struct exchange *exchange, struct error *error)
{
    const struct http_request *request = &exchange->request;
    const char *header = http_request_header(request, "Authorization");
    const char *name = http_request_parameter(request, "u");
    const char *password = http_request_parameter(request, "p");
    struct error ignored;

    if (!hub_has_users(exchange->connection->hub))
        return auth_present(exchange->connection, NULL, error);
    if (password != NULL && strcmp(request->path, route_write.path) == 0)
        return present_pair(exchange, text_of(name ? name : ""), text_of(password), error);
    if (header != NULL)
        return present_header(exchange, header, error);
    auth_present(exchange->connection, find_session(exchange), &ignored);
    return true;
}

bool admission_check(struct exchange *exchange, enum role role, struct error *error)
{
    auth_forget(exchange->connection);
    exchange->role = role;
    if (!present(exchange, error) && minds_credentials(exchange))
        return false;
    return exchange->checking != NULL || auth_require_lasting(exchange->connection, role, error);
}
