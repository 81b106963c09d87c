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

bool access_check(const struct http_request *request, const char *allowed, const char **origin, struct error *error)
{
    static const char scheme[] = "http://";
    const char *host = http_request_header(request, "Host");
    const char *from = http_request_header(request, "Origin");

    if (host != NULL && !is_own_host(host)) {
        error_set(error, ERROR_DENIED, "this server does not answer to the Host \"%.80s\"", host);
        return error_hint(error, "a server without users is reached as localhost, 127.0.0.1 or [::1]");
    }
    if (from == NULL ||
        (host != NULL && text_starts_with(text_of(from), scheme) && text_is(text_of(from + strlen(scheme)), host)))
        return true;
    if (is_listed(from, allowed)) {
        *origin = from;
        return true;
    }
    error_set(error, ERROR_DENIED, "pages from the Origin \"%.80s\" may not use this server", from);
    return error_hint(error, "name it in --allow-origin when you start the server");
}
