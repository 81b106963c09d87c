#include "server/http/access.h"

#include "server/net/listener.h"

static bool is_own_host(const char *host)
{
    struct text name = text_of(host);
    size_t end = name.size;

    while (end > 0 && text_is_digit(host[end - 1]))
        end--;
    if (end > 0 && host[end - 1] == ':')
        name.size = end - 1; /* any port, since a tunnel may have its own */
    return listener_is_loopback(name);
}

static bool is_listed(const char *origin, const char *allowed)
{
    while (allowed != NULL && *allowed != '\0') {
        struct text item = http_list_next(&allowed);
        item.size -= item.size > 0 && item.bytes[item.size - 1] == '/';
        if (item.size > 0 && (text_is(item, origin) || text_is(item, "*")))
            return true;
    }
    return false;
}

static bool is_at(const char *origin, const char *scheme, const char *host)
{
    return text_starts_with(text_of(origin), scheme) && text_is(text_of(origin + strlen(scheme)), host);
}

/* A proxy may add TLS to a server that has none. */
static bool is_own_origin(bool has_tls, bool any_host, const char *origin, const char *host)
{
    return host != NULL &&
           ((!has_tls && is_at(origin, "http://", host)) || ((has_tls || any_host) && is_at(origin, "https://", host)));
}

bool access_check(struct exchange *exchange, bool any_host, struct error *error)
{
    const struct connection *connection = exchange->connection;
    const struct http_request *request = &exchange->request;
    const char *host = http_request_header(request, "Host");
    const char *from = http_request_header(request, "Origin");

    if (host != NULL && !any_host && !is_own_host(host)) {
        error_set(error, ERROR_DENIED, "this server does not answer to the Host \"%.80s\"", host);
        return error_hint(error, "a server without users is reached as localhost, 127.0.0.1 or [::1]");
    }
    if (from == NULL || is_own_origin(connection->tls.ssl != NULL, any_host, from, host))
        return true;
    if (is_listed(from, connection->hub->options->allow_origins)) {
        exchange->origin = from;
        return true;
    }
    error_set(error, ERROR_DENIED, "pages from the Origin \"%.80s\" may not use this server", from);
    return error_hint(error, "name it in --allow-origin when you start the server");
}
